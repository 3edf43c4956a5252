#include "triage/store/json.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "triage/store/json_file.hpp"

namespace layoutfuzz {
namespace {

Json seed_to_json(std::optional<std::uint64_t> seed) { return seed ? Json(*seed) : Json(); }

std::optional<std::uint64_t> seed_from_json(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<std::uint64_t>());
}

Json environment_to_json(const Environment& environment) {
  Json json{{"onednn", environment.onednn},
            {"isa", environment.isa},
            {"threads", environment.threads},
            {"cpu", environment.cpu},
            {"architecture", environment.architecture}};
  const Venue& venue = environment.venue;
  for (const auto& [key, value] : {std::pair{"library", venue.library},
                                   {"emulated", venue.cpu},
                                   {"emulator", environment.emulator},
                                   {"launcher", venue.launcher}}) {
    if (!value.empty()) json[key] = value;
  }
  return json;
}

Environment environment_from_json(const Json& json) {
  return {json.at("onednn"),
          json.at("isa"),
          json.at("threads"),
          json.at("cpu"),
          {json.value("library", ""), json.value("emulated", ""), json.value("launcher", "")},
          json.value("architecture", "x64"),
          json.value("emulator", "")};
}

std::string dumped(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

double seconds_from_json(const Json& json) {
  const double seconds = json;
  if (seconds < 0 || seconds > 1e11)
    throw std::invalid_argument(fmt::format("no run lasts {} seconds", seconds));
  return seconds;
}

Result result_from_json(const Json& json) {
  const std::string name = json;
  if (const std::optional<Result> result = result_named(name)) return *result;
  throw LaterFormat("'" + name + "' is no result");
}

void to_json(Json& json, const Trial& trial) {
  json = {{"change", trial.change}, {"result", name_of(trial.result)}};
}

void from_json(const Json& json, Trial& trial) {
  trial = {json.at("change"), result_from_json(json.at("result"))};
}

void to_json(Json& json, const Finding& finding) {
  json = {{"schema", report_schema},
          {"signature", finding.signature},
          {"subject", finding.subject},
          {"fault", text_or_null(finding.fault)},
          {"op", finding.op}};
  add_failure(json, finding.failure);
  json.update({{"features", finding.features},
               {"program", finding.program},
               {"original_program", finding.original_program},
               {"file", text_or_null(finding.origin.file)},
               {"seed", seed_to_json(finding.origin.seed)},
               {"index", finding.origin.index},
               {"count", finding.count},
               {"known", finding.is_known()},
               {"known_as", text_or_null(finding.known_as)},
               {"upstream", text_or_null(finding.upstream)},
               {"reproduced", {{"k", finding.reproduced}, {"n", finding.attempts}}},
               {"guard", finding.guard == Guard::end ? "end" : "start"},
               {"environment", environment_to_json(finding.environment)},
               {"trials", finding.trials},
               {"seconds", finding.seconds},
               {"replay", finding.replay}});
  if (const std::optional<Listing>& listing = finding.listing) {
    json["listing"] = {{"title", listing->title},
                       {"releases", listing->releases},
                       {"reach", name_of(listing->severity.reach)},
                       {"only_below_avx2", listing->severity.is_dated},
                       {"harm", name_of(listing->severity.harm)}};
  }
  if (finding.in_baseline) json["in_baseline"] = true;
  if (const std::optional<Blame>& blame = finding.blame) {
    json["blame"] = {{"passed", blame->passed},
                     {"untried", blame->untried},
                     {"program", text_or_null(blame->program)},
                     {"kind", text_or_null(blame->kind)},
                     {"kernel", text_or_null(blame->kernel)}};
  }
}

void from_json(const Json& json, Finding& finding) {
  check_version(json, "schema", report_schema);
  finding = {.signature = json.at("signature"),
             .subject = json.at("subject"),
             .fault = text_from(json.at("fault")),
             .op = json.at("op"),
             .failure = failure_from_json(json),
             .features = json.at("features"),
             .program = json.at("program"),
             .original_program = json.at("original_program"),
             .origin = {text_from(json.at("file")), seed_from_json(json.at("seed")), json.at("index")},
             .count = json.at("count"),
             .known_as = text_from(json.at("known_as")),
             .upstream = text_from(json.at("upstream")),
             .reproduced = json.at("reproduced").at("k"),
             .attempts = json.at("reproduced").at("n"),
             .guard = json.at("guard") == "start" ? Guard::start : Guard::end,
             .environment = environment_from_json(json.at("environment")),
             .trials = json.at("trials"),
             .replay = json.at("replay"),
             .seconds = seconds_from_json(json.at("seconds"))};
  if (const auto listing = json.find("listing"); listing != json.end()) {
    finding.listing = {listing->at("title"),
                       listing->at("releases"),
                       {reach_named(listing->at("reach").get<std::string>()), listing->at("only_below_avx2"),
                        harm_named(listing->at("harm").get<std::string>())}};
  }
  if (const auto blame = json.find("blame"); blame != json.end()) {
    finding.blame = {blame->at("passed"), blame->at("untried"), text_from(blame->at("program")),
                     text_from(blame->at("kind")), text_from(blame->at("kernel"))};
  }
}

void to_json(Json& json, const Summary& summary) {
  const Tally& tally = summary.tally;
  Json operators = Json::object();
  for (const auto& [name, of] : tally.operators) {
    operators[name] = {{"steps", of.steps},       {"kernel", of.kernel},   {"non_plain", of.non_plain},
                       {"fallback", of.fallback}, {"skipped", of.skipped}, {"kinds", of.kinds}};
  }
  json = {{"schema", report_schema},
          {"programs", tally.programs},
          {"steps", tally.steps},
          {"skipped", tally.skipped},
          {"unchecked", tally.unchecked},
          {"compared", tally.compared},
          {"left_out", tally.left_out},
          {"tight", tally.tight},
          {"seconds", summary.seconds},
          {"subject", summary.subject},
          {"fault", text_or_null(summary.fault)},
          {"seed", seed_to_json(summary.seed)},
          {"environment", environment_to_json(summary.environment)},
          {"findings", summary.findings},
          {"no_longer_fail", summary.no_longer_fail},
          {"operators", operators},
          {"kernels", tally.kernels},
          {"skip_reasons", tally.skip_reasons}};
  if (const auto unreached = tally.unreached(); !unreached.empty()) json["unreached"] = unreached;
  if (!summary.ops.empty()) json["ops"] = summary.ops;
  if (!summary.asked.empty()) json["asked"] = summary.asked;
  if (!summary.replayed.empty()) json["replayed"] = summary.replayed;
  if (summary.workload) json["workload"] = *summary.workload;
}

void from_json(const Json& json, Summary& summary) {
  check_version(json, "schema", report_schema);
  summary = {json.at("subject"),
             text_from(json.at("fault")),
             seed_from_json(json.at("seed")),
             environment_from_json(json.at("environment")),
             seconds_from_json(json.at("seconds")),
             {json.at("programs"),
              json.at("steps"),
              json.at("skipped"),
              json.at("unchecked"),
              json.at("compared"),
              {},
              json.at("kernels"),
              json.at("skip_reasons"),
              json.value("left_out", Index{0}),
              json.value("tight", Index{0})},
             json.at("findings"),
             json.at("no_longer_fail")};
  summary.tally.runners_up = json.value("unreached", std::set<std::string>());
  summary.ops = json.value("ops", std::vector<std::string>());
  summary.asked = json.value("asked", std::vector<std::string>());
  summary.replayed = json.value("replayed", std::vector<Audited>());
  if (json.contains("workload")) summary.workload = json.at("workload").get<Workload>();
  for (const auto& [name, of] : json.at("operators").items()) {
    summary.tally.operators[name] = {of.at("steps"),     of.at("fallback"), of.at("kernel"),
                                     of.at("non_plain"), of.at("skipped"),  of.at("kinds")};
  }
}

std::string to_text(const Finding& finding) { return dumped(finding); }

std::string to_text(const Summary& summary) { return dumped(summary); }

}  // namespace layoutfuzz
