// The library under test: strided float tensors, whose views share their parent's buffer.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

struct Tensor {
  using Dims = std::vector<std::int64_t>;

  std::shared_ptr<std::vector<float>> buffer;
  Dims shape, strides;
  std::int64_t offset = 0;

  // `order` names the axes from the outermost to the innermost.
  Tensor(const Dims& dims, const Dims& order) : shape(dims), strides(dims.size()) {
    std::int64_t size = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); size *= shape[*axis++]) strides[*axis] = size;
    buffer = std::make_shared<std::vector<float>>(size);
  }

  // The element at a row-major position.
  float& operator[](std::int64_t position) const {
    std::int64_t at = offset;
    for (auto axis = shape.size(); axis-- > 0; position /= shape[axis])
      at += position % shape[axis] * strides[axis];
    return (*buffer)[at];
  }

  Tensor slice(std::int64_t axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
    Tensor view = *this;
    view.offset += begin * strides[axis];
    view.shape[axis] = (end - begin + step - 1) / step;
    view.strides[axis] *= step;
    return view;
  }

  Tensor permute(const Dims& order) const {
    Tensor view = *this;
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
      view.shape[axis] = shape[order[axis]];
      view.strides[axis] = strides[order[axis]];
    }
    return view;
  }
};
