#include "cli/testing/misbehaviour.hpp"

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include <sys/mman.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/probe.hpp>

#include "harness/subjects/builtin.hpp"

namespace layoutfuzz::test {
namespace {

[[noreturn]] void hang() {
  for (;;) pause();
}

[[noreturn]] void spin() {
  for (;;) getppid();
}

// Takes all the addresses that a limit allows, and then crashes as code does that checks no allocation.
void hoard() {
  for (int pieces = 0; pieces < 1 << 12; ++pieces) {
    if (mmap(nullptr, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
      std::raise(SIGSEGV);
  }
}

// A canary notices this only if the byte changes on its way.
void copy_past(bool changes) {
  const std::shared_ptr<std::byte> from = guarded_buffer(16), to = guarded_buffer(16);
  const std::byte past = static_cast<volatile std::byte*>(from.get())[16];
  static_cast<volatile std::byte*>(to.get())[16] = changes ? ~past : past;
}

bool are_guard_pages_at_start() {
  return reinterpret_cast<std::uintptr_t>(guarded_buffer(16).get()) % 4096 == 0;
}

bool has_threads() {
  const char* threads = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  return threads != nullptr && std::atoi(threads) > 1;
}

class Misbehaving final : public Subject {
 public:
  explicit Misbehaving(std::string fault)
      : core_(builtin_subjects()[0].create("")), fault_(std::move(fault)) {}

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    if (fault_ == "crashes") std::raise(SIGSEGV);
    if (fault_ == "hangs") hang();
    return core_->make(array, layout, values);
  }

  Skip apply(const Call& call) override {
    has_summed_ = has_summed_ || call.step.op->name == "cumsum";
    if (call.step.op->name == "flip" && count(call.inputs[0]->shape()) >= 3) strike(*call.inputs[0]);
    return core_->apply(call);
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override { return core_->read(array); }
  std::optional<Raw> inspect(const ArrayInfo& array) override { return core_->inspect(array); }

  void clear() override {
    is_first_program_ = false;
    core_->clear();
  }

  void forget() override { has_summed_ = false; }

 private:
  void strike(const ArrayInfo& x) const {
    note_kernel("flawed", false, false);
    if (fault_ == "crash") std::raise(SIGSEGV);
    if (fault_ == "abort") std::abort();
    if (fault_ == "hang") hang();
    if (fault_ == "spin") spin();
    if (fault_ == "hangs-later" && !is_first_program_) hang();
    if (fault_ == "stops") std::raise(SIGSTOP);
    if (fault_ == "bad-alloc") throw std::bad_alloc();
    if (fault_ == "hoards") hoard();
    if (fault_ == "no-thread") {
      std::fputs("\nlibgomp: Thread creation failed: Resource temporarily unavailable\n", stderr);
      _exit(1);
    }
    if (fault_ == "killed") std::raise(SIGKILL);
    if (fault_ == "copies-past") copy_past(x.dtype == DType::s8);
    if (fault_ == "two-ends" && !are_guard_pages_at_start()) copy_past(false);
    if (fault_ == "undocumented" && (x.dtype == DType::s8 || x.parent != nullptr)) {
      if (x.dtype == DType::s8) probe().progress->undocumented = {"s8"};
      std::raise(SIGSEGV);
    }
    if (fault_ == "exit") _exit(7);
    if (fault_ == "overrun") {
      const std::shared_ptr<std::byte> buffer = guarded_buffer(16);
      volatile std::byte* const bytes = buffer.get();
      bytes[-1] = std::byte{};
      bytes[16] = std::byte{};
    }
    if (fault_ == "two-kinds" && x.dtype == DType::f32) std::raise(SIGSEGV);
    const bool throws = fault_ == "throw" || fault_ == "two-kinds" || fault_ == "two-ends" ||
                        (fault_ == "on-threads" && has_threads()) ||
                        (fault_ == "after-cumsum" && has_summed_) ||
                        (fault_ == "not-at-first" && !is_first_program_) ||
                        (fault_ == "two-causes" && (x.dtype == DType::s8 || x.parent != nullptr));
    if (throws) throw std::runtime_error("flip refuses");
  }

  std::unique_ptr<Subject> core_;
  std::string fault_;
  bool has_summed_ = false;
  bool is_first_program_ = true;
};

}  // namespace

std::vector<SubjectType> misbehaving_subjects() {
  const auto platform = builtin_subjects()[0].platform;
  const auto create = [](const std::string& fault) { return std::make_unique<Misbehaving>(fault); };
  const auto always = [&](const std::string& name) {
    return SubjectType{name,
                       name + " on every program",
                       {},
                       {},
                       [=](const std::string& /*fault*/) { return create(name); },
                       platform};
  };
  const std::vector<InjectableFault> faults{
      {"crash", "test", "a segmentation fault"},
      {"abort", "test", "an abort"},
      {"hang", "test", "it never returns"},
      {"spin", "test", "it computes for ever"},
      {"hangs-later", "test", "it never returns, except in the first program of a process"},
      {"stops", "test", "its process is stopped, until something continues it"},
      {"bad-alloc", "test", "it gets no memory"},
      {"hoards", "test", "it maps up to 4 GB, and crashes if that fails"},
      {"no-thread", "test", "it ends as OpenMP does when it gets no thread"},
      {"killed", "test", "its process is killed"},
      {"copies-past", "test", "it copies a byte past the end of two buffers, and changes it for s8"},
      {"two-ends", "test", "it touches the guard page at the end, and throws if that is at the start"},
      {"on-threads", "test", "it throws on more than one thread"},
      {"undocumented", "test", "it crashes on a view, and on s8, which its docs do not list"},
      {"exit", "test", "the process exits with status 7"},
      {"overrun", "test", "it writes on both sides of a buffer"},
      {"throw", "test", "it throws"},
      {"two-kinds", "test", "it crashes on f32, and throws on other types"},
      {"two-causes", "test", "it throws on s8, and on a view"},
      {"after-cumsum", "test", "it throws once a cumsum has run, in any program"},
      {"not-at-first", "test", "it throws, except in the first program of a process"}};
  return {
      {"flawed", "the core, with faults in a flip of three elements or more", {}, faults, create, platform},
      always("crashes"),
      always("hangs")};
}

}  // namespace layoutfuzz::test
