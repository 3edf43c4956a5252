#include "triage/choices.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/python/subjects.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz {
namespace {

[[noreturn]] void refuse(std::string_view source, const std::string& cause, const char* topic) {
  throw BadInput(
      fmt::format("{}: {}; `{} list {}` shows what there is", source, cause, program_name(), topic));
}

template <class Named>
const Named& find_named(std::span<const Named> all, const std::string& name, std::string_view source,
                        const char* topic) {
  const auto found = std::find_if(all.begin(), all.end(), [&](const Named& one) { return one.name == name; });
  if (found == all.end()) refuse(source, fmt::format("'{}' is unknown", name), topic);
  return *found;
}

// How many times as long a step may take under an emulator.
constexpr double emulation_factor = 4;

void note_lack_of(const std::string& isa, const char* what) {
  fmt::print(stderr,
             "note: this CPU lacks {}, or this oneDNN does, so the {} runs on the best that they have\n", isa,
             what);
}

void check_threads(int threads) {
  if (threads < 1 || threads > most_threads)
    throw BadInput(fmt::format("{} threads are not from 1 to {}", threads, most_threads));
}

void check_isa(const Processor& processor, const std::string& isa) {
  const std::vector<std::string> names = processor.names();
  if (std::find(names.begin(), names.end(), isa) == names.end())
    throw BadInput(fmt::format("--isa: {} is not one of {}", isa, fmt::join(names, ", ")));
  if (!processor.has(isa)) throw BadInput("--isa: this CPU lacks " + isa);
}

}  // namespace

const SubjectType& chosen_subject(std::span<const SubjectType> subjects, const std::string& name,
                                  std::string_view source) {
  return find_named(subjects, name, source, "subjects");
}

std::string chosen_fault(const SubjectType& subject, const std::string& name, std::string_view source) {
  if (name.empty() || name == "none") return "";
  if (subject.faults.empty())
    throw BadInput(fmt::format("{}: subject {} has no faults", source, subject.name));
  return find_named(std::span(subject.faults), name, source, "faults").name;
}

Offer chosen_offer(const SubjectType& subject, const std::vector<std::string>& names,
                   std::string_view source) {
  Offer narrowed = subject.offer;
  if (!names.empty()) narrowed.operators.clear();
  for (const std::string& name : names) {
    const std::size_t before = narrowed.operators.size();
    for (const Operator& op : operators()) {
      if (offers({{name}}, op) && op.computes() && offers(subject.offer, op))
        narrowed.operators.push_back(op.name);
    }
    if (narrowed.operators.size() == before)
      refuse(source, fmt::format("'{}' is no operator of subject {}", name, subject.name), "ops");
  }
  return narrowed;
}

bool Choices::has_subject(const std::string& name) const {
  return std::ranges::count(subjects, name, &SubjectType::name) > 0;
}

bool Choices::is_python_subject(const std::string& name) const {
  return !has_subject(name) && python::names_a_subject(name);
}

bool Choices::asks_for_python() const { return !python::asked_interpreter(target).empty(); }

Setup Choices::setup(const Finding* saved) const {
  Setup setup{.timeout = timeout, .target = target};
  const std::string name = subject ? *subject
                           : !target.is_linked() && (saved == nullptr || !is_bare(saved->subject))
                               ? bare_subject
                           : saved != nullptr  ? saved->subject
                           : asks_for_python() ? python::default_subject(target)
                                               : subjects[0].name;
  if (is_python_subject(name)) {
    // A finding may come from anybody, so only a flag may name a file to run.
    if (!subject && name.ends_with(".py"))
      throw BadInput("the finding's subject: only --subject names a file");
    python::choose(setup, name);
  } else {
    setup.subject = &chosen_subject(subjects, name, subject ? "--subject" : "the finding's subject");
    setup.target.python.clear();
  }
  setup.timeout *= setup.subject->offer.cost;
  // A finding's launcher is a command, and its library a program's folder, so only a flag may name those.
  if (saved != nullptr && is_bare(name) && target.cpu.empty() && target.launcher.empty())
    setup.target.cpu = saved->environment.target.cpu;
  if (!setup.target.is_linked()) {
    if (!is_bare(name))
      throw BadInput(setup.target.flags()[0] +
                     ": only the subject onednn or onednn-graph can run on another oneDNN or processor");
    equip(setup);
    if (!setup.launcher().empty()) setup.timeout *= emulation_factor;
  }
  if (saved != nullptr) {
    if (setup.subject->name == saved->subject) setup.fault = saved->fault;
    setup.threads = saved->environment.threads;
    setup.isa = isa_or_best(setup, saved->cap());
    if (!isa && setup.isa != saved->cap()) note_lack_of(saved->environment.isa, "finding");
  }
  setup.fault = chosen_fault(*setup.subject, fault.value_or(setup.fault), "--inject");
  setup.isa = isa.value_or(setup.isa);
  if (isa) check_isa(Processor::of(setup), *isa);
  setup.threads = threads.value_or(setup.threads);
  check_threads(setup.threads);
  return setup;
}

TriageOptions Choices::triage() const {
  TriageOptions triage{reduce_seconds, limits};
  for (const SubjectType& type : subjects) triage.others.push_back(&type);
  return triage;
}

std::vector<KnownBug> Choices::known_bugs() const {
  std::vector<KnownBug> bugs;
  for (const std::string& source : known) std::ranges::move(load_known(source), std::back_inserter(bugs));
  return bugs;
}

KnownList Choices::known_list() const {
  KnownList list = std::async(std::launch::deferred, &Choices::known_bugs, *this);
  // A mistake in one of the user's lists must show at once.
  if (std::ranges::count(known, "builtin") < std::ssize(known)) list.get();
  return list;
}

std::vector<KnownBug> Choices::bugs_of_own_subjects() const {
  std::vector<KnownBug> bugs = known_bugs();
  const bool is_python = subject ? is_python_subject(*subject) : asks_for_python();
  const SubjectType* chosen = is_python && subject ? setup().subject : nullptr;
  std::erase_if(bugs, [&](const KnownBug& bug) {
    return chosen != nullptr ? !is_of_subject(bug, *chosen)
                             : !bug.subject.empty() &&
                                   !(is_python ? is_python_subject(bug.subject) : has_subject(bug.subject));
  });
  return bugs;
}

Case Choices::load(const fs::path& file) const {
  Case given;
  if (names_a_finding(file)) {
    const Finding saved = load_finding(file);
    given = {checked_program(file.string() + ": program", saved.program, limits),
             saved.original_program,
             saved.origin,
             setup(&saved),
             {saved.cap(), saved.environment.threads}};
    given.step = saved.failure.step;
    given.guard = saved.guard;
  } else {
    const std::string text = read_file(file, max_program_bytes);
    Choices own_choices = *this;
    if (const std::string named = subject_named_in(text);
        !subject &&
        (named == graph_subject ? has_subject(named)
                                : target.is_linked() && asks_for_python() && is_python_subject(named)))
      own_choices.subject = named;
    given = {checked_program(file.string(), text, limits),
             text,
             {file.string()},
             own_choices.setup(),
             read_needs(file.string(), text)};
    Setup& own = given.setup;
    own.threads = threads.value_or(std::max(given.needs.threads, 1));
    check_threads(own.threads);
    if (!isa) own.isa = isa_or_best(own, given.needs.isa);
    if (!isa && own.isa != given.needs.isa) note_lack_of(given.needs.isa, "program");
  }
  given.lacks_isa = !isa && given.setup.isa != given.needs.isa;
  return given;
}

std::string Case::why_not_checked(Outcome outcome) const {
  if (step) {
    if (outcome.failure) return "";
    std::erase_if(outcome.records, [&](const StepRecord& record) { return record.step != *step; });
  }
  if (lacks_isa && !outcome.failure)
    return fmt::format("it needs {}, which this CPU or this oneDNN lacks", needs.isa);
  return layoutfuzz::why_not_checked(program, outcome);
}

std::vector<std::string> Choices::flags() const {
  std::vector<std::string> words = target.flags();
  const auto add = [&](const char* flag, const auto& value) {
    words.insert(words.end(), {flag, fmt::to_string(value)});
  };
  if (subject) add("--subject", *subject);
  if (fault) add("--inject", *fault);
  if (isa) add("--isa", *isa);
  if (threads) add("--threads", *threads);
  add("--timeout", timeout);
  add("--reduce-time", reduce_seconds);
  add("--max-memory", limits.memory / 0x1p20);
  add("--max-work", limits.work);
  for (const std::string& source : known) add("--known", source);
  add("--jobs", jobs);
  add("--max-findings", max_findings);
  return words;
}

}  // namespace layoutfuzz
