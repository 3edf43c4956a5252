#include "harness/language/operators/families.hpp"

namespace layoutfuzz {

void add_arrays(Table& table) {
  const auto add = [&](Form form, const char* name, const char* summary, std::vector<Key> keys) {
    const std::size_t inputs = form == Form::array ? 0 : 1;
    table.push_back({.name = name,
                     .summary = summary,
                     .least_inputs = inputs,
                     .most_inputs = inputs,
                     .keys = std::move(keys),
                     .form = form});
  };
  const Key shape = shape_key().needed(), axis = Key::integer("axis", 0), layout{"layout", Key::Type::layout};
  const Key dtype = Key::word("dtype", {reference::dtype_names.begin(), reference::dtype_names.end()});
  Key same_dtype = dtype;
  same_dtype.fallback = {};
  const auto position = [](const char* name) { return Key::integer(name, std::nullopt).needed(); };

  add(Form::array, "array", "new storage",
      {shape,
       dtype,
       layout,
       Key::integer("fill", std::nullopt),
       {.name = "range", .type = Key::Type::integers, .least = -0x1p31},
       {.name = "exponents", .type = Key::Type::integers, .least = -1022},
       Key::integer("multiple", 1, 1),
       Key::integer("divisor", 1, 1).never_drawn(),
       {"values", Key::Type::numbers}});
  add(Form::slice, "slice", "x: a view of a range of one axis",
      {axis,
       position("begin"),
       position("end"),
       Key::integer("step", 1, 1),
       {.name = "via", .type = Key::Type::word, .choices = {"submemory", "pointer"}}});
  add(Form::at, "at", "x: a view of one index of an axis, without that axis", {position("index"), axis});
  add(Form::reshape, "reshape", "x: a view under another shape", {shape});
  add(Form::permute, "permute", "x: a view with its axes in another order",
      {Key{"order", Key::Type::integers}.needed()});
  add(Form::expand, "expand", "x: a read-only view, broadcast to a shape", {shape});
  add(Form::unfold, "unfold", "x: a view of windows along one axis, each on a new last axis",
      {axis, position("size"), Key::integer("step", 1, 1)});
  add(Form::as_strided, "as_strided", "x: a view of its elements at any strides",
      {shape, Key::dims("strides", std::nullopt, 0).needed().per_axis(), Key::integer("offset", 0)});
  add(Form::bitcast, "bitcast", "x: a view of its bits as another type of the same width",
      {Key(same_dtype).needed()});
  add(Form::reuse, "reuse", "x: its whole storage under a new shape and type", {shape, same_dtype});
  add(Form::relayout, "relayout", "x: change its storage's layout in place",
      {Key(layout).needed(), shape_key()});
  add(Form::read, "read", "x: copy out through the subject, and compare", {});
  add(Form::drop, "drop", "x: release the handle", {});
  for (const auto& [name, summary] :
       {std::pair{"call", "graph a b ...: the graph's steps, all at once"},
        {"grad", "graph a b ...: the same, and the gradients of its results"}}) {
    table.push_back({.name = name,
                     .family = "graph",
                     .summary = summary,
                     .least_inputs = 0,
                     .most_inputs = max_steps,
                     .results = max_steps,
                     .keys = {Key::word("spelling", {"usual", "dynamic", "donating", "xla"}).never_drawn(),
                              Key::word("compile", {"full", "trace", "none"}).never_drawn(),
                              Key{"aten", Key::Type::word}.never_drawn()},
                     .form = Form::call});
  }
}

}  // namespace layoutfuzz
