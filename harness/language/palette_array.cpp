#include "harness/language/palette_array.hpp"

namespace layoutfuzz {

std::vector<double> PaletteArray::values(const reference::View& view) const {
  std::vector<double> all(count(view.shape));
  double* next = all.data();
  view.for_each([&](Index position) { *next++ = (*this)[position]; });
  return all;
}

std::size_t middle_axis(const Shape& dims) {
  const Index all = count(dims);
  std::size_t axis = 0;
  for (Index rows = 1; axis < dims.size() && all > 0; ++axis) {
    const Index more = rows * dims[axis];
    if (more + all / more > rows + all / rows || (more > rows && more == all)) break;
    rows = more;
  }
  return axis;
}

}  // namespace layoutfuzz
