// The part of the builder that draws sizes and shapes.
#include <algorithm>
#include <numeric>

#include "fuzz/generate/builder.hpp"
#include "fuzz/generate/keys.hpp"

namespace layoutfuzz {
namespace {

constexpr Index budget_for_each_scale = 2500;

}  // namespace

Index Builder::channels() {
  const Profile::Shapes& chances = profile_.shapes;
  if (is_tiny_) return sizes_.pick({1, 1, 1, 2, 2, 3, 4});
  if (scale_ > 1 && sizes_.percent(chances.large_channels))
    return sizes_.percent(chances.any_large_channels) ? sizes_.between(48, 320)
                                                      : sizes_.pick({64, 96, 128, 192, 256, 512});
  if (sizes_.percent(chances.long_tail))
    return sizes_.percent(50) ? long_tail(sizes_, 66, 520) : sizes_.pick({128, 192, 256, 384, 512});
  if (sizes_.percent(chances.any_channels)) return sizes_.between(1, 70);
  return sizes_.pick(
      {1, 1, 2, 3, 3, 4, 4, 5, 7, 8, 8, 8, 9, 12, 15, 16, 16, 16, 17, 24, 31, 32, 32, 33, 48, 64, 65});
}

double Builder::factor() {
  if (!problem_.percent(profile_.shapes.long_tail))
    return problem_.pick({-2.0, -1.0, 0.0, 0.25, 0.5, 2.0, 3.0, 0.1});
  const auto size = static_cast<double>(long_tail(problem_, 4, 128));
  return problem_.pick({size, -size, size / 1024});
}

Index Builder::extent() {
  if (is_tiny_) return sizes_.pick({1, 1, 1, 2, 2, 3});
  if (scale_ > 1 && sizes_.percent(profile_.shapes.large_extent)) return sizes_.between(7, 64);
  if (sizes_.percent(profile_.shapes.middling_extent)) return sizes_.between(6, 30);
  return sizes_.pick({1, 1, 1, 2, 2, 2, 3, 3, 4, 5});
}

Index Builder::long_extent() {
  if (sizes_.percent(profile_.shapes.any_long_extent)) return sizes_.between(70, 2200);
  const Index round = sizes_.pick({128, 256, 512, 1024, 1024, 2048, 4096});
  return round + sizes_.pick({-1, 0, 1, 1, 8});
}

Shape Builder::shape(Index least_rank, Index most_rank) {
  const Profile::Shapes& chances = profile_.shapes;
  const bool is_image = least_rank > 2;
  least_rank = std::max(least_rank, static_cast<Index>(offer_.least_rank));
  most_rank = std::min(most_rank, static_cast<Index>(std::min(offer_.most_rank, max_rank)));
  if (least_rank > most_rank) throw NotOffered{"not offered: a rank that " + step_.op->name + " takes"};
  if (chance_.percent(chances.of_live_array) && scale_ == 1) {
    std::vector<const ArrayInfo*> arrays = history_.usable();
    std::erase_if(arrays, [&](const ArrayInfo* x) {
      const Index size = count(x->shape());
      return std::ssize(x->shape()) < least_rank || std::ssize(x->shape()) > most_rank ||
             (size == 0 && (is_image || !chances.of_empty_array)) ||
             bulk(x->shape()) > chances.most_live_elements;
    });
    if (!arrays.empty()) {
      lead_ = chance_.percent(chances.of_latest_array) ? arrays.back() : chance_.pick(arrays);
      return lead_->shape();
    }
  }
  auto ranks = chances.ranks;
  std::fill(ranks.begin(), ranks.begin() + least_rank, 0);
  std::fill(ranks.begin() + most_rank + 1, ranks.end(), 0);
  Shape dims(sizes_.weighted(ranks));
  if (dims.empty()) return dims;
  for (Index& dim : dims) dim = extent();
  const auto any_axis = [&] { return sizes_.below(std::ssize(dims)); };
  Index kept = dims.size() == 1 || sizes_.percent(chances.channels_on_any_axis) ? any_axis() : 1;
  dims[kept] = channels();
  Index budget = sizes_.pick(chances.budgets);
  if (dims.size() > 2 && happens(sizes_, chances.picture * (is_image ? 2 : 1))) {
    for (Index& dim : dims) dim = sizes_.between(4, dims.size() > 4 ? 8 : 16);
    dims[0] = sizes_.pick({1, 1, 2, 3});
    dims[kept = 1] = sizes_.pick({1, 2, 3, 4, 8, 16, 17});
    budget = chances.long_budget;
  } else if (sizes_.percent(chances.long_dim)) {
    dims[kept = any_axis()] = long_extent();
    budget = chances.long_budget;
  }
  if (scale_ > 1) budget = std::max(budget, budget_for_each_scale * scale_);
  // Twelve large dims have more elements than an `Index` can count.
  const auto elements = [&] {
    return std::accumulate(dims.begin(), dims.end(), 1.0,
                           [](double all, Index dim) { return all * static_cast<double>(dim); });
  };
  while (elements() > static_cast<double>(std::max(budget, dims[kept]))) {
    if (const Index axis = any_axis(); axis != kept) dims[axis] = (dims[axis] + 1) / 2;
  }
  if (dims.size() > 1 && happens(sizes_, chances.square))
    dims.end()[-1] = dims.end()[-2] = std::lround(std::sqrt(dims.end()[-1] * dims.end()[-2]));
  // Only the batch and the channels of an image may be empty.
  if (sizes_.percent(chances.empty_dim) && offer_.empty_arrays)
    dims[is_image ? sizes_.below(2) : any_axis()] = 0;
  return dims;
}

Shape Builder::broadcast_from(const Shape& shape) {
  if (!offer_.broadcasting) return shape;
  const Profile::Shapes& chances = profile_.shapes;
  Shape from = shape;
  const std::size_t pattern = problem_.weighted(chances.broadcasts);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const std::array stays{true, false, axis == 1, axis + 1 == from.size(),
                           problem_.percent(chances.broadcast_keeps_axis)};
    if (!stays[pattern]) from[axis] = 1;
  }
  while (from.size() > offer_.least_rank && from[0] == 1 && problem_.percent(chances.broadcast_drops_rank))
    from.erase(from.begin());
  return from;
}

}  // namespace layoutfuzz
