// The rows of the operators that make, move and pick elements.
#include <algorithm>

#include <fmt/format.h>

#include "audit/record/writer.hpp"

namespace layoutfuzz::record {
namespace {

// Into the type that the writer computes in.
Array converted(Writer& w, const Argument& source) {
  const Array x = w.operand(source);
  if (w.dtype() == "bool" && source.tensor.dtype != "bool") return w("ne", {x, w.constant(0)});
  return w.dtype() == "uint8" ? w.within(x, 0, 24) : x;
}

Results copy_into(Writer& w) {
  w.compute_as({"self"});
  const Array x = converted(w, w.call()["src"]), out = w["self"];
  return w("copy", {x.shape == out.shape ? x : w("expand", {x}, "shape=" + print(out.shape))});
}

// `value` names the argument that it fills with, unless it always fills with `fixed`.
Row filling(const char* value, double fixed) {
  return [=](Writer& w) {
    if (!w.has("dtype")) w.compute_as({w.has("self") ? "self" : w.has("size") ? value : ""});
    const Shape shape = w.has("size") ? w.integers("size") : w.has("self") ? w["self"].shape : Shape();
    if (w.has(value) && !w.call()[value].is_number())
      return w("copy", {w("expand", {w[value]}, "shape=" + print(shape))});
    const double number = w.number(value, fixed);
    return w.filled(shape, w.dtype() == "bool" ? (number != 0 ? 1 : 0) : number);
  };
}

Results arange(Writer& w) {
  if (!w.has("dtype")) w.compute_as({"start", "end", "step"});
  const double start = w.number("start", 0), step = w.number("step", 1);
  const double length = std::ceil((w.number("end", 0) - start) / step);
  if (!(length >= 0 && length < 0x1p24)) throw Unrunnable{"it is longer than the language counts exactly"};
  // A kernel counts on from an earlier element, which may round otherwise.
  w.require(start == std::round(start) && step == std::round(step), "its steps are not whole");
  w.require_wide();
  return w("add", {w.scaled(w.numbered(static_cast<Index>(length)), step), w.constant(start)});
}

Row triangle(const char* keeps) {
  return [=](Writer& w) {
    const Array x = w["self"];
    const Index rows = x.shape.at(x.rank() - 2), columns = x.shape.back();
    const Array above = w("sub", {w.numbered(columns), w.reshaped(w.numbered(rows), {rows, 1})}, "dtype=s32");
    const Array diagonal =
        w("array", {}, fmt::format("shape=scalar dtype=s32 values={}", w.integer("diagonal")));
    return w("select", {x, w.constant(0), w(keeps, {above, diagonal}, "dtype=u8")});
  };
}

Row joining(bool stacks) {
  return [=](Writer& w) {
    std::vector<Array> parts;
    for (const Argument& part : w.call()["tensors"].parts) {
      // Such a tensor goes with any shape.
      if (stacks || part.tensor.shape != Shape{0}) parts.push_back(w.operand(part));
    }
    const Index axis = w.axis("dim", parts.at(0).rank() + (stacks ? 1 : 0));
    for (Array& part : stacks ? std::span(parts) : std::span<Array>()) {
      Shape shape = part.shape;
      shape.insert(shape.begin() + axis, 1);
      part = w.reshaped(part, shape);
    }
    return w("concat", parts, fmt::format("axis={}", axis));
  };
}

Results flip(Writer& w) {
  Array x = w("copy", {w["self"]});
  for (const Index axis : w.integers("dims"))
    x = w("flip", {x}, fmt::format("axis={}", axis < 0 ? axis + x.rank() : axis));
  return x;
}

Results repeat(Writer& w) {
  const Shape times = w.integers("repeats");
  Shape shape = w["self"].shape, spread, expanded, result;
  shape.insert(shape.begin(), times.size() - std::min(times.size(), shape.size()), 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    spread.insert(spread.end(), {1, shape[axis]});
    expanded.insert(expanded.end(), {times.at(axis), shape[axis]});
    result.push_back(times[axis] * shape[axis]);
  }
  return w("copy", {w("expand", {w.reshaped(w["self"], spread)}, "shape=" + print(expanded))},
           "shape=" + print(result));
}

Row padding(const char* mode) {
  return [=](Writer& w) {
    const Array x = w["self"];
    const Shape pads = w.integers(w.has("pad") ? "pad" : "padding");
    Shape before(x.shape.size(), 0), after = before;
    for (std::size_t i = 0; i + 1 < pads.size(); i += 2) {
      const std::size_t axis = x.shape.size() - 1 - i / 2;
      if (pads[i] < 0 || pads[i + 1] < 0) throw Unrunnable{"the language has no negative padding"};
      std::tie(before.at(axis), after.at(axis)) = std::pair(pads[i], pads[i + 1]);
    }
    return w("pad", {x},
             fmt::format("before={} after={} mode={} value={}", print(before), print(after), mode,
                         w.number("value", 0)));
  };
}

Results roll(Writer& w) {
  const Shape shifts = w.integers("shifts"), axes = w.integers("dims");
  Array x = axes.empty() ? w.reshaped(w["self"], {count(w["self"].shape)}) : w["self"];
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    const Index axis = axes.empty() ? 0 : axes.at(i) + (axes[i] < 0 ? x.rank() : 0),
                length = x.shape.at(axis);
    const Index cut = length == 0 ? 0 : (length - shifts[i] % length) % length;
    const Array last = w.sliced(x, axis, cut, length);
    x = w("concat", {last, w.sliced(x, axis, 0, cut)}, fmt::format("axis={}", axis));
  }
  return w.reshaped(x, w["self"].shape);
}

Results pixel_shuffle(Writer& w) {
  Shape shape = w["self"].shape;
  const Index factor = std::max<Index>(w.integer("upscale_factor"), 1), rank = std::ssize(shape);
  const Index height = shape.at(rank - 2), width = shape.at(rank - 1);
  shape.at(rank - 3) /= factor * factor;
  const Array split =
      w.reshaped(w["self"], {count({shape.begin(), shape.end() - 2}), factor, factor, height, width});
  std::tie(shape[rank - 2], shape[rank - 1]) = std::pair(height * factor, width * factor);
  return w("copy", {w("permute", {split}, "order=0,3,1,4,2")}, "shape=" + print(shape));
}

// Indices into that axis of `x`, with the rank of `x`.
Array indices_along(Writer& w, const Array& index, const Shape& shape, Index axis) {
  Shape dims(shape.size(), 1);
  dims.at(axis) = count(index.shape);
  return w.reshaped(w.within(index, 0, shape[axis] - 1), dims);
}

// The axis gives way to the dims of the index.
Array taken(Writer& w, const Array& x, const Array& index, Index axis) {
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), index.shape.begin(), index.shape.end());
  return w.reshaped(w("gather", {x, indices_along(w, index, x.shape, axis)}, fmt::format("axis={}", axis)),
                    shape);
}

Results indexed(Writer& w) {
  w.compute_as({"self"});
  const std::vector<Argument>& indices = w.call()["indices"].parts;
  const auto is_tensor = [](const Argument& one) { return one.kind == Argument::Kind::tensor; };
  const auto only = std::ranges::find_if(indices, is_tensor);
  if (std::ranges::count_if(indices, is_tensor) != 1 || !only->tensor.dtype.starts_with("int") ||
      only - indices.begin() >= w["self"].rank())
    throw Unrunnable{"the language indexes by one array of integers"};
  return taken(w, w["self"], w.operand(*only), only - indices.begin());
}

Results gather(Writer& w) {
  w.compute_as({"self"});
  Array x = w["self"];
  const Index axis = w.axis("dim", x.rank());
  const Array index = w.within(w["index"], 0, x.shape[axis] - 1);
  for (Index other = 0; other < x.rank(); ++other) {
    if (other != axis && index.shape.at(other) < x.shape[other])
      x = w.sliced(x, other, 0, index.shape[other]);
  }
  return w("gather", {x, index}, fmt::format("axis={}", axis));
}

Row indexed_write(bool adds) {
  return [=](Writer& w) {
    w.compute_as({"self"});
    const Array x = w["self"], index = w["index"];
    const Index axis = w.axis("dim", x.rank());
    const Array places = indices_along(w, index, x.shape, axis);
    if (adds) {
      w.require_wide();
      w.require(w.number("alpha", 1) == 1, "the language's scatter has no factor");
    } else {
      // Of so few numbers, none comes twice until all have come.
      const Index distinct = std::min<Index>(x.shape[axis], 256);
      w.within(index, x.shape[axis] - distinct, x.shape[axis] - 1);
      w.require(w.call()["index"].tensor.span() + w.call()["index"].tensor.offset <= distinct,
                "it takes more distinct indices than the language draws");
    }
    return w("scatter", {x, places, w["source"]},
             fmt::format("axis={} mode={}", axis, adds ? "add" : "write"));
  };
}

Results embedding_backward(Writer& w) {
  w.require(!w.flag("scale_grad_by_freq"), "the language does not count how often an index comes");
  w.require_wide();
  const Array dy = w["grad_output"];
  const Shape table{w.integer("num_weights"), dy.shape.at(dy.rank() - 1)};
  const Array places = indices_along(w, w["indices"], table, 0);
  const Array padding =
      w("array", {}, fmt::format("shape=scalar dtype=s32 values={}", w.integer("padding_idx")));
  const Array rows = w("mul", {w.reshaped(dy, {places.shape[0], table[1]}), w("ne", {places, padding})});
  return w("scatter", {w.filled(table, 0), places, rows}, "mode=add");
}

// The gradient of a view: zeros, but for that view of them.
Results view_backward(Writer& w) {
  const Array zeros = w.filled(w.integers("input_sizes"), 0);
  w.write(w["grad_output"], view_of(w, zeros));
  return zeros;
}

Row resampling(bool is_linear) {
  return [=](Writer& w) {
    const Array x = w["self"];
    const Shape size = w.integers("output_size");
    Shape shape{x.shape.at(0), x.shape.at(1)};
    for (const Index length : size) {
      // Only then do PyTorch's rounded ratio and its place of an element's centre make no difference.
      const Index from = x.shape.at(shape.size());
      w.require(length == from || length == 2 * from || length == 4 * from, "its ratio is not 1, 2 or 4");
      const double scale = w.number(shape.size() == 2 ? "scales_h" : "scales_w", 0);
      w.require(scale == 0 || scale * static_cast<double>(from) == static_cast<double>(length),
                "its scale is not its ratio");
      shape.push_back(length);
    }
    w.require(!w.flag("align_corners"), "the language aligns centres, not corners");
    if (is_linear) w.require_wide();
    return w("resample", {x},
             fmt::format("shape={} mode={}", print(shape), is_linear ? "linear" : "nearest"));
  };
}

}  // namespace

Array view_of(Writer& w, const Array& x) {
  const Index axis = w.axis("dim", x.rank()), length = x.shape[axis];
  const auto place = [&](std::string_view name, Index otherwise) {
    const Index given = w.has(name) ? w.integer(name) : otherwise;
    return std::clamp<Index>(given < 0 ? given + length : given, 0, length);
  };
  if (w.has("index")) return w("at", {x}, fmt::format("axis={} index={}", axis, place("index", 0)));
  return w.sliced(x, axis, place("start", 0), std::max(place("start", 0), place("end", length)),
                  w.integer("step"));
}

void add_movement(Table& table) {
  auto& rows = table.rows;
  rows["clone"] = rows["_to_copy"] = rows["to_mkldnn"] =
      rows["_to_dense"] = [](Writer& w) { return w("copy", {converted(w, w.call()["self"])}); };
  rows["_mkldnn_reshape"] = [](Writer& w) {
    Shape shape = w.integers("shape");
    const Index known = std::max<Index>(-count(shape), 1);
    std::ranges::replace(shape, -1, count(w["self"].shape) / known);
    return w("copy", {w["self"]}, "shape=" + print(shape));
  };
  rows["eye"] = [](Writer& w) {
    const Index rows_given = w.integer("n");
    const Array down = w.reshaped(w.numbered(rows_given), {rows_given, 1});
    return w("eq", {down, w.numbered(w.has("m") ? w.integer("m") : rows_given)});
  };
  rows["copy"] = copy_into;
  rows["zero"] = rows["zeros"] = rows["zeros_like"] = rows["new_zeros"] = filling("", 0);
  rows["ones"] = rows["ones_like"] = rows["new_ones"] = filling("", 1);
  rows["full"] = rows["full_like"] = rows["new_full"] = filling("fill_value", 0);
  rows["fill"] = filling("value", 0);
  rows["scalar_tensor"] = filling("s", 0);
  rows["arange"] = arange;
  rows["triu"] = triangle("ge");
  rows["tril"] = triangle("le");
  rows["cat"] = joining(false);
  rows["stack"] = joining(true);
  rows["flip"] = flip;
  rows["repeat"] = repeat;
  rows["constant_pad_nd"] = padding("constant");
  for (const char* dims : {"1d", "2d", "3d"}) {
    rows[std::string("reflection_pad") + dims] = padding("reflect");
    rows[std::string("replication_pad") + dims] = padding("edge");
  }
  rows["roll"] = roll;
  rows["pixel_shuffle"] = pixel_shuffle;
  rows["scatter_add"] = [](Writer& w) {
    w.compute_as({"self"});
    w.require_wide();
    const Array x = w["self"];
    const Index axis = w.axis("dim", x.rank());
    Shape others = w["index"].shape;
    others.at(axis) = x.shape[axis];
    w.require(others == x.shape, "the language's index spans all other axes");
    return w("scatter", {x, w.within(w["index"], 0, x.shape[axis] - 1), w["src"]},
             fmt::format("axis={} mode=add", axis));
  };
  rows["embedding"] = [](Writer& w) {
    w.compute_as({"weight"});
    return taken(w, w["weight"], w["indices"], 0);
  };
  rows["index_select"] = [](Writer& w) {
    w.compute_as({"self"});
    const Array index = w.within(w["index"], 0, w["self"].shape.at(w.axis("dim", w["self"].rank())) - 1);
    return taken(w, w["self"], w.reshaped(index, {count(index.shape)}), w.axis("dim", w["self"].rank()));
  };
  rows["index"] = indexed;
  rows["gather"] = gather;
  rows["index_copy"] = indexed_write(false);
  rows["index_add"] = indexed_write(true);
  rows["embedding_dense_backward"] = embedding_backward;
  rows["select_backward"] = rows["slice_backward"] = view_backward;
  rows["upsample_nearest2d"] = resampling(false);
  rows["upsample_bilinear2d"] = resampling(true);
}

}  // namespace layoutfuzz::record
