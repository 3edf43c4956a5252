#include <nlohmann/json.hpp>

#include "reports/catalogue/catalogue.hpp"

namespace layoutfuzz::catalogue {

Json json_of(const Cause& cause, const KnownBug& bug, const Setup& setup) {
  Json json{{"name", bug.name},         {"cause", bug.cause},
            {"title", bug.title},       {"cause_title", cause.sentence},
            {"releases", bug.releases}, {"architectures", bug.architectures},
            {"upstream", bug.upstream}, {"can_show_here", can_show_here(bug, setup)},
            {"needs", needs_of(bug)},   {"program", print(bug.program)}};
  if (bug.measured != nullptr) json.update(Json(*bug.measured));
  json.update({{"reach", name_of(bug.severity.reach)},
               {"harm", name_of(bug.severity.harm)},
               {"processors", processors_of(bug)}});
  if (const std::optional<Trace>& trace = cause.trace)
    json["trace"] = {{"link", trace->link}, {"mistake", trace->mistake}, {"remedy", trace->remedy}};
  return json;
}

}  // namespace layoutfuzz::catalogue
