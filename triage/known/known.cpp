#include "triage/known/known.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/worker/library.hpp"
#include "harness/worker/needs.hpp"
#include "harness/worker/processor.hpp"
#include "triage/known/trigger.hpp"

namespace layoutfuzz {
namespace {

void read_cpus(KnownBug& bug, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (const Cpu* cpu = find_cpu(lower_case(word))) {
      bug.cpus.push_back(cpu);
    } else {
      bug.cpu_flags.push_back(lower_case(word));
    }
  }
}

std::vector<std::string> read_architectures(std::vector<std::string> words, const std::string& where) {
  for (std::string& word : words) {
    word = lower_case(word);
    if (word != "x64" && std::ranges::count(cpus, word, &Cpu::architecture) == 0)
      throw BadInput(fmt::format("{}: architectures: '{}' is neither x64 nor aarch64", where, word));
  }
  return words;
}

Harm named_harm(const KnownBug& bug) {
  if (bug.matches.empty()) return Harm::wrong_result;
  for (const std::string& term : terms_about(bug.matches[0], {"kind="})) {
    const auto* kind =
        std::ranges::find(finding_kind_names, words_of(term, "|")[0].substr(term.find('=') + 1));
    if (!term.starts_with('!') && kind != finding_kind_names.end())
      return harm_of(static_cast<FindingKind>(kind - finding_kind_names.begin()));
  }
  return Harm::wrong_result;
}

Terms read_trigger(const Terms& terms, const std::string& where) {
  for (const std::string& term : terms) {
    for (const std::string& pattern : patterns_of(term)) {
      if (term.starts_with('!') || !is_trigger(pattern) || (pattern == threads_trigger && pattern != term))
        throw BadInput(fmt::format("{}: trigger: no edit takes '{}' away", where, term));
    }
  }
  return terms;
}

// Every built-in program of oneDNN on x64 was tried on each release that any of them names.
void note_passing_releases(std::vector<KnownBug>& bugs) {
  std::set<std::string> tried;
  for (const KnownBug& bug : bugs) {
    if (bug.subject == "onednn") tried.insert(bug.releases.begin(), bug.releases.end());
  }
  for (KnownBug& bug : bugs) {
    if (!is_bare(bug.subject)) continue;
    std::ranges::copy_if(tried, std::back_inserter(bug.passes_on), [&](const std::string& release) {
      return std::ranges::count(bug.releases, release) == 0;
    });
  }
}

}  // namespace

bool is_vast(const KnownBug& bug) {
  return std::ranges::any_of(bug.program.steps, [](const Step& step) {
    return step.op->form == Form::array && count(step.integers("shape")) > max_elements;
  });
}

std::string needs_of(const KnownBug& bug) {
  std::vector<std::string> flags;
  if (bug.needs_threadpool && !bug.releases.empty())
    flags.push_back("--library " + bug.releases.back() + "-threadpool");
  if (!bug.isa.empty()) flags.push_back("--isa " + bug.isa);
  if (bug.threads > 1) flags.push_back(fmt::format("--threads {}", bug.threads));
  return fmt::to_string(fmt::join(flags, " "));
}

void attribute(Finding& finding, const KnownBug& bug) {
  finding.known_as = bug.name;
  finding.upstream = bug.upstream;
  finding.listing = {bug.title, bug.releases, bug.severity};
}

std::string subject_named_in(std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string_view> words = words_of(line, "#: \t");
    if (line.starts_with('#') && words.size() == 2 && lower_case(words[0]) == "subject" &&
        !words[1].ends_with(".py"))
      return std::string(words[1]);
  }
  return "";
}

bool is_of_subject(const KnownBug& bug, const SubjectType& subject) {
  return bug.subject.empty() || bug.subject == subject.name ||
         std::ranges::count(subject.builds_on, bug.subject) > 0;
}

bool is_of_architecture(const KnownBug& bug, const Setup& setup) {
  return std::ranges::count(bug.architectures, Processor::of(setup).architecture()) > 0;
}

bool can_show_here(const KnownBug& bug, const Setup& setup) {
  if (bug.on_any_isa) return true;
  if (!is_of_architecture(bug, setup)) return false;
  const Processor& processor = Processor::of(setup);
  if (bug.needs_threadpool && !processor.has_threadpool()) return false;
  if (processor.architecture() != "x64")
    return bug.cpus.empty() || std::ranges::count(bug.cpus, processor.best(), &Cpu::isa) > 0;
  // What a launcher makes of this machine's flags is not known.
  return isa_or_best(setup, bug.isa) == bug.isa &&
         (bug.cpu_flags.empty() ||
          (setup.target.launcher.empty() && std::ranges::all_of(bug.cpu_flags, cpu_has_flag)));
}

// A program may take as much memory as one of an audit.
KnownBug parse_known(const std::string& name, const std::string& text) {
  KnownBug bug{.name = fs::path(name).stem().string(),
               .program = checked_program(name, text, {.memory = 0x1.8p32})};
  std::vector<std::string> architectures;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const std::size_t hash = line.find('#');
    if (hash == std::string::npos) continue;
    const std::size_t colon = std::min(line.find(':', hash), line.size() - 1);
    const std::string key = fmt::to_string(fmt::join(words_of(line.substr(hash + 1, colon - hash)), " "));
    const std::vector<std::string_view> views = words_of(line.substr(colon + 1));
    const std::vector<std::string> words(views.begin(), views.end());
    const auto is = [&](const char* header) { return lower_case(key) == header && !words.empty(); };
    if (is("fails on:")) {
      bug.releases = words;
    } else if (is("needs:")) {
      const Needs needs = read_needs(name, text);
      bug.isa = needs.isa;
      bug.threads = std::max(needs.threads, 1);
    } else if (is("cpu:")) {
      read_cpus(bug, words);
    } else if (is("architectures:")) {
      architectures = read_architectures(words, fmt::format("{}:{}", name, number));
    } else if (is("runtime:")) {
      if (lower_case(words[0]) != "threadpool")
        throw BadInput(fmt::format("{}:{}: runtime: '{}' is not threadpool", name, number, words[0]));
      bug.needs_threadpool = true;
    } else if (is("subject:")) {
      bug.subject = words[0];
    } else if (is("cause:")) {
      bug.cause = lower_case(words[0]);
    } else if (is("upstream:")) {
      bug.upstream = words[0];
    } else if (is("undocumented:")) {
      bug.severity.reach = Reach::undocumented;
    } else if (is("match:")) {
      bug.matches.push_back(words);
    } else if (is("trigger:")) {
      bug.trigger = read_trigger(words, fmt::format("{}:{}", name, number));
    } else if (bug.title.empty()) {
      bug.title = fmt::to_string(fmt::join(words_of(line.substr(hash + 1)), " "));
    }
  }
  if (!bug.cpus.empty()) bug.architectures = {std::string(bug.cpus[0]->architecture)};
  if (!architectures.empty()) bug.architectures = architectures;
  if (!bug.trigger.empty() && (bug.matches.empty() || bug.program.steps.empty()))
    throw BadInput(name + ": a trigger: needs a program, and a match: line that says where the bug is");
  bug.severity.harm = named_harm(bug);
  const auto is_undocumented = [](const Terms& terms) {
    return std::ranges::count(terms, "undocumented") > 0;
  };
  if (!bug.matches.empty() && std::ranges::all_of(bug.matches, is_undocumented))
    bug.severity.reach = Reach::undocumented;
  return bug;
}

std::vector<KnownBug> load_known(const std::string& source) {
  std::vector<KnownBug> bugs;
  if (source == "none") return bugs;
  if (source == "builtin") {
    for (const auto& [name, text] : builtin_known_texts()) {
      KnownBug& bug = bugs.emplace_back(parse_known(name + ".lf", text));
      if (bug.subject.empty()) bug.subject = "onednn";
      bug.measured = measured_of(name);
      if (bug.measured == nullptr) continue;
      if (std::exchange(bug.severity, bug.measured->severity).reach == Reach::undocumented)
        bug.severity.reach = Reach::undocumented;
    }
    note_passing_releases(bugs);
    return bugs;
  }
  if (fs::is_directory(source) && entries_of(source).empty()) return bugs;
  for (const fs::path& file : inputs_under(source)) {
    if (!names_a_finding(file)) {
      bugs.push_back(parse_known(file.string(), read_file(file, max_program_bytes)));
      continue;
    }
    const Finding finding = load_finding(file);
    const Environment& where = finding.environment;
    bugs.push_back({.name = fs::absolute(file).parent_path().filename().string(),
                    .subject = finding.subject,
                    .releases = {where.onednn},
                    .isa = finding.cap(),
                    .threads = where.threads,
                    .program = checked_program(file.string(), finding.program),
                    .on_any_isa = true,
                    .architectures = {where.architecture},
                    .severity = {.harm = harm_of(finding.failure.kind)}});
  }
  return bugs;
}

bool is_mended_in(const KnownBug& bug, const Environment& where) {
  if (where.architecture != "x64") return false;
  const Release release(where.onednn);
  const auto is_mended_by = [&](const std::string& passing) {
    return Release(passing) <= release && std::ranges::none_of(bug.releases, [&](const std::string& failing) {
             return Release(failing) > Release(passing);
           });
  };
  return std::ranges::any_of(bug.passes_on, is_mended_by);
}

bool has_tried(const KnownBug& bug, const Outcome& outcome) {
  const std::vector<StepRecord>& records = outcome.records;
  if (std::any_of(records.begin(), records.end(),
                  [](const StepRecord& record) { return !record.skipped.empty(); }))
    return false;
  const auto allows_a_kernel = [&](const std::vector<std::string>& line) {
    const std::vector<std::string> terms = terms_about(line, {"kernel="});
    return std::any_of(records.begin(), records.end(), [&](const StepRecord& record) {
      return std::all_of(terms.begin(), terms.end(),
                         [&](const std::string& term) { return holds(term, {"kernel=" + record.kernel}); });
    });
  };
  // Only steps that compute have a record.
  return bug.matches.empty() || records.empty() ||
         std::any_of(bug.matches.begin(), bug.matches.end(), allows_a_kernel);
}

}  // namespace layoutfuzz
