#include <algorithm>

#include <layoutfuzz/reference/view.hpp>

namespace layoutfuzz::reference {

Shape coordinates(Index position, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

View View::whole(const Shape& shape) {
  View view{shape, Shape(shape.size()), 0};
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    view.strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return view;
}

View View::slice(Index axis, Index begin, Index end, Index step) const {
  View view = *this;
  view.offset += begin * strides[axis];
  view.shape[axis] = (end - begin + step - 1) / step;
  if (view.shape[axis] > 1) view.strides[axis] *= step;
  return view;
}

View View::at(Index axis, Index index) const {
  View view = slice(axis, index, index + 1, 1);
  view.shape.erase(view.shape.begin() + axis);
  view.strides.erase(view.strides.begin() + axis);
  return view;
}

View View::permute(const Shape& order) const {
  View view{{}, {}, offset};
  for (const Index axis : order) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::reshape(const Shape& new_shape) const {
  View view = whole(new_shape);
  view.offset = offset;
  return view;
}

View View::expand(const Shape& new_shape) const {
  View view{new_shape, Shape(new_shape.size(), 0), offset};
  const std::size_t added = new_shape.size() - shape.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == new_shape[added + axis]) view.strides[added + axis] = strides[axis];
  }
  return view;
}

View View::unfold(Index axis, Index size, Index step) const {
  View view = slice(axis, 0, shape[axis] - size + 1, step);
  view.shape.push_back(size);
  view.strides.push_back(strides[axis]);
  return view;
}

Index View::extent() const {
  Index last = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return count(shape) == 0 ? 0 : last + 1;
}

bool View::may_overlap_itself() const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Index reach = 0;
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (other != axis && strides[other] <= strides[axis]) reach += (shape[other] - 1) * strides[other];
    }
    if (shape[axis] > 1 && strides[axis] <= reach) return count(shape) > 0;
  }
  return false;
}

View View::collapsed() const {
  View rows{{}, {}, offset};
  for (Shape* dims : {&rows.shape, &rows.strides}) {
    dims->reserve(std::max<std::size_t>(shape.size(), 1));
    dims->push_back(1);
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (rows.shape.back() == 1 || rows.strides.back() == shape[axis] * strides[axis]) {
      rows.shape.back() *= shape[axis];
      rows.strides.back() = strides[axis];
    } else {
      rows.shape.push_back(shape[axis]);
      rows.strides.push_back(strides[axis]);
    }
  }
  return rows;
}

bool View::contiguous() const {
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != stride) return count(shape) == 0;
  }
  return true;
}

bool View::same_elements(const View& other) const {
  if (count(shape) != count(other.shape)) return false;
  const View a = collapsed(), b = other.collapsed();
  return count(shape) == 0 || (offset == other.offset && a.shape == b.shape && a.strides == b.strides);
}

}  // namespace layoutfuzz::reference
