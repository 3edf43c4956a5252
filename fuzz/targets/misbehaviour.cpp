#include "fuzz/targets/misbehaviour.hpp"

#include <csignal>
#include <stdexcept>

#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/probe.hpp>

#include "harness/subjects/builtin.hpp"

namespace layoutfuzz::test {
namespace {

[[noreturn]] void hang() {
  for (;;) pause();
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
    if (fault_ == "exit") _exit(7);
    if (fault_ == "overrun") {
      const std::shared_ptr<std::byte> buffer = guarded_buffer(16);
      volatile std::byte* const bytes = buffer.get();
      bytes[-1] = std::byte{};
      bytes[16] = std::byte{};
    }
    if (fault_ == "two-kinds" && x.dtype == DType::f32) std::raise(SIGSEGV);
    const bool throws = fault_ == "throw" || fault_ == "two-kinds" ||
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
