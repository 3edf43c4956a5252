// Ordinary tensors: any order of the axes, true views, and `out=`.
#include "harness/subjects/torch/calls/strided_operators.hpp"

namespace layoutfuzz::pytorch {
namespace {

// A new tensor whose axes lie in the order of a plain tag, or row-major for none.
Term empty(const ArrayInfo& array, const std::string& layout) {
  if (layout.empty()) return aten("empty.memory_format", {array.shape(), named("dtype", array.dtype)});
  Shape order;
  for (const char axis : layout) order.push_back(axis - 'a');
  return aten("empty_permuted", {array.shape(), order, named("dtype", array.dtype)});
}

// The tensor that a step is to write, if it does not leave that to PyTorch.
std::optional<Term> target_of(const Call& call) {
  if (!call.makes_output()) return *call.output;
  return call.step.has("layout") ? std::optional(empty(*call.output, call.step.word("layout")))
                                 : std::nullopt;
}

Term copy(const Call& call) {
  const Step& step = call.step;
  const ArrayInfo &x = *call.inputs[0], &out = *call.output;
  const Term source = x.shape() == out.shape() ? x : aten("reshape", {x, out.shape()});
  require(step.integer("zero_point") == 0, "a zero point");
  if (step.request == Request::add) {
    require_one_type(call);
    require(out.dtype == DType::f32 || out.dtype == DType::f64, "req=add in this type");
    return aten("add_.Tensor", {out, source, named("alpha", step.real("scale"))});
  }
  require(step.real("scale") == 1, "a copy with a scale");
  require(x.dtype == out.dtype || !is_integer(out.dtype) || (out.dtype == DType::s32 && is_integer(x.dtype)),
          "a conversion that may overflow");
  if (const std::optional<Term> target = target_of(call)) return aten("copy_", {*target, source});
  return x.dtype == out.dtype ? aten("clone", {source})
                              : aten("_to_copy", {source, named("dtype", out.dtype)});
}

Term compute(const Call& call) {
  const Operator& op = *call.step.op;
  if (op.name == "copy") return as_main(copy(call));
  if (call.step.request == Request::add) return as_main(accumulation(call));
  const StridedOperators& table = strided_operators();
  const Variants variants = table.at(table.contains(op.name) ? op.name : op.family)(call);

  // A call may wrap the operator, to convert its result.
  const bool wraps = variants.call.arguments[0].is_main;
  Term result = wraps ? variants.call : as_main(variants.call);
  const std::optional<Term> target = target_of(call);
  if (!target) return result;
  std::vector<Term> arguments = (wraps ? result.arguments[0] : result).arguments;
  if (is_in_place(call) && !variants.in_place.empty()) {
    arguments[0] = *target;
    return as_main(aten(variants.in_place, arguments));
  }
  if (variants.out.empty()) return aten("copy_", {*target, result});
  arguments.push_back(named(variants.keyword, *target));
  return as_main(aten(variants.out, arguments));
}

class Strided final : public Lowering {
 public:
  Term make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    const Term row_major = contents(array.shape(), array.dtype, values);
    return layout.empty() ? row_major : aten("copy_", {empty(array, layout), row_major});
  }

  Term apply(const Call& call) override {
    if (call.step.op->computes()) return compute(call);
    if (call.step.op->is_view()) return strided_view(call, *call.inputs[0]);
    require_one_type(call);
    return aten("resize_",
                {aten("as_strided", {*call.inputs[0], Shape{0}, Shape{1}, 0}), call.output->shape()});
  }
};

}  // namespace

TensorKind strided_tensors() {
  Offer offer{.operators = {"copy"},
              .layouts = {Layouts::permuted},
              .relayout = false,
              .requests = {Request::write, Request::inplace, Request::add},
              .overlap = Overlap::any_input,
              .post_ops = false,
              .refuses = lacks_call<Strided>};
  for (const Operator& op : operators()) {
    if (strided_operators().contains(op.name) || strided_operators().contains(op.family))
      offer.operators.push_back(op.name);
  }
  return {"torch-strided", "PyTorch's ordinary tensors, with views, any order of the axes, and out=", offer,
          []() -> std::unique_ptr<Lowering> { return std::make_unique<Strided>(); }};
}

}  // namespace layoutfuzz::pytorch
