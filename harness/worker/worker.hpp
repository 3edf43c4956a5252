#pragma once

#include <memory>
#include <stdexcept>

#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/reproducer.hpp>

#include "harness/support/process.hpp"
#include "harness/worker/batch.hpp"
#include "harness/worker/json.hpp"
#include "harness/worker/setup.hpp"
#include "harness/worker/tally.hpp"

namespace layoutfuzz {

/// What a worker throws when its setup says to stop.
class Stopped : public std::exception {};

/// What a program finds left over from those before it.
enum class State {
  kept,       ///< whatever they left
  forgotten,  ///< the same process, but the subject drops its caches
  fresh,      ///< a new process
};

/// Runs programs in a child process, so that a crash or a hang is an outcome like any other. The child
/// never outlives the thread that made the worker. Throws `HarnessFailure`, as for a lack of memory.
class Worker {
 public:
  explicit Worker(Setup setup);
  Worker(const Worker&) = delete;
  ~Worker();

  /// `timeout` replaces the setup's, if it is not 0.
  Outcome run(const Program& program, Guard guard, State state = State::kept, double timeout = 0);

  /// Runs a program with the guard pages at the end and then, if it passes and is small, at the start. Gives
  /// the last run, which finds what the first has left.
  std::pair<Outcome, Guard> run_both_ends(const Program& program, State state);

  /// Runs the programs of a batch until one fails, and gives its outcome. Those that pass are counted with
  /// `passed`, and then taken off, as are those that the child passes over.
  std::optional<Outcome> run(Batch& batch, const std::function<void(const Tally&, Index taken)>& passed,
                             double timeout = 0);

  /// Runs a program in a new process, and gives the primitives that the subject says it ran, in their order.
  /// Each is a program for the bare subject, or empty if the language cannot state it.
  std::vector<std::string> trace(const Program& program, Guard guard);

  /// What the subject's reproducer of that format prints. Throws `std::invalid_argument`, with the reason, if
  /// there is none.
  std::string reproduce(const std::string& format, const Occasion& occasion);

  /// What a worker under those conditions has to run on.
  static Platform platform_of(const Setup& setup);

  /// What it has learnt from the batches so far. Another worker may take it over.
  SearchState& search_state();

  const Setup& setup() const { return setup_; }
  const Environment& environment() const { return environment_; }

 private:
  class Process;

  Outcome submit(const Program& program, std::optional<Guard> guard, State state, double timeout);

  // What a new process sends on its way through a request, however that ends.
  Json notes_of(const Json& request);

  static std::unique_ptr<Process> start(const Setup& setup);

  // After the machine has kept a program from its end for the `tries`th time. Throws if that is too often,
  // and then quotes `generated`, which the user has not seen.
  void start_anew(int tries, const std::string& generated = "");

  Setup setup_;
  Environment environment_;
  std::unique_ptr<Process> process_;
  std::int64_t earlier_kills_ = 0;  // by the kernel, up to the first of those times
};

/// The worker's side. It takes the arguments after "worker", and gives the exit status.
int serve(const std::vector<SubjectType>& subjects, const std::vector<std::string>& arguments,
          BatchRunner run_batch);

}  // namespace layoutfuzz
