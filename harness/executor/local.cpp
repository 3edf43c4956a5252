#include <algorithm>
#include <utility>

#include <layoutfuzz/harness/guards.hpp>

#include "core/onednn/architecture.hpp"
#include "core/onednn/partitions.hpp"
#include "core/onednn/primitive.hpp"
#include "core/onednn/runtime.hpp"
#include "core/onednn/threadpool.hpp"
#include "harness/executor/sparse.hpp"

namespace layoutfuzz::executor {
namespace {

namespace dnn = core::onednn;

// The library's own scratchpad lies on the heap, where an overrun would break some later program. So such a
// primitive has a twin with a guarded one, which runs first.
std::shared_ptr<dnn::Primitive> guarded_twin(Problem problem, const std::string& kernel) {
  problem.recipe.set_mode("scratchpad", "user");
  std::shared_ptr<dnn::Primitive> twin = dnn::Primitive::create(problem).primitive;
  return twin && twin->kernel() == kernel ? twin : nullptr;
}

using Buffers = std::span<const std::span<std::byte>>;
using Snapshot = std::vector<std::string>;  // whose comparison, unlike that of bytes, is a `memcmp`

Snapshot snapshot_of(Buffers buffers) {
  Snapshot all;
  for (const std::span<std::byte> buffer : buffers)
    all.emplace_back(reinterpret_cast<const char*>(buffer.data()), buffer.size());
  return all;
}

void restore(Buffers buffers, const Snapshot& snapshot) {
  for (std::size_t i = 0; i < buffers.size(); ++i)
    std::ranges::copy(std::as_bytes(std::span(snapshot[i])), buffers[i].begin());
}

// Only one result reaches the oracle, and either call may be the wrong one. So where the two differ, a third
// tells which is the odd one out, and that is left in the buffers.
void run_after_twin(dnn::Primitive& primitive, dnn::Primitive& twin, Buffers buffers,
                    std::span<void* const> data) {
  const Snapshot before = snapshot_of(buffers);
  const auto result_of = [&](dnn::Primitive& one) {
    restore(buffers, before);
    one.execute(data);
    return snapshot_of(buffers);
  };
  const Snapshot first = result_of(twin);
  if (has_overrun()) return;
  const Snapshot own = result_of(primitive);
  if (own != first) restore(buffers, result_of(twin) == own ? first : own);
}

// Beyond so many bytes there is no room for those copies.
constexpr std::size_t most_compared_bytes = std::size_t{1} << 28;

// The twin only shows an overrun. `written` are the buffers of the outputs.
void run_after_huge_twin(dnn::Primitive& primitive, dnn::Primitive& twin, Buffers written,
                         std::span<void* const> data) {
  const Snapshot before = snapshot_of(written);
  twin.execute(data);
  if (has_overrun()) return;
  restore(written, before);
  primitive.execute(data);
}

class Local final : public Executor {
 public:
  explicit Local(std::shared_ptr<void> companion) : companion_(std::move(companion)) {}

  const Library& library() override {
    static const Library linked{dnn::release_name(),
                                std::string(dnn::architecture()),
                                dnn::effective_isa(),
                                dnn::isa_caps(),
                                dnn::listed_tags(),
                                dnn::is_capped(),
                                DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL};
    return linked;
  }

  std::optional<Place> place(const Desc& desc) override { return dnn::place_of(desc); }

  Prepared prepare(const Problem& problem, const std::optional<Desc>& unpacked) override {
    // A search asks for a kernel first, and then runs it.
    if (has_run_ || !primitive_ || unpacked != unpacked_ || primitive_->problem() != problem) {
      release();
      if (problem.recipe.kind->is_pattern) return prepare_pattern(problem);
      auto [primitive, refusal] = dnn::Primitive::create(problem);
      dnn::Primitive::Created packer;
      if (primitive && unpacked) packer = dnn::Primitive::packer(*unpacked, primitive->input(1));
      if (!primitive || !packer.refusal.empty()) return {primitive ? packer.refusal : refusal};
      if (const char* lack = lack_for_gaps(problem, unpacked, primitive->temporary_bytes())) return {lack};
      primitive_ = std::move(primitive);
      packer_ = std::move(packer.primitive);
      unpacked_ = unpacked;
      if (problem.recipe.mode("scratchpad") == "library") twin_ = guarded_twin(problem, primitive_->kernel());
    }
    Prepared prepared{"", primitive_->kernel()};
    for (std::size_t i = 0; i < problem.outputs.size(); ++i)
      prepared.outputs.push_back(primitive_->output(i));
    return prepared;
  }

  void run(std::span<const std::span<std::byte>> buffers, std::span<const Handle> handles) override {
    SparseOperands operands(buffers, handles);
    std::vector<void*>& data = operands.data;
    has_run_ = true;
    if (partitions_) return partitions_->execute(data);
    const core::Buffer packed = packer_ ? packer_->pack(data[1]) : nullptr;
    if (packed) data[1] = packed.get();
    if (!twin_) return primitive_->execute(data);
    std::size_t bytes = 0;
    for (const std::span<std::byte> buffer : buffers) bytes += buffer.size();
    if (bytes <= most_compared_bytes) return run_after_twin(*primitive_, *twin_, buffers, data);
    std::vector<std::span<std::byte>> written;
    for (std::size_t i = 0; i < handles.size(); ++i) {
      if (primitive_->problem().writes(i)) written.push_back(buffers[handles[i].buffer]);
    }
    run_after_huge_twin(*primitive_, *twin_, written, data);
  }

  void forget() override {
    release();
    dnn::flush_partitions();
    dnn::flush_kernels();
  }

 private:
  void release() {
    primitive_ = twin_ = packer_ = nullptr;
    partitions_ = nullptr;
    has_run_ = false;
  }

  Prepared prepare_pattern(const Problem& problem) {
    if (problem.recipe.passed_over() > 0) return {"the Graph API gives no choice of an implementation"};
    auto [partitions, refusal] = dnn::Partitions::create(problem);
    partitions_ = std::move(partitions);
    if (!partitions_) return {refusal};
    Prepared prepared{"", partitions_->kernel()};
    for (const dnn::Operand& output : problem.outputs) prepared.outputs.push_back(output.desc);
    return prepared;
  }

  std::shared_ptr<void> companion_;
  std::shared_ptr<dnn::Primitive> primitive_;
  std::shared_ptr<dnn::Primitive> twin_;
  std::shared_ptr<dnn::Primitive> packer_;
  std::optional<Desc> unpacked_;
  std::shared_ptr<dnn::Partitions> partitions_;
  bool has_run_ = false;  // then the same problem is made anew, so that oneDNN's own cache is tested
};

}  // namespace

std::unique_ptr<Executor> local(std::shared_ptr<void> companion) {
  return std::make_unique<Local>(std::move(companion));
}

}  // namespace layoutfuzz::executor
