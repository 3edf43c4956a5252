#include "fuzz/generate/rearrange.hpp"

#include <numeric>

namespace layoutfuzz {
namespace {

constexpr Index longest_square_factor = 64;

// An array, and the axis that it is rearranged along.
class Rearranger {
 public:
  using Array = const ArrayInfo&;

  Rearranger(History& history, Random& random, Array x) : history_(history), random_(random), x_(x) {
    Shape axes;
    for (Index axis = 0; axis < std::ssize(x.shape()); ++axis) {
      if (x.shape()[axis] > 1) axes.push_back(axis);
    }
    if (axes.empty() || count(x.shape()) == 0) throw NotOffered{"nothing to rearrange"};
    axis_ = random.pick(axes);
    length_ = x.shape()[axis_];
    cut_ = std::min(random.pick<Index>({1, 1, 1, 2, length_ / 2}), length_ - 1);
  }

  Array flipped() { return along("flip", {x_.name}); }
  Array accumulated() { return along(random_.pick({"cumsum", "cumsum", "softmax"}), {x_.name}); }
  Array gathered() { return along("gather", {x_.name, indices(length_).name}); }
  Array scattered() { return add(scattering(x_)); }
  Array copied() { return add(make_step("copy", {x_.name})); }
  Array scaled() { return add(make_step("linear", {x_.name}).set("alpha", random_.pick({-1, 2, 3}))); }

  Array transposed() {
    const Shape& shape = x_.shape();
    Index other = (axis_ + random_.between(1, std::max<Index>(std::ssize(shape) - 1, 1))) % std::ssize(shape);
    for (Index axis = 0; axis < std::ssize(shape); ++axis) {
      if (axis != axis_ && shape[axis] == length_) other = axis;
    }
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis_], order[other]);
    Array turned = add(make_step("permute", {x_.name}).set("order", order));
    return turned.shape() == shape ? turned : add(make_step("copy", {turned.name}).set("shape", shape));
  }

  // Cut and joined, in either order.
  Array rejoined() {
    std::vector parts{slice(x_, 0, cut_).name, slice(x_, cut_, length_).name};
    if (random_.percent(35)) parts[0] = add(make_step("abs", {parts[0]})).name;
    if (random_.percent(70)) std::swap(parts[0], parts[1]);
    return along("concat", parts);
  }

  // Padded and cropped, in either order.
  Array shifted() {
    const bool crops_first = random_.percent(50);
    const Index begin = random_.pick({Index{0}, cut_});
    Shape before(x_.shape().size(), 0), after = before;
    (random_.percent(50) ? before : after)[axis_] = cut_;
    Array source = crops_first ? slice(x_, begin, begin + length_ - cut_) : x_;
    Array padded = add(make_step("pad", {source.name})
                           .set("before", before)
                           .set("after", after)
                           .set("value", random_.pick({0, 0, 5})));
    return crops_first ? padded : slice(padded, begin, begin + length_);
  }

  // One row, or a reduction, meets all rows.
  Array spread() {
    const Index row = random_.below(length_);
    Array one = random_.percent(50) ? slice(x_, row, row + 1)
                                    : add(make_step("reduce", {x_.name})
                                              .set("axes", Shape{axis_})
                                              .set_word("mode", random_.pick({"sum", "max", "min"})));
    return add(random_.percent(30) ? make_step("expand", {one.name}).set("shape", x_.shape())
                                   : make_step(random_.pick({"sub", "add", "mul"}), {x_.name, one.name}));
  }

  Array masked() {
    Array other = random_.percent(50) ? uniform() : flipped();
    Array mask = add(make_step(random_.pick({"gt", "le", "eq"}), {x_.name, other.name}));
    return add(make_step("select", {other.name, x_.name, mask.name}));
  }

  Array with_constant() {
    std::vector operands{x_.name, uniform().name};
    if (random_.percent(50)) std::swap(operands[0], operands[1]);
    return add(make_step(random_.pick({"add", "sub", "mul", "max"}), operands));
  }

  Array converted_and_back() {
    Array other = add(
        make_step("copy", {x_.name}).set_word("dtype", random_.pick({"f32", "f64", "bf16", "f16", "s32"})));
    return add(make_step("copy", {other.name}).set_word("dtype", name_of(x_.dtype)));
  }

  Array multiplied() {
    const Index columns = x_.shape().back();
    if (x_.shape().size() < 2 || columns > longest_square_factor) return flipped();
    return add(make_step("matmul", {x_.name, history_.make({{columns, columns}, x_.dtype}).name}));
  }

  std::pair<const ArrayInfo*, const ArrayInfo*> two_parts() {
    std::pair<const ArrayInfo*, const ArrayInfo*> parts;
    const auto row = [&](Index index) { return &add(with_axis("at", {x_.name}).set("index", Shape{index})); };
    const Index even = length_ / 2 * 2;
    switch (random_.weighted({70, 15, 15})) {
      case 0:
        parts = {&slice(x_, 0, length_ - cut_), &slice(x_, cut_, length_)};
        break;
      case 1:
        parts = {row(0), row(cut_)};
        break;
      default:
        parts = {&slice(x_, 0, even, 2), &slice(x_, 1, even, 2)};
    }
    if (random_.percent(50)) std::swap(parts.first, parts.second);
    return parts;
  }

  Step scattering(Array updates) {
    const Index length = random_.pick({cut_, length_ - cut_, length_});
    return with_axis("scatter", {x_.name, indices(length).name,
                                 (length < length_ ? slice(updates, 0, length) : updates).name})
        .set_word("mode", random_.pick({"write", "add"}));
  }

 private:
  Array add(Step step) { return *history_.append(std::move(step)); }
  Step with_axis(const char* op, std::vector<std::string> inputs) const {
    return make_step(op, std::move(inputs)).set("axis", Shape{axis_});
  }
  Array along(const char* op, std::vector<std::string> inputs) {
    return add(with_axis(op, std::move(inputs)));
  }
  Array uniform() { return add(make_step("fill", {x_.name}).set("value", random_.pick({0, 1, 2}))); }

  Array slice(Array of, Index begin, Index end, Index step = 1) {
    return add(with_axis("slice", {of.name})
                   .set("begin", Shape{begin})
                   .set("end", Shape{end})
                   .set("step", Shape{step}));
  }

  Array indices(Index length) {
    Shape shape(x_.shape().size(), 1);
    shape[axis_] = length;
    return history_.make({.shape = shape,
                          .dtype = DType::s32,
                          .domain = Domain{0, length_ - 1},
                          .whole = true,
                          .fills_domain = true});
  }

  History& history_;
  Random& random_;
  Array x_;
  Index axis_ = 0;
  Index length_ = 0;
  Index cut_ = 0;  // inside the axis, mostly near its start
};

}  // namespace

const ArrayInfo& rearranged(History& history, Random& random, const ArrayInfo& x) {
  using R = Rearranger;
  R rearranger(history, random, x);
  const auto way = random.pick({&R::flipped, &R::flipped, &R::transposed, &R::transposed, &R::rejoined,
                                &R::rejoined, &R::shifted, &R::spread, &R::spread, &R::gathered,
                                &R::scattered, &R::accumulated, &R::multiplied, &R::masked, &R::with_constant,
                                &R::converted_and_back, &R::copied, &R::scaled});
  return (rearranger.*way)();
}

std::pair<const ArrayInfo*, const ArrayInfo*> two_parts(History& history, Random& random,
                                                        const ArrayInfo& x) {
  return Rearranger(history, random, x).two_parts();
}

Step scattering(History& history, Random& random, const ArrayInfo& x, const ArrayInfo& updates) {
  return Rearranger(history, random, x).scattering(updates);
}

}  // namespace layoutfuzz
