#include "harness/executor/sparse.hpp"

#include <algorithm>
#include <cstring>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace layoutfuzz::executor {
namespace {

// 2^31 elements of four bytes.
constexpr std::size_t guard_before = std::size_t{1} << 33;

// Whole pages of any size.
constexpr std::size_t guard_behind = 1 << 17;

// The buffer's own gap goes with a row, so that the oracle sees what strays into it.
std::size_t bytes_of_row(const Rows& rows, std::size_t row) {
  return row + 1 < rows.count ? rows.pitch : rows.length;
}

void allow(std::byte* first, std::size_t bytes, int protection) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t before = reinterpret_cast<std::uintptr_t>(first) % page;
  if (mprotect(first - before, before + bytes, protection) != 0) throw std::bad_alloc();
}

std::shared_ptr<std::byte> spread(const std::byte* near, const Rows& rows) {
  const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(near) % 64,
                    extent = (rows.count - 1) * rows.far_pitch + rows.length,
                    mapped = guard_before + extent + guard_behind;
  void* area = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (area == MAP_FAILED) throw std::bad_alloc();
  std::shared_ptr<std::byte> far(static_cast<std::byte*>(area) + guard_before + misalignment,
                                 [=](std::byte* /*first*/) { munmap(area, mapped); });
  allow(far.get(), extent, PROT_READ);
  for (std::size_t row = 0; row < rows.count; ++row) {
    std::byte* to = far.get() + row * rows.far_pitch;
    allow(to, bytes_of_row(rows, row), PROT_READ | PROT_WRITE);
    std::memcpy(to, near + row * rows.pitch, bytes_of_row(rows, row));
  }
  return far;
}

}  // namespace

SparseOperands::SparseOperands(std::span<const std::span<std::byte>> buffers,
                               std::span<const Handle> handles) {
  data.reserve(handles.size());
  for (const Handle& handle : handles) {
    std::byte* near = buffers[handle.buffer].data() + handle.offset;
    if (handle.rows.count == 0) {
      data.push_back(near);
    } else if (const auto first = std::ranges::find(handles, handle); &*first != &handle) {
      data.push_back(data[first - handles.begin()]);
    } else {
      copies_.push_back({near, spread(near, handle.rows), handle.rows});
      data.push_back(copies_.back().far.get());
    }
  }
}

SparseOperands::~SparseOperands() {
  for (const auto& [near, far, rows] : copies_) {
    for (std::size_t row = 0; row < rows.count; ++row)
      std::memcpy(near + row * rows.pitch, far.get() + row * rows.far_pitch, bytes_of_row(rows, row));
  }
}

const char* lack_for_gaps(const Problem& problem, const std::optional<Desc>& unpacked,
                          std::size_t temporary_bytes) {
  const auto is_sparse = [](const Desc& x) {
    return x.layout && x.layout->tag.empty() && x.layout->span() > (1 << 24) + 64 * core::count(x.dims);
  };
  if (std::ranges::none_of(problem.inputs, is_sparse, &core::onednn::Operand::desc) &&
      std::ranges::none_of(problem.outputs, is_sparse, &core::onednn::Operand::desc) &&
      !(unpacked && is_sparse(*unpacked)))
    return nullptr;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    return "huge gaps need an address space without a limit";
  return temporary_bytes > 1 << 28 ? "oneDNN wants temporary memory as large as the operands' gaps" : nullptr;
}

}  // namespace layoutfuzz::executor
