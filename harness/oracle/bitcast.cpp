#include "harness/oracle/bitcast.hpp"

#include <cmath>

#include <layoutfuzz/harness/raw.hpp>

#include "harness/language/palette_array.hpp"

namespace layoutfuzz {
namespace {

// A computed zero may have either sign, which only a float with a sign takes for the same number.
double recast_unseen(double value, float bound, DType from, DType to) {
  const bool shows_sign = !is_integer(from) && (is_integer(to) || limits_of(to).low > 0);
  return recast(bound > 0 || (value == 0 && shows_sign) ? NAN : value, from, to);
}

}  // namespace

Expected seen_through(const ArrayInfo& array, const Expected& storage) {
  const ArrayInfo& root = array.root();
  Expected seen{std::vector<double>(count(root.shape())), storage.defined, storage.wild};
  array.view.for_each([&](Index position) {
    const double value = storage.palette ? (*storage.palette)[position] : storage.values[position];
    seen.values[position] = storage.bounds.empty()
                                ? recast(value, root.dtype, array.dtype)
                                : recast_unseen(value, storage.bounds[position], root.dtype, array.dtype);
  });
  return seen;
}

Index count_unknown(const ArrayInfo& array, const Expected& storage) {
  Index unknown = 0;
  const DType own = array.root().dtype;
  array.view.for_each([&](Index position) {
    const double value = storage.values[position];
    unknown += std::isnan(value) && reference::is_unknown(recast(value, own, array.dtype)) ? 1 : 0;
  });
  return unknown;
}

double storage_value(const ArrayInfo& array, double value) {
  return recast(value, array.dtype, array.root().dtype);
}

double unseen_storage_value(const ArrayInfo& array, double value, float bound) {
  return recast_unseen(value, bound, array.dtype, array.root().dtype);
}

std::vector<double> elements_in(Raw raw, const ArrayInfo& array) {
  raw.dtype = array.dtype;
  return reference::gather(contents_of(raw).values, array.view).values;
}

}  // namespace layoutfuzz
