#include <nlohmann/json.hpp>

#include "reports/json.hpp"

namespace layoutfuzz {

void to_json(Json& json, const Audited& x) {
  Json trials = Json::array();
  for (const Trial& trial : x.trials) trials.push_back({{"change", trial.change}, {"result", trial.result}});
  json = {{"file", x.file},
          {"line", x.line},
          {"runs", x.runs},
          {"text", x.text},
          {"title", x.title},
          {"change", x.change},
          {"result", x.result},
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
          {"trials", std::move(trials)}};
}

void from_json(const Json& json, Audited& x) {
  x = {json.at("file"),  json.at("line"),    json.at("runs"),          json.at("text"),
       json.at("title"), json.at("change"),  json.at("result"),        json.at("reason"),
       json.at("isa"),   json.at("threads"), json.at("logged_kernel"), json.at("kernel"),
       json.at("notes"), json.at("program"), json.at("signature"),     json.at("known_as"),
       json.at("bug"),   json.at("releases")};
  for (const Json& trial : json.at("trials")) x.trials.push_back({trial.at("change"), trial.at("result")});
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
