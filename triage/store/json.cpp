#include "triage/store/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace layoutfuzz {

void seconds_field(Fields& field, double& seconds) {
  field("seconds", seconds);
  if (field.reads() && (seconds < 0 || seconds > 1e11))
    throw std::invalid_argument(fmt::format("no run lasts {} seconds", seconds));
}

void version_field(Fields& field, const char* key, int version) {
  int own = version;
  field(key, own);
  if (own == version) return;
  const std::string cause = fmt::format("its {} is {}, and this release reads {}", key, own, version);
  if (own > version) throw LaterFormat(cause);
  throw std::invalid_argument(cause);
}

void to_json(Json& json, const Result& result) { json = name_of(result); }

void from_json(const Json& json, Result& result) {
  const std::string name = json;
  if (!result_named(name)) throw LaterFormat("'" + name + "' is no result");
  result = *result_named(name);
}

void to_json(Json& json, Reach reach) { json = name_of(reach); }
void from_json(const Json& json, Reach& reach) { reach = reach_named(json.get<std::string>()); }

void fields(Fields& field, Severity& severity) {
  std::string harm(name_of(severity.harm));
  field("reach", severity.reach);
  field("harm", harm);
  field("only_below_avx2", severity.is_dated);
  if (field.reads()) severity.harm = harm_named(harm);
}

void fields(Fields& field, Environment& where) {
  field("onednn", where.onednn);
  field("isa", where.isa);
  field("threads", where.threads);
  field("cpu", where.cpu);
  field.added("architecture", where.architecture);
  field.optional("library", where.target.library);
  field.optional("emulated", where.target.cpu);
  field.optional("emulator", where.emulator);
  field.optional("launcher", where.target.launcher);
  field.optional("python", where.target.python);
  field.optional("adapter", where.target.adapter);
}

void fields(Fields& field, Trial& trial) {
  field("change", trial.change);
  field("result", trial.result);
}

void fields(Fields& field, Listing& listing) {
  field("title", listing.title);
  field("releases", listing.releases);
  fields(field, listing.severity);
}

void fields(Fields& field, Blame& blame) {
  field("passed", blame.passed);
  field("untried", blame.untried);
  field.nullable("program", blame.program);
  field.nullable("kind", blame.kind);
  field.nullable("kernel", blame.kernel);
}

void fields(Fields& field, Finding& finding) {
  version_field(field, "schema", report_schema);
  field("signature", finding.signature);
  field("subject", finding.subject);
  field.nullable("fault", finding.fault);
  field("op", finding.op);
  fields(field, finding.failure);
  field("features", finding.features);
  field("program", finding.program);
  field("original_program", finding.original_program);
  field.nullable("file", finding.origin.file);
  field.nullable("seed", finding.origin.seed);
  field("index", finding.origin.index);
  field("count", finding.count);
  field.shown("known", finding.is_known());
  field.nullable("known_as", finding.known_as);
  field.nullable("upstream", finding.upstream);
  field["reproduced"]("k", finding.reproduced);
  field["reproduced"]("n", finding.attempts);
  std::string guard = finding.guard == Guard::end ? "end" : "start";
  field("guard", guard);
  if (field.reads()) finding.guard = guard == "start" ? Guard::start : Guard::end;
  field("environment", finding.environment);
  field("trials", finding.trials);
  seconds_field(field, finding.seconds);
  field("replay", finding.replay);
  field.optional("listing", finding.listing);
  if (finding.in_baseline) field.shown("in_baseline", true);
  field.optional("blame", finding.blame);
}

void fields(Fields& field, Audited& problem) {
  field("file", problem.file);
  field("line", problem.line);
  field("runs", problem.runs);
  field("text", problem.text);
  field("title", problem.title);
  field("change", problem.change);
  field("result", problem.result);
  field("reason", problem.reason);
  field("isa", problem.isa);
  field("threads", problem.threads);
  field("logged_kernel", problem.logged_kernel);
  field("kernel", problem.kernel);
  field("notes", problem.notes);
  field("program", problem.program);
  field("signature", problem.signature);
  field("known_as", problem.known_as);
  field("bug", problem.bug);
  field("releases", problem.releases);
  field("trials", problem.trials);
  field.added("logged_release", problem.logged_release);
  field.added("release", problem.release);
  field.optional("op", problem.op);
  if (!problem.op.empty()) {
    field("calls", problem.calls);
    field("multiply_adds", problem.multiply_adds);
  }
  field.optional("symptom", problem.symptom);
  field.optional("whose", problem.whose);
  field.optional("script", problem.script);
}

void fields(Fields& field, Workload& workload) {
  Json unchecked = Json::array();
  for (const Audited& one : workload.problems) {
    if (!one.is_checked())
      unchecked.push_back(
          {{"file", one.file}, {"line", one.line}, {"text", one.text}, {"reason", one.reason}});
  }
  field.shown("headline", headline_of(workload));
  field.shown("problems", workload.problems.size());
  field.shown("checked", workload.checked());
  field.shown("failed", workload.failed());
  field.shown("unchecked", unchecked);
  field("as_logged", workload.problems);
  field["neighbours"]("checked", workload.neighbours_checked);
  field["neighbours"]("skipped", workload.neighbours_skipped);
  field["neighbours"]("failed", workload.neighbours_failed);
  field["neighbours"]("failures", workload.neighbours);
  field("notes", workload.notes);
  field.optional("doubts", workload.doubts);
  field.added("recorded", workload.is_recorded);
  if (const Shares shares = shares_of(workload); shares.all.calls > 0) {
    field.shown("calls", Json{{"all", shares.all.calls}, {"checked", shares.checked.calls}});
    field.shown("multiply_adds",
                Json{{"all", shares.all.multiply_adds}, {"checked", shares.checked.multiply_adds}});
  }
}

void fields(Fields& field, OperatorTally& tally) {
  field("steps", tally.steps);
  field("kernel", tally.kernel);
  field("non_plain", tally.non_plain);
  field("fallback", tally.fallback);
  field("skipped", tally.skipped);
  field("kinds", tally.kinds);
}

void fields(Fields& field, Summary& summary) {
  Tally& tally = summary.tally;
  version_field(field, "schema", report_schema);
  field("programs", tally.programs);
  field("steps", tally.steps);
  field("skipped", tally.skipped);
  field("unchecked", tally.unchecked);
  field("compared", tally.compared);
  field.added("left_out", tally.left_out);
  field.added("tight", tally.tight);
  seconds_field(field, summary.seconds);
  field("subject", summary.subject);
  field.nullable("fault", summary.fault);
  field.nullable("seed", summary.seed);
  field("environment", summary.environment);
  field("findings", summary.findings);
  field("no_longer_fail", summary.no_longer_fail);
  field("operators", tally.operators);
  field("kernels", tally.kernels);
  field("skip_reasons", tally.skip_reasons);
  std::vector<std::string> unreached = tally.unreached();
  field.optional("unreached", unreached);
  if (field.reads()) tally.runners_up = {unreached.begin(), unreached.end()};
  field.optional("ops", summary.ops);
  field.optional("asked", summary.asked);
  field.optional("replayed", summary.replayed);
  field.optional("workload", summary.workload);
}

std::string dumped(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + (indent < 0 ? "" : "\n");
}

std::string to_text(const Finding& finding) { return dumped(finding); }

std::string to_text(const Summary& summary) { return dumped(summary); }

}  // namespace layoutfuzz
