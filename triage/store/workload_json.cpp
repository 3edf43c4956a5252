#include <nlohmann/json.hpp>

#include "triage/store/json.hpp"

namespace layoutfuzz {

void to_json(Json& json, const Audited& x) {
  json = {{"file", x.file},
          {"line", x.line},
          {"runs", x.runs},
          {"text", x.text},
          {"title", x.title},
          {"change", x.change},
          {"result", name_of(x.result)},
          {"reason", x.reason},
          {"isa", x.isa},
          {"threads", x.threads},
          {"logged_kernel", x.logged_kernel},
          {"kernel", x.kernel},
          {"notes", x.notes},
          {"program", x.program},
          {"signature", x.signature},
          {"known_as", x.known_as},
          {"bug", x.bug},
          {"releases", x.releases},
          {"trials", x.trials},
          {"logged_release", x.logged_release},
          {"release", x.release}};
}

void from_json(const Json& json, Audited& x) {
  x = {.file = json.at("file"),
       .line = json.at("line"),
       .runs = json.at("runs"),
       .text = json.at("text"),
       .title = json.at("title"),
       .change = json.at("change"),
       .result = result_from_json(json.at("result")),
       .reason = json.at("reason"),
       .isa = json.at("isa"),
       .threads = json.at("threads"),
       .logged_kernel = json.at("logged_kernel"),
       .kernel = json.at("kernel"),
       .notes = json.at("notes"),
       .logged_release = json.value("logged_release", ""),
       .release = json.value("release", ""),
       .program = json.at("program"),
       .signature = json.at("signature"),
       .known_as = json.at("known_as"),
       .bug = json.at("bug"),
       .releases = json.at("releases"),
       .trials = json.at("trials")};
}

void to_json(Json& json, const Workload& workload) {
  Json unchecked = Json::array();
  for (const Audited& one : workload.problems) {
    if (!one.is_checked())
      unchecked.push_back(
          {{"file", one.file}, {"line", one.line}, {"text", one.text}, {"reason", one.reason}});
  }
  json = {{"headline", headline_of(workload)},
          {"problems", workload.problems.size()},
          {"checked", workload.checked()},
          {"failed", workload.failed()},
          {"unchecked", std::move(unchecked)},
          {"as_logged", workload.problems},
          {"neighbours",
           {{"checked", workload.neighbours_checked},
            {"skipped", workload.neighbours_skipped},
            {"failed", workload.neighbours_failed},
            {"failures", workload.neighbours}}},
          {"notes", workload.notes}};
}

void from_json(const Json& json, Workload& workload) {
  const Json& neighbours = json.at("neighbours");
  workload = {json.at("as_logged"),     neighbours.at("failures"), neighbours.at("checked"),
              neighbours.at("skipped"), neighbours.at("failed"),   json.at("notes")};
}

}  // namespace layoutfuzz
