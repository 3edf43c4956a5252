#include "harness/subjects/onednn/mirror.hpp"

#include <algorithm>
#include <cstring>

#include <layoutfuzz/harness/probe.hpp>

#include "harness/oracle/both_ends.hpp"

namespace layoutfuzz::subjects {
namespace {

// While it lives, new buffers start at a guard page, and a death is put down to that.
struct GuardAtStart {
  GuardAtStart() { turn(Guard::start); }
  GuardAtStart(const GuardAtStart&) = delete;
  ~GuardAtStart() { turn(Guard::end); }

  static void turn(Guard guard) {
    set_guard(guard);
    probe().progress->guard_at_start = guard == Guard::start;
  }
};

class Mirror final : public executor::Executor {
 public:
  using Buffers = std::span<const std::span<std::byte>>;

  explicit Mirror(std::unique_ptr<Executor> executor) : executor_(std::move(executor)) {}

  const executor::Library& library() override { return executor_->library(); }
  std::optional<executor::Place> place(const executor::Desc& desc) override { return executor_->place(desc); }
  void forget() override { executor_->forget(); }

  executor::Prepared prepare(const executor::Problem& problem,
                             const std::optional<executor::Desc>& unpacked) override {
    return executor_->prepare(problem, unpacked);
  }

  void run(Buffers buffers, std::span<const executor::Handle> handles) override {
    if (!mirroring.is_wanted || mirroring.differs) return executor_->run(buffers, handles);
    std::vector<std::shared_ptr<std::byte>> owners;
    std::vector<std::span<std::byte>> copies;
    for (const GuardAtStart turned; const std::span<std::byte> buffer : buffers) {
      copies.emplace_back(owners.emplace_back(guarded_buffer(buffer.size())).get(), buffer.size());
      std::ranges::copy(buffer, copies.back().begin());
    }
    executor_->run(buffers, handles);
    mirroring.was_done = true;
    const auto are_same = [](std::span<std::byte> a, std::span<std::byte> b) {
      return a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0;
    };
    mirroring.differs = !runs_again(copies, handles) || !std::ranges::equal(buffers, copies, are_same);
  }

 private:
  // Whatever goes wrong here will do so again in the program's second run, which reports it.
  bool runs_again(Buffers copies, std::span<const executor::Handle> handles) try {
    const GuardAtStart turned;
    probe().progress->deadline += static_cast<std::int64_t>(std::min(mirroring.seconds, 1e9) * 1e9);
    executor_->run(copies, handles);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }

  std::unique_ptr<Executor> executor_;
};

}  // namespace

std::unique_ptr<executor::Executor> with_mirror(std::unique_ptr<executor::Executor> executor) {
  return std::make_unique<Mirror>(std::move(executor));
}

}  // namespace layoutfuzz::subjects
