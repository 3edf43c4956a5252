#include <new>
#include <utility>

#include <layoutfuzz/core/allocator.hpp>

namespace layoutfuzz::core {
namespace {

Allocator& current() {
  static Allocator allocator = [](std::size_t bytes, std::size_t alignment) {
    const std::align_val_t aligned{alignment};
    return Buffer(static_cast<std::byte*>(::operator new(bytes, aligned)),
                  [aligned](std::byte* data) { ::operator delete(data, aligned); });
  };
  return allocator;
}

}  // namespace

Allocator set_allocator(Allocator allocator) { return std::exchange(current(), std::move(allocator)); }

Buffer allocate(std::size_t bytes) { return current()(bytes, 64); }

}  // namespace layoutfuzz::core
