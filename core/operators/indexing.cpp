#include "core/operators/support.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core {
namespace {

// Checks the indices, and gives the shape of the elements that they name.
Shape shape_named_by(std::string_view name, const Array& x, const Array& index, Index axis) {
  check_axis(name, x.shape(), axis);
  if (!is_integer(index.dtype()))
    throw Error(name, "indices are integers, and not " + std::string(name_of(index.dtype())));
  check_rank(name, index.shape(), x.rank(), x.rank());
  Shape shape = x.shape();
  shape[axis] = index.shape()[axis];
  check_equal(name, "the broadcast with the indices", broadcast(name, shape, index.shape()), shape);
  if (x.shape()[axis] == 0 && count(shape) > 0)
    throw Error(name, "axis " + std::to_string(axis) + " of " + to_string(x.shape()) + " is empty");
  return shape;
}

// Calls `visit(i, position)` for each element `i` of `named`, with the position in `x` that its index names.
template <class Visit>
void for_each_named(const Shape& x, const PlainInput& index, Index axis, const Shape& named, Visit visit) {
  const Index length = x[axis], inner = count_from(x, axis + 1), slab = inner * named[axis];
  if (count(named) == 0) return;
  Walk walk = Walk::broadcasting(index.shape, named);
  for (Index i = 0, size = count(named); i < size; ++i) {
    const Index rest = static_cast<Index>(index[walk.next()]) % length;
    visit(i, (i / slab * length + (rest < 0 ? rest + length : rest)) * inner + i % inner);
  }
}

// Each update gets the gradient of its place, unless a later one was put there.
Operation last_update_grad(const Array& dy, const Array& index, const Shape& shape, Index axis) {
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    std::vector<Index> last(count(in[0].shape));
    for_each_named(in[0].shape, in[1], axis, out.shape, [&](Index i, Index position) { last[position] = i; });
    for_each_named(in[0].shape, in[1], axis, out.shape,
                   [&](Index i, Index position) { out.put(i, last[position] == i ? in[0][position] : 0); });
  };
  return Operation({"scatter_grad", {{dy}, {index}}, shape, kernel});
}

void derive_scatter(Index axis, Scattering mode, Backward& b) {
  const Array &index = b.in(1), &updates = b.in(2);
  if (mode == Scattering::add) {
    b.give(0, copy(b.dy()));
    return b.give(2, gather(b.dy(), index, axis));
  }
  b.give(0, scatter(b.dy(), index, b.number(0).expand(updates.shape()), axis));
  b.give(2, last_update_grad(b.dy(), index, updates.shape(), axis));
}

}  // namespace

Operation gather(const Array& x, const Array& index, Index axis) {
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_named(in[0].shape, in[1], axis, out.shape,
                   [&](Index i, Index position) { out.put(i, in[0][position]); });
  };
  return differentiable(
      {"gather", {{x}, {index}}, shape_named_by("gather", x, index, axis), kernel}, [=](Backward& b) {
        b.give(0, scatter(b.number(0).expand(b.in(0).shape()), b.in(1), b.dy(), axis, Scattering::add));
      });
}

Operation scatter(const Array& x, const Array& index, const Array& updates, Index axis, Scattering mode) {
  check_equal("scatter", "the updates", updates.shape(), shape_named_by("scatter", x, index, axis));
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& y) {
      for (Index i = 0; i < std::ssize(y); ++i) y[i] = in[0][i];
      for_each_named(out.shape, in[1], axis, in[2].shape, [&](Index i, Index position) {
        y[position] = mode == Scattering::add ? y[position] + in[2][i] : in[2][i];
      });
    });
  };
  return Operation({.name = "scatter",
                    .inputs = {{x}, {index}, {updates}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .in_place_input = 0,
                    .derivative = [=](Backward& b) { derive_scatter(axis, mode, b); }});
}

Operation argmax(const Array& x, Index axis) {
  check_axis("argmax", x.shape(), axis);
  if (x.shape()[axis] == 0)
    throw Error("argmax", "axis " + std::to_string(axis) + " of " + to_string(x.shape()) + " is empty");
  Shape shape = x.shape();
  shape[axis] = 1;
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    Index next = 0;
    for_each_line(in[0].shape, axis, [&](Line line) {
      Index best = 0;
      for (Index i = 1; i < line.length; ++i) best = in[0][line[i]] > in[0][line[best]] ? i : best;
      out.put(next++, static_cast<double>(best));
    });
  };
  return Operation({.name = "argmax",
                    .inputs = {{x}},
                    .shape = shape,
                    .kernel = kernel,
                    .derivative = is_flat,
                    .dtype = DType::s32});
}

void add_indexing(Registry& registry) {
  registry["gather"] = [](const Given& g) { return gather(g.in[0], g.in[1], g.axis()); };
  registry["scatter"] = [](const Given& g) {
    return scatter(g.in[0], g.in[1], g.in[2], g.axis(),
                   g.word("mode") == "add" ? Scattering::add : Scattering::write);
  };
  registry["argmax"] = [](const Given& g) { return argmax(g.in[0], g.axis()); };
}

}  // namespace layoutfuzz::core
