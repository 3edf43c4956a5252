#include "harness/language/step_rules.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz::step_rules {
namespace {

using reference::View;

constexpr std::size_t max_post_ops = 32;

// Of a view that may repeat elements, and so costs the program no memory for them.
Shape repeating_shape(const Step& step, Shape shape) {
  return checked_shape(step, std::move(shape), max_elements);
}

View strided_view(const Step& step, const ArrayInfo& x) {
  const Index offset = step.integer("offset");
  View view{repeating_shape(step, step.integers("shape")), step.integers("strides"), x.view.offset + offset};
  if (view.strides.size() != view.shape.size())
    fail(step, fmt::format("strides needs a number for each axis of {}", print(view.shape)));
  if (!x.view.contiguous()) fail(step, fmt::format("'{}' is not contiguous", x.name));
  if (const Index needed = offset + view.extent(); needed > count(x.shape())) {
    throw InvalidProgram(step.line,
                         fmt::format("as_strided: the view needs {} elements, but '{}' has {}", needed,
                                     x.name, count(x.shape())),
                         Misfit{x.name, {needed}});
  }
  // Nothing limits the strides of an empty view, and further views would multiply them.
  return count(view.shape) == 0 ? view.reshape(view.shape) : view;
}

}  // namespace

void fail(const Step& step, const std::string& cause) { Signature{step}.fail(cause); }

Shape checked_shape(const Step& step, Shape shape, Index most) {
  // A dim of 0 does not excuse the others, since strides are still made of them.
  double size = 1;
  for (const Index dim : shape) size *= static_cast<double>(std::max<Index>(dim, 1));
  if (size > static_cast<double>(most))
    fail(step,
         fmt::format("shape {} is larger than the limit of 2^{} elements", print(shape), std::ilogb(most)));
  return shape;
}

void check_layout(const Step& step, const Shape& dims) {
  const std::string& tag = step.word("layout");
  if (!tag.empty() && tag_rank(tag) != dims.size()) {
    fail(step, fmt::format("layout {} has {} dims, but shape {} has {}", tag, tag_rank(tag), print(dims),
                           dims.size()));
  }
}

DType dtype_or(const Step& step, DType otherwise) {
  return step.has("dtype") ? static_cast<DType>(step.choice("dtype")) : otherwise;
}

View view_of(const Step& step, const ArrayInfo& x) {
  Signature s{step};
  s.shapes.push_back(x.shape());
  const auto about = [&] { return fmt::format("'{}' has shape {}", x.name, print(x.shape())); };
  switch (step.op->form) {
    case Form::slice: {
      const Index axis = s.axis(), begin = step.integer("begin"), end = step.integer("end");
      if (begin > end || end > x.shape()[axis])
        s.fail(fmt::format("{}, so axis {} has no range {} to {}", about(), axis, begin, end));
      if (step.word("via") == "submemory" && step.integer("step") != 1) s.fail("via=submemory needs step=1");
      return x.view.slice(axis, begin, end, step.integer("step"));
    }
    case Form::at:
      if (step.integer("index") >= x.shape()[s.axis()])
        s.fail(fmt::format("{}, so axis {} has no index {}", about(), s.axis(), step.integer("index")));
      return x.view.at(s.axis(), step.integer("index"));
    case Form::permute: {
      const Shape order = step.integers("order");
      Shape axes(x.shape().size());
      std::iota(axes.begin(), axes.end(), 0);
      if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()))
        s.fail(about() + ", and order must name each axis once");
      return x.view.permute(order);
    }
    case Form::expand:
      s.expect_broadcasts(0, repeating_shape(step, step.integers("shape")));
      return x.view.expand(step.integers("shape"));
    case Form::unfold: {
      if (step.integer("size") > x.shape()[s.axis()])
        s.fail(fmt::format("{}, so axis {} has no window of {}", about(), s.axis(), step.integer("size")));
      s.expect_rank(0, 1, max_rank - 1);
      View view = x.view.unfold(s.axis(), step.integer("size"), step.integer("step"));
      repeating_shape(step, view.shape);
      return view;
    }
    case Form::as_strided:
      return strided_view(step, x);
    case Form::bitcast:
      if (const DType dtype = dtype_or(step, x.dtype); format_of(dtype).bits != format_of(x.dtype).bits)
        s.fail(fmt::format("'{}' is {}, which has not the width of {}", x.name, name_of(x.dtype),
                           name_of(dtype)));
      return x.view;
    default: {
      const Shape shape = checked_shape(step, step.integers("shape"));
      if (count(shape) != count(x.shape()))
        s.fail(fmt::format("{}, which has not the count of {}", about(), print(shape)));
      if (!x.view.contiguous()) s.fail(fmt::format("'{}' is not contiguous", x.name));
      return x.view.reshape(shape);
    }
  }
}

void check_posts(const Call& call, const Shape& shape) {
  const Step& step = call.step;
  if (step.posts.size() > max_post_ops) fail(step, "more than the limit of 32 post-ops");
  for (const PostOp& post : step.posts) {
    if (post.name != "sum" && post.parameters.size() == 2 &&
        find_operator(post.name)->traits.ordered_parameters && post.parameters[0] > post.parameters[1])
      fail(step, "post: " + post.name + "'s alpha is above its beta");
    if (post.name == "sum" && call.makes_output()) fail(step, "post=sum needs out=");
    const DType own = post.old_type ? call.output->dtype : DType::f32;
    if (post.old_type && post.old_type != own && !(is_int8(own) && is_int8(*post.old_type)))
      fail(step, fmt::format("post: sum cannot read {} as {}; only s8 and u8 stand for each other",
                             name_of(own), name_of(*post.old_type)));
  }
  for (const ArrayInfo* operand : call.post_operands) {
    const Shape fitted = fitted_to_broadcast(operand->shape(), shape);
    if (fitted == operand->shape()) continue;
    throw InvalidProgram(step.line,
                         fmt::format("post: '{}' has shape {}, which does not broadcast to {}", operand->name,
                                     print(operand->shape()), print(shape)),
                         Misfit{operand->name, fitted});
  }
}

void check_outputs(const Call& call, const std::vector<Shape>& shapes) {
  const Step& step = call.step;
  for (const char* key : {"dtype", "layout", "shape"}) {
    if (call.output != nullptr && step.has(key))
      fail(step, fmt::format("{}= is for a new array, so it cannot go with out=", key));
  }
  bool is_in_place = false;
  const ArrayInfo* first = nullptr;
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    if (call.makes(i)) continue;
    const ArrayInfo& out = *call.results[i];
    if (i < shapes.size() && out.shape() != shapes[i]) {
      throw InvalidProgram(step.line,
                           fmt::format("{}: the result has shape {}, but '{}' has {}", step.op->name,
                                       print(shapes[i]), out.name, print(out.shape())),
                           Misfit{out.name, shapes[i]});
    }
    if (out.read_only) {
      fail(step,
           fmt::format("'{}' is read-only: it comes of an expanded view, or of windows that may overlap",
                       out.name));
    }
    for (const ArrayInfo* other : std::span(call.results).first(i)) {
      if (other != nullptr && share_elements(*other, out))
        fail(step, fmt::format("the results '{}' and '{}' share elements", other->name, out.name));
    }
    is_in_place = is_in_place || std::ranges::any_of(call.inputs, [&](const ArrayInfo* input) {
                    return input->storage == out.storage && input->view.same_elements(out.view);
                  });
    if (first == nullptr) first = &out;
  }
  if (step.request == Request::inplace && !is_in_place) {
    fail(step,
         fmt::format("req=inplace, but '{}' does not cover exactly the elements of an input", first->name));
  }
}

void check_inputs(const Step& step) {
  const Operator& op = *step.op;
  const std::size_t places = step.inputs.empty() ? 0 : step.place_of_input(step.inputs.size() - 1) + 1;
  for (std::size_t place = 0; step.omitted != 0 && place < op.operands.size(); ++place) {
    if (!op.operands[place].is_optional && !step.input_at(place))
      fail(step, "needs " + op.operands[place].name + "=");
  }
  if (places < op.least_inputs || places > op.most_inputs) {
    const std::string range = op.least_inputs == op.most_inputs ? "" : fmt::format(" to {}", op.most_inputs);
    fail(step, fmt::format("takes {}{} arrays, not {}", op.least_inputs, range, places));
  }
}

}  // namespace layoutfuzz::step_rules
