#include "fuzz/triage/known.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <fnmatch.h>
#include <strings.h>

#include <layoutfuzz/harness/lines.hpp>

#include "fuzz/exec/needs.hpp"
#include "fuzz/exec/processor.hpp"
#include "fuzz/mutate/edit.hpp"
#include "fuzz/triage/sighting.hpp"
#include "reports/marks.hpp"

namespace layoutfuzz {
namespace {

std::vector<std::string> words_of(const std::string& text, char separator = ' ') {
  std::string spaced = text;
  std::replace(spaced.begin(), spaced.end(), separator, ' ');
  std::istringstream stream(spaced);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string lower_case(std::string word) {
  std::ranges::transform(word, word.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return word;
}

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
        std::ranges::find(finding_kind_names, words_of(term, '|')[0].substr(term.find('=') + 1));
    if (!term.starts_with('!') && kind != finding_kind_names.end())
      return harm_of(static_cast<FindingKind>(kind - finding_kind_names.begin()));
  }
  return Harm::wrong_result;
}

bool is_same_bug(const Finding& a, const Finding& b) {
  return a.failure.kind == b.failure.kind && find_operator(a.op)->family == find_operator(b.op)->family &&
         portable_kernel(a.failure.kernel) == portable_kernel(b.failure.kernel) && a.features == b.features;
}

// What would split signatures too finely, but tells two bugs of one kernel apart.
Features details_of(const Finding& finding) {
  Features words{fmt::format("threads={}", finding.environment.threads), "isa=" + finding.environment.isa};
  const Program program = parse(finding.program);
  if (finding.failure.step >= std::ssize(program.steps)) return words;
  const Step& step = program.steps[finding.failure.step];
  const Checker checker = checker_after(program, finding.failure.step);
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Shape shape = checker.find(step.inputs[i])->shape();
    words.insert(fmt::format("in{}={}", i, print(shape)));
    if (std::any_of(shape.begin(), shape.end(), [](auto dim) { return dim % 2 != 0; }))
      words.insert(fmt::format("in{}:odd", i));
    for (const ArrayInfo* view = checker.find(step.inputs[i]); view->parent != nullptr; view = view->parent) {
      if (program.steps[view->step].op->form == Form::reshape) words.insert(fmt::format("in{}:reshaped", i));
    }
  }
  for (const Step& earlier : std::span(program.steps).first(finding.failure.step)) {
    if (earlier.op == step.op) words.insert("repeated");
    if (!earlier.has("values")) continue;
    for (const double value : earlier.value("values").numbers) {
      if (std::abs(value) >= 0x1p31 - 64) words.insert(std::isinf(value) ? "infinite" : "huge");
    }
  }
  std::vector<std::string> posts;
  for (const PostOp& post : step.posts) {
    posts.push_back(post.name);
    // One code in oneDNN applies every post-op that has an operand.
    if (!post.operand.empty()) words.insert("post=binary");
    if (post.condition.empty()) continue;
    const Step& maker = program.steps[checker.find(post.condition)->root().step];
    if (!maker.has("range") || maker.integers("range")[0] < 0) words.insert("condition=signed");
  }
  for (const Attribute& attribute : step.attributes) {
    const auto rank = std::ssize(checker.find(step.inputs[std::max(attribute.target, 0)])->shape());
    for (std::ptrdiff_t axis = 0; axis < rank; ++axis) {
      if ((attribute.mask >> axis & 1) != 0)
        words.insert(fmt::format("{}_axis={}", key_of(attribute, *step.op), axis - rank));
    }
    for (auto group = attribute.groups.begin(); group != attribute.groups.end(); ++group) {
      if (*group > 1)
        words.insert(
            fmt::format("{}_shared={}", key_of(attribute, *step.op), group - attribute.groups.end()));
    }
  }
  // These run on the primitives of other families.
  if (step.op->name == "select") words.insert("family=binary");
  if (step.op->name == "rms_norm") words.insert("family=layer_norm");
  if (step.request == Request::add) posts.emplace_back("sum");
  if (!posts.empty()) words.insert(fmt::format("posts={}", fmt::join(posts, ",")));
  return words;
}

bool holds(const std::string& term, const Features& words) {
  const bool negated = term.starts_with('!');
  for (const std::string& pattern : words_of(term.substr(negated ? 1 : 0), '|')) {
    if (std::any_of(words.begin(), words.end(),
                    [&](const std::string& word) { return fnmatch(pattern.c_str(), word.c_str(), 0) == 0; }))
      return !negated;
  }
  return negated;
}

// Whether one of the terms asks for a word of the finding that fits `sort`.
bool asks_for(const std::vector<std::string>& terms, const Features& words, const std::string& sort) {
  Features of_sort;
  std::copy_if(words.begin(), words.end(), std::inserter(of_sort, of_sort.end()),
               [&](const std::string& word) { return holds(sort, {word}); });
  return std::any_of(terms.begin(), terms.end(),
                     [&](const std::string& term) { return !term.starts_with('!') && holds(term, of_sort); });
}

// A reduced finding needs all that it has. If that is other arithmetic, a line that says nothing of it is
// about another bug, unless it is about where an operand lies.
bool is_about(const std::vector<std::string>& terms, const Finding& finding) {
  std::string arithmetic =
      "*_scales=*|*_zero_points=*|sum=*|*:[su]4|*:f[48]_*|*:e8m0|key:runtime=*|key:reductions|key:fpmath=*|"
      "key:accumulation=*";
  // Where a step writes does not depend on an infinity. That only left its result unchecked.
  if (finding.failure.kind != FindingKind::bystander) arithmetic += "|*:infinite";
  const Features& words = finding.features;
  return !holds(arithmetic, words) ||
         asks_for(terms, words, arithmetic + "|*:offset|*:strided|*:blocked|*:padded|*:empty");
}

// Whether a failure of a bug's own program, not reduced, may be that bug and not another.
bool resembles(const KnownBug& bug, const Finding& finding) {
  return bug.matches.empty() || std::any_of(bug.matches.begin(), bug.matches.end(), [&](const auto& terms) {
           return matches(terms_about(terms, {"op=", "family=", "kind=", "kernel="}), finding);
         });
}

}  // namespace

std::vector<int> version_of(const std::string& release) {
  std::vector<int> parts;
  for (const std::string& part : words_of(release, '.')) parts.push_back(std::atoi(part.c_str()));
  return parts;
}

std::string needs_of(const KnownBug& bug) {
  std::vector<std::string> flags;
  if (!bug.isa.empty()) flags.push_back("--isa " + bug.isa);
  if (bug.threads > 1) flags.push_back(fmt::format("--threads {}", bug.threads));
  return fmt::to_string(fmt::join(flags, " "));
}

void attribute(Finding& finding, const KnownBug& bug) {
  finding.known_as = bug.name;
  finding.upstream = bug.upstream;
  finding.listing = {bug.title, bug.releases, bug.severity};
}

bool is_of_architecture(const KnownBug& bug, const Setup& setup) {
  return std::ranges::count(bug.architectures, Processor::of(setup).architecture()) > 0;
}

bool can_show_here(const KnownBug& bug, const Setup& setup) {
  if (bug.on_any_isa) return true;
  if (!is_of_architecture(bug, setup)) return false;
  const Processor& processor = Processor::of(setup);
  if (processor.architecture() != "x64")
    return bug.cpus.empty() || std::ranges::count(bug.cpus, processor.best(), &Cpu::isa) > 0;
  // What a launcher makes of this machine's flags is not known.
  return isa_or_best(setup, bug.isa) == bug.isa &&
         (bug.cpu_flags.empty() ||
          (setup.venue.launcher.empty() && std::ranges::all_of(bug.cpu_flags, cpu_has_flag)));
}

KnownBug parse_known(const std::string& name, const std::string& text) {
  KnownBug bug{.name = fs::path(name).stem().string(), .program = checked_program(name, text)};
  std::vector<std::string> architectures;
  int number = 0;
  for (const std::string_view piece : lines_of(text)) {
    const std::string line(piece);
    ++number;
    const std::size_t hash = line.find('#');
    if (hash == std::string::npos) continue;
    const std::size_t colon = std::min(line.find(':', hash), line.size() - 1);
    const std::string key = fmt::to_string(fmt::join(words_of(line.substr(hash + 1, colon - hash)), " "));
    const std::vector<std::string> words = words_of(line.substr(colon + 1));
    const auto is = [&](const char* header) {
      return strcasecmp(key.c_str(), header) == 0 && !words.empty();
    };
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
    } else if (is("subject:")) {
      bug.subject = words[0];
    } else if (is("cause:")) {
      bug.cause = lower_case(words[0]);
    } else if (is("upstream:")) {
      bug.upstream = words[0];
    } else if (is("match:")) {
      bug.matches.push_back(words);
    } else if (bug.title.empty()) {
      bug.title = fmt::to_string(fmt::join(words_of(line.substr(hash + 1)), " "));
    }
  }
  if (!bug.cpus.empty()) bug.architectures = {std::string(bug.cpus[0]->architecture)};
  if (!architectures.empty()) bug.architectures = architectures;
  bug.severity.harm = named_harm(bug);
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
      if (bug.measured != nullptr) bug.severity = bug.measured->severity;
    }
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

bool matches(const std::vector<std::string>& terms, const Finding& finding) {
  Features words = finding.features;
  words.merge(details_of(finding));
  words.insert({"op=" + finding.op, "family=" + find_operator(finding.op)->family,
                "kernel=" + finding.failure.kernel, fmt::format("kind={}", name_of(finding.failure.kind))});
  return std::all_of(terms.begin(), terms.end(), [&](const std::string& term) { return holds(term, words); });
}

bool allows(const std::string& term, const Operator& op) {
  return holds(term, {"op=" + op.name, "family=" + op.family});
}

std::vector<std::string> terms_about(std::vector<std::string> terms, const std::vector<std::string>& topics) {
  const auto is_on_topic = [&](const std::string& pattern) {
    return std::any_of(topics.begin(), topics.end(),
                       [&](const std::string& topic) { return pattern.starts_with(topic); });
  };
  std::erase_if(terms, [&](const std::string& term) {
    const std::vector<std::string> patterns = words_of(term.substr(term.starts_with('!') ? 1 : 0), '|');
    return !std::all_of(patterns.begin(), patterns.end(), is_on_topic);
  });
  return terms;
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

KnownBugs::KnownBugs(std::vector<KnownBug> bugs, Setup setup)
    : bugs_(std::move(bugs)), setup_(std::move(setup)) {
  std::erase_if(bugs_, [&](const KnownBug& bug) {
    return !bug.subject.empty() && bug.subject != setup_.subject->name;
  });
  // Two architectures may make one mistake, each in a kernel of its own.
  std::stable_partition(bugs_.begin(), bugs_.end(),
                        [&](const KnownBug& bug) { return is_of_architecture(bug, setup_); });
  for (const KnownBug& bug : bugs_) {
    for (const std::string& release : bug.releases) {
      if (version_of(release) > version_of(newest_)) newest_ = release;
    }
  }
}

const KnownBugs::Status& KnownBugs::status_of(const KnownBug& bug, const Conditions& conditions) {
  if (const auto found = statuses_.find({&bug, conditions}); found != statuses_.end()) return found->second;
  Setup setup = setup_;
  std::tie(setup.isa, setup.threads) = conditions;
  Worker worker(setup);
  Status status;
  for (const Guard guard : {Guard::end, Guard::start}) {
    const Outcome outcome = worker.run(bug.program, guard, State::forgotten);
    status.tried = outcome.failure || has_tried(bug, outcome);
    if (!outcome.failure) continue;
    const Test test = [&](const Program& program) {
      return worker.run(program, guard, State::forgotten).failure;
    };
    Failing failing(bug.program, *outcome.failure);
    if (bug.matches.empty()) failing = reduce(failing, test, {setup.subject->offer.bare});
    status.finding = finding_of({.environment = worker.environment()}, {failing, guard});
    break;
  }
  return statuses_[{&bug, conditions}] = std::move(status);
}

// Nothing if the CPU lacks them.
std::optional<KnownBugs::Conditions> KnownBugs::conditions_of(const KnownBug& bug) const {
  if (!can_show_here(bug, setup_)) return std::nullopt;
  return Conditions{bug.isa.empty() && bug.releases.empty() ? setup_.isa : isa_or_best(setup_, bug.isa),
                    bug.threads};
}

bool KnownBugs::is_tried(const KnownBug& bug) {
  const std::optional<Conditions> needs = conditions_of(bug);
  return needs && status_of(bug, *needs).tried;
}

// A header tells what the program needed on one CPU. On another it may pass there, and fail elsewhere.
bool KnownBugs::still_fails(const KnownBug& bug, const Conditions& also) {
  if (const std::optional<Conditions> needs = conditions_of(bug); needs && status_of(bug, *needs).finding)
    return true;
  const auto fails = [&](const Conditions& conditions) {
    const std::optional<Finding>& finding = status_of(bug, conditions).finding;
    return finding && resembles(bug, *finding);
  };
  if (fails(also)) return true;
  const std::vector<std::string> caps = Processor::of(setup_).caps();
  return std::any_of(caps.begin(), caps.end(), [&](const std::string& isa) {
    return fails({isa, bug.threads});
  });
}

bool KnownBugs::explains(const KnownBug& bug, const Finding& finding) {
  const Environment& where = finding.environment;
  const Conditions seen{isa_or_best(setup_, finding.cap()), where.threads};
  if (bug.matches.empty()) {
    const auto is_it = [&](const Conditions& conditions) {
      const std::optional<Finding>& own = status_of(bug, conditions).finding;
      return own && is_same_bug(*own, finding);
    };
    const auto is_akin = [&](const Step& step) {
      return step.op->family == find_operator(finding.op)->family;
    };
    const std::optional<Conditions> needs = conditions_of(bug);
    return (needs && is_it(*needs)) ||
           (std::any_of(bug.program.steps.begin(), bug.program.steps.end(), is_akin) && is_it(seen));
  }
  const auto fits = [&](const std::vector<std::string>& terms) {
    return matches(terms, finding) && is_about(terms, finding);
  };
  if (std::none_of(bug.matches.begin(), bug.matches.end(), fits)) return false;
  const bool listed = std::ranges::count(bug.releases, where.onednn) > 0 && is_of_architecture(bug, setup_);
  return (listed && !is_tried(bug)) || still_fails(bug, seen);
}

const KnownBug* KnownBugs::explain(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::find_if(bugs_.begin(), bugs_.end(), [&](const KnownBug& bug) { return explains(bug, finding); });
  return found != bugs_.end() ? &*found : nullptr;
}

void KnownBugs::classify(Finding& finding) {
  if (const KnownBug* bug = explain(finding)) attribute(finding, *bug);
  finding.signature = signature_of(finding, setup_.subject->offer.bare);
}

std::vector<std::string> KnownBugs::no_longer_failing(const std::string& release) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const KnownBug& bug : bugs_) {
    const auto lists = [&](const std::string& one) {
      return std::count(bug.releases.begin(), bug.releases.end(), one) > 0;
    };
    const bool expected = bug.releases.empty() || lists(release) ||
                          (lists(newest_) && version_of(release) > version_of(newest_));
    if (expected && is_of_architecture(bug, setup_) && is_tried(bug) &&
        !still_fails(bug, *conditions_of(bug)))
      names.push_back(bug.name);
  }
  return names;
}

}  // namespace layoutfuzz
