// The JSON of a report and of a comparison, and the page, which is that JSON with a script that draws it.
#include "reports/documents.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "reports/terminal.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz {
namespace {

constexpr std::string_view data_marker = "{{data}}";

Json run_to_json(const Run& run) {
  const Summary& summary = run.summary;
  return {{"folder", run.folder.string()},
          {"subject", summary.subject},
          {"onednn", summary.environment.onednn},
          {"programs", run.has_summary ? Json(summary.tally.programs) : Json()},
          {"seconds", summary.seconds},
          {"findings", summary.findings.size()}};
}

Json with_verdict(Json json, const Verdict& verdict) {
  json["verdict"] = {{"status", name_of(verdict.status)},
                     {"exit_status", verdict.exit_status()},
                     {"headline", verdict.headline},
                     {"notes", verdict.notes}};
  json["doubts"] = verdict.doubts;
  return json;
}

Json report_to_json(const Report& report, const Verdict& verdict) {
  Json json = report.summary;
  for (Json& finding : json["findings"]) {
    const Counts& seen = report.seen_on.at(finding["signature"]);
    finding["releases"] = seen;
  }
  Json runs = Json::array();
  for (const Run& run : report.runs) runs.push_back(run_to_json(run));
  json["runs"] = std::move(runs);
  json["waiting"] = report.total(&Run::waiting);
  json["superseded"] = report.total(&Run::superseded);
  json["errors"] = report.errors();
  return with_verdict(std::move(json), verdict);
}

Json change_to_json(const Change& change) {
  Json json = change.finding;
  json["on_old"] = name_of(change.on_old);
  json["on_new"] = name_of(change.on_new);
  return json;
}

Json upgrade_to_json(const Upgrade& upgrade) {
  Json changes = Json::array();
  for (const auto& [problem, on_old, on_new] : upgrade.affected) {
    changes.push_back(problem);
    changes.back().update({{"on_old", name_of(on_old)}, {"on_new", name_of(on_new)}});
  }
  return {{"headline", upgrade.headline()}, {"problems", upgrade.problems},
          {"checked", upgrade.checked},     {"changes", changes},
          {"new_bugs", upgrade.new_bugs},   {"untried_bugs", upgrade.untried_bugs}};
}

// By subject, since one subject's steps would fill another's holes.
Json coverage_of(const Report& report, const PageOptions& options) {
  std::map<std::string, Tally> tallies;
  for (const Run& run : report.runs) {
    // The user's own problems make no claim to cover anything.
    if (run.has_summary && run.summary.seed && !run.summary.workload)
      tallies[run.summary.subject].add(run.summary.tally);
  }
  const auto was_asked_for = [&](const std::string& subject, const Operator& op) {
    return std::ranges::any_of(report.runs, [&](const Run& run) {
      const Summary& own = run.summary;
      return run.has_summary && own.subject == subject &&
             (own.ops.empty() || std::ranges::count(own.ops, op.name) > 0);
    });
  };
  Json coverage = Json::array();
  for (auto& [name, tally] : tallies) {
    Json rows = Json::array();
    for (const Operator& op : operators()) {
      if (!op.computes() || !was_asked_for(name, op) || (options.offers && !options.offers(name, op)))
        continue;
      const OperatorTally& of = tally.operators[op.name];
      rows.push_back({{"name", op.name}, {"kinds", of.kinds}});
    }
    coverage.push_back({{"subject", name},
                        {"operators", rows},
                        {"kernels", tally.kernels},
                        {"unreached", tally.unreached()}});
  }
  return coverage;
}

Json page_data(const Report& report, const Verdict& verdict, const PageOptions& options) {
  Json data = report_to_json(report, verdict);
  data["array_kinds"] = array_kind_names;
  for (std::size_t kind = 0; kind < finding_kind_names.size(); ++kind)
    data["plain_words"][std::string(finding_kind_names[kind])] =
        in_plain_words(static_cast<FindingKind>(kind));
  data["coverage"] = coverage_of(report, options);
  data["releases"] = report.releases;
  for (std::size_t i = 0; i < report.runs.size(); ++i) data["runs"][i]["timeline"] = report.runs[i].timeline;
  const auto complete = [&](Json& json, const Finding& finding) {
    // JavaScript's numbers would round a seed.
    if (finding.origin.seed) json["seed"] = std::to_string(*finding.origin.seed);
    for (std::size_t i = 0; i < finding.trials.size(); ++i)
      json["trials"][i]["words"] = describe(finding.trials[i]);
    if (options.reproducer) json["reproducer"] = options.reproducer(finding);
  };
  if (const Comparison* comparison = options.comparison) {
    data["comparison"] = {{"old", comparison->old_release},
                          {"new", comparison->new_release},
                          {"not_tried", comparison->not_tried}};
    if (comparison->workload) data["comparison"]["workload"] = upgrade_to_json(*comparison->workload);
    Json& findings = data["findings"] = Json::array();
    for (const Change& change : comparison->changes) {
      findings.push_back(change_to_json(change));
      findings.back()["verdict"] = name_of(change.effect());
      complete(findings.back(), change.finding);
    }
  } else {
    for (std::size_t i = 0; i < report.summary.findings.size(); ++i)
      complete(data["findings"][i], report.summary.findings[i]);
  }
  return data;
}

}  // namespace

std::string to_text(const Summary& summary, const Verdict& verdict) {
  return dumped(with_verdict(summary, verdict));
}

std::string to_text(const Report& report, const Verdict& verdict) {
  return dumped(report_to_json(report, verdict));
}

std::string to_text(const std::vector<Trial>& releases, const Verdict& verdict) {
  const auto [first, fixed] = span_of_failures(releases);
  const auto name = [](const Trial* trial) { return trial == nullptr ? Json() : Json(trial->change); };
  Json json{{"first", name(first)}, {"fixed_in", name(fixed)}, {"releases", Json::array()}};
  for (const Trial& trial : releases)
    json["releases"].push_back({{"release", trial.change}, {"result", name_of(trial.result)}});
  return dumped(with_verdict(std::move(json), verdict));
}

std::string to_text(const Comparison& comparison, const Verdict& verdict) {
  Json json = {{"schema", report_schema},
               {"subject", comparison.subject},
               {"old_release", {{"onednn", comparison.old_release}, {"programs", comparison.old_programs}}},
               {"new_release", {{"onednn", comparison.new_release}, {"programs", comparison.new_programs}}}};
  for (const std::string_view effect : effect_names) json[std::string(effect)] = Json::array();
  for (const Change& change : comparison.changes)
    json[std::string(name_of(change.effect()))].push_back(change_to_json(change));
  json["not_tried"] = comparison.not_tried;
  if (comparison.workload) json["workload"] = upgrade_to_json(*comparison.workload);
  return dumped(with_verdict(std::move(json), verdict));
}

std::string to_html(const Report& report, const Verdict& verdict, const PageOptions& options) {
  const std::string_view page = page_template();
  const std::size_t marker = page.find(data_marker);
  std::string html(page.substr(0, marker));
  // Only a `<` can end the element that holds the data.
  for (const char c : dumped(page_data(report, verdict, options), -1)) {
    if (c == '<') {
      html += "\\u003c";
    } else {
      html += c;
    }
  }
  return html.append(page.substr(marker + data_marker.size()));
}

std::string valid_utf8(const std::string& text) { return Json::parse(dumped(text, -1)); }

}  // namespace layoutfuzz
