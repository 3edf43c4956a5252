#pragma once

#include "fuzz/conform/conform.hpp"

namespace layoutfuzz::conformance {

using Values = std::vector<double>;

/// Calls a subject directly, without the oracle, so that a check can tell which method is wrong.
class Driver {
 public:
  /// What a child process leaves for its parent, even if it dies.
  struct Notes;

  Driver(const Setup& setup, Notes& notes);

  const Offer& offer() const { return setup_.subject->offer; }

  /// Clears the subject, and begins a new program.
  void restart();

  /// Runs one more line of the program. False if the offer or the subject skips it.
  bool run(const std::string& line);

  /// Adds a line to the program as if the subject had skipped it.
  void pass_over(const std::string& line);

  const ArrayInfo& operator[](std::string_view name) const { return *checker_->find(name); }

  /// What an array holds if nothing has written to its storage.
  Values expected(std::string_view name) const;

  std::optional<Values> read(std::string_view name);
  std::optional<Raw> inspect(std::string_view name);

  /// By `read`, or else by `inspect`.
  std::optional<Values> look(std::string_view name);

  void count_case();

  /// Ends the check with this mistake, after which the program so far is shown.
  [[noreturn]] void fail(const std::string& mistake) const;

  /// Fails, with `advice`, unless the two are equal.
  void expect_equal(const std::string& what, const Values& actual, const Values& wanted,
                    const std::string& advice) const;

 private:
  Call add(const std::string& line);
  void enter(std::string_view method) const;

  const Setup& setup_;
  Notes& notes_;
  std::unique_ptr<Subject> subject_;
  std::deque<Step> steps_;
  std::optional<Checker> checker_;
  std::optional<Admission> admission_;
};

struct Check {
  const char* name;
  void (*run)(Driver&);
  const char* advice;  ///< for an exception, a crash or a hang of the subject
};

/// Runs a check in a child process.
Verdict drive(const Setup& setup, const Check& check);

}  // namespace layoutfuzz::conformance
