#include "harness/subjects/torch/allocator.hpp"

#include <mutex>
#include <unordered_map>

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>

#include <layoutfuzz/harness/guards.hpp>

namespace layoutfuzz::pytorch {
namespace {

class GuardedAllocator final : public c10::Allocator {
 public:
  // Never destroyed, since PyTorch's own statics release memory at exit.
  static GuardedAllocator& only() {
    static GuardedAllocator& allocator = *new GuardedAllocator;
    return allocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, nullptr, release, c10::kCPU};
    const std::lock_guard lock(mutex_);
    std::shared_ptr<std::byte> buffer = guarded_buffer(bytes, c10::gAlignment);
    void* data = buffer.get();
    buffers_[data] = std::move(buffer);
    return {data, data, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* data) {
    const std::lock_guard lock(only().mutex_);
    only().buffers_.erase(data);
  }

  std::mutex mutex_;  // kernels allocate inside parallel regions
  std::unordered_map<void*, std::shared_ptr<std::byte>> buffers_;
};

}  // namespace

void use_guarded_memory() { c10::SetCPUAllocator(&GuardedAllocator::only(), 1); }

}  // namespace layoutfuzz::pytorch
