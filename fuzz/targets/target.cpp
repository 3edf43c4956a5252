// libFuzzer's entry points for programs: an input is a program's text.
#include <algorithm>
#include <cstdlib>

#include <dlfcn.h>
#include <fmt/core.h>

#include <layoutfuzz/harness/adapter.hpp>
#include <layoutfuzz/harness/random.hpp>

#include "fuzz/entry/entry.hpp"
#include "fuzz/mutate/mutate.hpp"
#include "fuzz/targets/counters.hpp"
#include "fuzz/targets/recorder.hpp"
#include "harness/worker/memory.hpp"
#include "harness/worker/variables.hpp"

namespace layoutfuzz::target {
namespace {

// Wider than the mutator's, for programs that people wrote, and well inside libFuzzer's limit on memory.
constexpr Limits input_limits{256e6, 1e8};

// Tells libFuzzer not to keep an input. Before release 15 it takes nothing but 0.
#if __clang_major__ >= 15
constexpr int rejected = -1;
#else
constexpr int rejected = 0;
#endif

struct FuzzTarget {
  Settings settings = settings_from_environment(checked_subjects(subject_types()));
  Recorder recorder{settings};
  std::unique_ptr<Subject> subject = settings.subject.create(settings.fault);
};

// Never destroyed: the subject would outlive the statics that it uses.
FuzzTarget* target = nullptr;

[[noreturn]] void give_up(const std::exception& error, int status) {
  fmt::print(stderr, "{}\n", error.what());
  std::_Exit(status);
}

void start(char** argv) {
  restart_without_ignored_variables(argv);
  throw_when_out_of_memory();
  target = new FuzzTarget;
  // Any other subject has code of its own to cover, which these would drown.
  if (target->settings.subject.offer.single_kernels) count_kernel_shapes();
  std::atexit([] { std::fputs(mutator_yields().c_str(), stderr); });
  if (!target->settings.spool.empty()) fs::create_directories(target->settings.spool);
  // OpenMP has read its variables by now. It is looked up, so that it is the runtime that oneDNN brought.
  if (void* set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads"))
    reinterpret_cast<void (*)(int)>(set_threads)(target->settings.threads);
}

// Without any step if the bytes are no valid program.
Program program_of(const std::uint8_t* data, std::size_t size) {
  try {
    Program program = parse({reinterpret_cast<const char*>(data), size});
    validate(program, input_limits);
    return program;
  } catch (const InvalidProgram&) {
    return {};
  }
}

// As many whole steps as fit, which are a valid program too.
std::size_t write_out(const Program& program, std::uint8_t* data, std::size_t capacity) {
  std::string text = print(program);
  if (text.size() > capacity) text.resize(std::string_view(text).substr(0, capacity).rfind('\n') + 1);
  std::copy(text.begin(), text.end(), data);
  return text.size();
}

bool is_offered(const Step& step) {
  return !step.op->computes() || step.op->name == "copy" || offers(target->settings.subject.offer, *step.op);
}

int test(const Program& program) {
  if (program.steps.empty() || !std::all_of(program.steps.begin(), program.steps.end(), is_offered))
    return rejected;
  // All that a run depends on comes from its input, so that the input alone repeats it. A campaign runs each
  // failure again itself, and so can keep the kernels that earlier inputs have built.
  const Guard guard = Random(hash_of(print(program))).percent(25) ? Guard::start : Guard::end;
  if (target->settings.spool.empty()) target->subject->forget();
  const Outcome outcome = [&] {
    const Recorder::Watch watch(target->recorder, program, guard);
    return run(program, *target->subject, {guard, target->settings.timeout, &target->settings.subject.offer});
  }();
  if (!outcome.failure) {
    count_steps(program, outcome);
    return 0;
  }
  try {
    target->recorder.record(program, guard, *outcome.failure);
  } catch (const fs::filesystem_error& error) {
    fmt::print(stderr, "{}: {}\n", program_name(), error.what());
    std::abort();  // so that libFuzzer saves the input, at least
  }
  // An error may stick: once oneDNN has failed to generate one kernel, it fails on all that follow.
  if (target->settings.spool.empty() || outcome.failure->kind == FindingKind::error) std::abort();
  wipe_coverage();
  return rejected;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  name_program(**argv, "-fuzz-programs");
  try {
    start(*argv);
  } catch (const BadInput& error) {
    give_up(error, 2);
  } catch (const std::exception& error) {
    give_up(error, 3);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const int verdict = test(program_of(data, size));
    count_input();
    return verdict;
  } catch (const std::bad_alloc&) {
    end_for_want_of_memory();
  }
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  return write_out(mutate(program_of(data, size), target->settings.subject.offer, seed), data, capacity);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size,
                                                 std::uint8_t* out, std::size_t capacity, unsigned seed) {
  // libFuzzer asks for this every other time, but two old programs seldom make a new case.
  if (seed % 4 != 0)
    return write_out(mutate(program_of(first, first_size), target->settings.subject.offer, seed), out,
                     capacity);
  return write_out(splice(program_of(first, first_size), program_of(second, second_size), seed,
                          target->settings.subject.offer),
                   out, capacity);
}

}  // namespace layoutfuzz::target
