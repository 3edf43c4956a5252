#include "reports/catalogue/catalogue.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "harness/language/edit.hpp"
#include "harness/support/isas.hpp"

namespace layoutfuzz::catalogue {
namespace {

// Each includes those before it, which AVX2's own VNNI would not let it.
const std::vector<std::string_view> ladder = [] {
  std::vector<std::string_view> names;
  for (const InstructionSet& set : instruction_sets) {
    if (set.mask != 0 && set.name != "avx2_vnni") names.push_back(set.name);
  }
  return names;
}();

// The emulated processors come after the ladder.
std::ptrdiff_t rung_of(std::string_view processor) {
  return std::find(ladder.begin(), ladder.end(), processor) - ladder.begin();
}

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// By its own program, or by a `match:` line that names the operator, or that is about any post-op.
bool concerns(const KnownBug& bug, const Operator& op) {
  if (!bug.program.steps.empty() && bug.program.steps.back().op == &op) return true;
  const Operator::Fusions &fuses = op.usage.fuses, &may_fuse = op.usage.may_fuse;
  const bool takes_posts = fuses.unary || fuses.binary || may_fuse.unary || may_fuse.binary;
  return std::ranges::any_of(bug.matches, [&](const std::vector<std::string>& line) {
    const std::vector<std::string> named = terms_about(line, {"op=", "family="});
    if (!std::ranges::all_of(named, [&](const std::string& term) { return allows(term, op); })) return false;
    if (std::ranges::any_of(named, [](const std::string& term) { return !term.starts_with('!'); }))
      return true;
    return takes_posts && std::ranges::any_of(line, [](const std::string& term) {
             return term.starts_with("post") || term.starts_with("condition=");
           });
  });
}

std::vector<std::string> types_named(const std::string& name) {
  if (name == "int8") return {"s8", "u8"};
  if (name == "int4") return {"s4", "u4"};
  if (std::ranges::count(reference::dtype_names, name) == 0) {
    throw BadInput(fmt::format("--type: {} is not one of {}, int8, int4", name,
                               fmt::join(reference::dtype_names, ", ")));
  }
  return {name};
}

// Nothing if the bug is not known to show with one of these types.
std::optional<Reach> reach_with(const KnownBug& bug, const std::vector<std::string>& types) {
  std::optional<Reach> best;
  if (bug.measured == nullptr) {
    if (bug.program.steps.empty()) return best;
    const Checker checker = checker_after(bug.program, bug.program.steps.size());
    for (const std::string& input : bug.program.steps.back().inputs) {
      if (has(types, name_of(checker.find(input)->dtype))) best = Reach::unmeasured;
    }
    return best;
  }
  for (const auto& [type, reach] : bug.measured->types) {
    if (has(types, type)) best = std::min(reach, best.value_or(reach));
  }
  return best;
}

void check(const Filter& filter, const std::vector<KnownBug>& bugs) {
  if (!filter.op.empty() && (find_operator(filter.op) == nullptr || !find_operator(filter.op)->computes()))
    throw BadInput(fmt::format("--op: '{}' is no operator; see `list ops`", filter.op));
  std::set<std::string> releases;
  for (const KnownBug& bug : bugs) releases.insert(bug.releases.begin(), bug.releases.end());
  if (!filter.release.empty() && !releases.contains(filter.release)) {
    throw BadInput(
        fmt::format("--release: the list was tried on {}, not on {}; `compare` tries it on any other",
                    fmt::join(releases, ", "), filter.release));
  }
  const std::string& processor = filter.processor;
  if (processor.empty() || processor == "x64" || processor == "aarch64" || find_cpu(processor) != nullptr ||
      rung_of(processor) < std::ssize(ladder))
    return;
  std::vector<std::string_view> names(ladder.begin(), ladder.end());
  for (const Cpu& cpu : cpus) names.push_back(cpu.name);
  throw BadInput(
      fmt::format("--processor: {} is not one of x64, aarch64, {}", processor, fmt::join(names, ", ")));
}

// Nothing was measured above the last set that some bug was seen on, so what fails there may fail beyond.
bool shows_on(const KnownBug& bug, const std::string& processor) {
  const std::vector<std::string> own = processors_of(bug);
  if (has(bug.architectures, processor) || has(own, processor)) return true;
  constexpr std::string_view last_measured = "avx512_core_bf16";
  return rung_of(processor) < std::ssize(ladder) && rung_of(processor) > rung_of(last_measured) &&
         has(own, last_measured);
}

// Among equals, what a newer release has comes first, then what takes fewer features, then what more
// processors and types have.
auto rank_of(const KnownBug& bug) {
  Release age(bug.releases.empty() ? "" : bug.releases.back());
  for (int& number : age.numbers) number = -number;
  const Measured none, &measured = bug.measured != nullptr ? *bug.measured : none;
  const Program program = measured.program.empty() ? bug.program : parse(measured.program);
  const std::size_t features =
      program.steps.empty() ? 0 : features_of(program, static_cast<int>(program.steps.size()) - 1).size();
  return std::tuple(bug.severity, age, features, -std::ssize(measured.processors),
                    -std::ssize(measured.types), bug.name);
}

}  // namespace

std::vector<std::string> processors_of(const KnownBug& bug) {
  std::vector<std::string> names;
  if (has(bug.architectures, "x64")) {
    if (bug.measured != nullptr) names = bug.measured->processors;
    if (names.empty() && !bug.isa.empty()) names.push_back(bug.isa);
  }
  for (const Cpu& cpu : cpus) {
    if (has(bug.architectures, cpu.architecture) &&
        (bug.cpus.empty() || std::ranges::count(bug.cpus, &cpu) > 0))
      names.emplace_back(cpu.name);
  }
  return names;
}

std::string range_of(const std::vector<std::string>& processors) {
  std::vector<std::string> parts;
  for (std::size_t first = 0, end = 0; first < processors.size(); first = end) {
    for (end = first + 1; end < processors.size() && rung_of(processors[end]) < std::ssize(ladder) &&
                          rung_of(processors[end]) == rung_of(processors[end - 1]) + 1;)
      ++end;
    if (processors.size() - first == cpus.size() && processors[first] == cpus[0].name) {
      parts.emplace_back(cpus[0].architecture);
      break;
    }
    parts.push_back(processors[first] + (end - first > 1 ? " to " + processors[end - 1] : ""));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> Cause::releases() const {
  std::vector<std::string> all;
  for (const KnownBug& bug : programs) all.insert(all.end(), bug.releases.begin(), bug.releases.end());
  std::ranges::sort(all, {}, [](const std::string& name) { return std::pair(Release(name), name); });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::vector<std::string> Cause::processors() const {
  std::set<std::string> own;
  for (const KnownBug& bug : programs) {
    for (std::string& name : processors_of(bug)) own.insert(std::move(name));
  }
  std::vector<std::string> all(ladder.begin(), ladder.end());
  for (const Cpu& cpu : cpus) all.emplace_back(cpu.name);
  std::erase_if(all, [&](const std::string& name) { return !own.contains(name); });
  return all;
}

std::vector<KnownBug> ranked(std::vector<KnownBug> bugs, const Filter& filter) {
  check(filter, bugs);
  const std::vector<std::string> types =
      filter.type.empty() ? std::vector<std::string>() : types_named(filter.type);
  std::vector<KnownBug> kept;
  for (KnownBug& bug : bugs) {
    std::optional<Reach> reach = types.empty() ? bug.severity.reach : reach_with(bug, types);
    if (reach && bug.severity.reach == Reach::undocumented) reach = Reach::undocumented;
    if (!reach || (!filter.reach.empty() && *reach > reach_named(filter.reach)) ||
        (!filter.op.empty() && !concerns(bug, *find_operator(filter.op))) ||
        (!filter.release.empty() && !has(bug.releases, filter.release)) ||
        (!filter.processor.empty() && !shows_on(bug, filter.processor)))
      continue;
    bug.severity.reach = *reach;
    kept.push_back(std::move(bug));
  }
  std::vector<std::pair<decltype(rank_of(kept[0])), std::size_t>> order;
  order.reserve(kept.size());
  for (const KnownBug& bug : kept) order.emplace_back(rank_of(bug), order.size());
  std::ranges::sort(order);
  bugs.clear();
  for (const auto& [rank, place] : order) bugs.push_back(std::move(kept[place]));
  return bugs;
}

std::vector<Cause> causes_of(const std::vector<KnownBug>& bugs) {
  static const Json notes = Json::parse(catalogue_text("causes"));
  std::vector<Cause> causes;
  for (const KnownBug& bug : bugs) {
    auto cause = std::ranges::find(causes, bug.cause, &Cause::name);
    if (cause == causes.end()) cause = causes.insert(cause, {bug.cause, bug.title});
    cause->programs.push_back(bug);
    if (bug.name == bug.cause) cause->sentence = bug.title;
  }
  for (Cause& cause : causes) {
    if (notes.at("sentences").contains(cause.name)) cause.sentence = notes.at("sentences").at(cause.name);
    cause.was_searched = has(notes.at("searched"), cause.name);
    if (const auto trace = notes.at("traces").find(cause.name); trace != notes.at("traces").end())
      cause.trace = {trace->at("link"), trace->at("mistake"), trace->at("remedy")};
  }
  return causes;
}

}  // namespace layoutfuzz::catalogue
