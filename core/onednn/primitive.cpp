#include "core/onednn/primitive.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"
#include "core/onednn/status.hpp"

namespace layoutfuzz::core::onednn {
namespace {

void destroy_primitive(dnnl_primitive_t primitive) {
  observed([&] { return dnnl_primitive_destroy(primitive); });
}

}  // namespace

void check(dnnl_status_t status, std::string_view what, std::string_view kernel) {
  if (status == dnnl_success) return;
  // oneDNN also says "out of memory" of some mistakes of its own.
  if (status == dnnl_out_of_memory && errno == ENOMEM) throw std::bad_alloc();
  throw std::runtime_error("oneDNN failed " + std::string(what) + std::string(kernel) + ": " +
                           dnnl_status2str(status));
}

void Primitive::execute(std::span<void* const> data, Purpose purpose) {
  // First, so that a crash of this primitive is not put down to the reorder.
  const Buffer packed = packer_ ? packer_->pack(data[packed_input_]) : nullptr;
  if (observer) observer({kernel_, purpose == Purpose::staging, non_plain_, this, data});
  if (routine_) return routine_(data);
  if (constant_input_) {
    std::vector<float> scales(constant_scales_.size());
    std::memcpy(scales.data(), data[*constant_input_], scales.size() * sizeof(float));
    if (!rescaled_ || rescaled_->constant_scales_ != scales) rescaled_ = with_scales(scales);
    return rescaled_->run(data, nullptr);
  }
  if (packer_) {
    std::vector<void*> own(data.begin(), data.end());
    own[packed_input_] = packed.get();
    return run(own, nullptr);
  }
  Buffer workspace;
  if (forward_) {
    for (const Slot& slot : forward_->slots_) {
      if (slot.argument == DNNL_ARG_WORKSPACE) workspace = allocate(slot.bytes);
    }
    const Buffer result = allocate(bytes_of(forward_->output().md));
    std::vector<void*> own;
    for (const auto& [argument, from] : hint_arguments(problem_)) {
      // A pooling's gradient has no slot for its source, which is first.
      const auto slot = std::ranges::find(slots_, macro_of(from), &Slot::argument);
      own.push_back(argument == Argument::dst ? result.get()
                                              : data[argument == Argument::src ? 0 : slot - slots_.begin()]);
    }
    forward_->run(own, workspace.get());
  }
  run(data, workspace.get());
}

std::size_t Primitive::temporary_bytes() const {
  std::size_t bytes =
      forward_ ? forward_->temporary_bytes() + bytes_of(forward_->output().md) : routine_bytes_;
  for (const Slot& slot : slots_) bytes += slot.bytes;
  return bytes;
}

Buffer Primitive::pack(void* source) {
  const std::size_t bytes = bytes_of(output().md);
  Buffer buffer = allocate(bytes);
  if (!output().layout || output().layout->is_padded()) std::memset(buffer.get(), 0, bytes);
  execute(std::vector<void*>{source, buffer.get()}, Purpose::staging);
  return buffer;
}

void Primitive::run(std::span<void* const> data, void* workspace) {
  // Generating the code waits until now, so that a kernel which the caller turns down can do no harm.
  if (!primitive_) {
    dnnl_primitive_t primitive = nullptr;
    errno = 0;
    check(observed([&] { return dnnl_primitive_create(&primitive, pd_.get()); }), "to create ", kernel_);
    primitive_.reset(primitive, destroy_primitive);
    for (const Slot& slot : slots_) {
      if (slot.argument != 0) arguments_.push_back({slot.argument, slot.memory.get()});
    }
  }
  std::vector<Buffer> temporaries;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    void* handle = &slot.constant;
    if (i < data.size()) {
      handle = data[i];
    } else if (slot.argument == DNNL_ARG_WORKSPACE && workspace != nullptr) {
      handle = workspace;
    } else if (slot.bytes > 0) {
      handle = temporaries.emplace_back(allocate(slot.bytes)).get();
    }
    if (slot.is_on_host) {
      release::set_host_scalar(slot.memory.get(), handle);
    } else if (slot.argument != 0) {
      dnnl_memory_set_data_handle(slot.memory.get(), handle);
    }
  }
  const auto run_and_wait = [&] {
    dnnl_stream_t own = stream();
    const dnnl_status_t status =
        dnnl_primitive_execute(primitive_.get(), own, static_cast<int>(arguments_.size()), arguments_.data());
    return status == dnnl_success ? dnnl_stream_wait(own) : status;
  };
  check(observed(run_and_wait), "to run ", kernel_);
}

}  // namespace layoutfuzz::core::onednn
