// The RapidCheck properties of a program's subjects. The arguments are lists of known bugs, as for --known.
#include <algorithm>

#include <fmt/core.h>

#include <layoutfuzz/harness/adapter.hpp>

#include "fuzz/entry/entry.hpp"
#include "harness/language/edit.hpp"
#include "programs.hpp"
#include "triage/session.hpp"

namespace layoutfuzz {
namespace {

class Properties {
 public:
  Properties(const SubjectType& type, const std::vector<KnownBug>& bugs)
      : type_(type), worker_({.subject = &type}), known_(bugs, worker_.setup()) {
    has_known_ = std::any_of(bugs.begin(), bugs.end(), [&](const KnownBug& bug) {
      return bug.subject.empty() || bug.subject == type.name;
    });
  }

  bool hold() {
    const rc::Gen<Program> programs = programs_for(type_.offer);
    const bool alone = rc::check(type_.name + " agrees with the reference", [&] { agrees(*programs); });
    if (alone && !ran_an_operator_)
      throw HarnessFailure(fmt::format("the run checked nothing: {} ran no operator", type_.name));
    return alone && rc::check(type_.name + " agrees with the reference on warm caches",
                              [&] { agrees(*reducible(rc::gen::apply(&sandwich, programs, programs))); });
  }

 private:
  static Program sandwich(const Program& first, const Program& second) {
    Program all;
    append_renamed(all, first, "a_", true);
    append_renamed(all, second, "b_", false);
    append_renamed(all, first, "c_", false);
    return all;
  }

  void agrees(const Program& program) {
    for (const Guard guard : {Guard::end, Guard::start}) {
      const Outcome outcome = worker_.run(program, guard, State::forgotten);
      if (outcome.failure && is_known(program)) RC_DISCARD("a known bug");
      if (outcome.failure) {
        const std::string finding =
            fmt::format("{}: {}", name_of(outcome.failure->kind), outcome.failure->message);
        RC_FAIL(finding);
      }
      for (const StepRecord& record : outcome.records) ran_an_operator_ |= record.skipped.empty();
    }
  }

  // Known bugs are told by their reduced form.
  bool is_known(const Program& program) {
    if (!has_known_) return false;
    FindingStore store({});
    return Session(worker_.setup(), store, known_).replay(program, print(program), {}).finding &&
           store.new_findings() == 0;
  }

  const SubjectType& type_;
  Worker worker_;
  KnownBugs known_;
  bool has_known_ = false;
  bool ran_an_operator_ = false;
};

int check_all(const std::vector<SubjectType>& subjects, std::span<char*> sources) {
  std::vector<KnownBug> bugs = sources.empty() ? load_known("builtin") : std::vector<KnownBug>();
  for (const char* source : sources) std::ranges::move(load_known(source), std::back_inserter(bugs));
  int status = 0;
  for (const SubjectType& type : subjects) {
    if (Properties(type, bugs).hold()) continue;
    fmt::print(stderr,
               "\nSave the program as FILE.lf, and `{} replay FILE.lf --subject {}` files it as a finding.\n",
               program_name(), type.name);
    status = 1;
  }
  return status;
}

}  // namespace
}  // namespace layoutfuzz

int main(int argc, char** argv) {
  using namespace layoutfuzz;
  name_program(argv[0], "-properties");
  return run_main(argc, argv, subject_types(), [&](const std::vector<SubjectType>& subjects) {
    return check_all(subjects, {argv + 1, argv + argc});
  });
}
