#include "harness/lowering/fusion.hpp"

#include <algorithm>

#include "harness/lowering/fusion_writer.hpp"

namespace layoutfuzz::lowering {
namespace {

Skip refusal_of_fusion(const Call& call) try {
  if (call.step.op->computes() || call.step.op->is_call()) {
    const FusionWriter tried(call, [](const ArrayInfo& /*array*/) { return std::vector{1.0}; });
  }
  return std::nullopt;
} catch (const Unrunnable& skip) {
  return skip.reason;
}

// Row-major, unless the step that makes it names a layout.
Described new_output(const ArrayInfo& out, const Call& maker) {
  const std::string& tag = maker.step.word("layout");
  const Shape dims = core::with_rank(out.shape(), 1);
  return describe(out.dtype, tag.empty() ? core::Layout::row_major(dims) : core::Layout::from_tag(tag, dims),
                  dims);
}

}  // namespace

Plan lower_fusion(const Call& call, const Situation& situation) {
  const FusionWriter written(call, situation.values_of);
  Plan plan{.problem = {dnn::Recipe("fusion", print(written.pattern))},
            .results = written.outputs,
            .may_saturate = written.may_saturate};
  const auto existing = [&](const ArrayInfo& x) {
    return by_strides(describe(x, core::with_rank(x.shape(), 1), situation), situation);
  };
  for (const ArrayInfo* x : written.inputs)
    plan.problem.inputs.push_back(
        {dnn::Argument::multiple_src, plan.operands.emplace_back(existing(*x)).desc});
  const std::span steps = call.step.op->is_call() ? std::span(call.inlined) : std::span(&call, 1);
  for (const ArrayInfo* x : written.outputs) {
    const auto maker = std::ranges::find_if(steps, [&](const Call& one) {
      return one.output == x && one.step.op->computes() && one.makes_output();
    });
    plan.operands.push_back(maker != steps.end() ? new_output(*x, *maker) : existing(*x));
    plan.problem.outputs.push_back({dnn::Argument::dst, plan.operands.back().desc});
  }
  return plan;
}

const Offer& fusion_offer() {
  using enum DType;
  static const Offer offer{
      .operators = FusionWriter::operators(),
      .dtypes = {f32, bf16, f16, s32, s8, u8},  // s32 is for zero points
      .empty_arrays = false,
      .layouts = {Layouts::permuted},
      .views = {Form::slice, Form::at, Form::reshape, Form::permute, Form::expand, Form::unfold,
                Form::as_strided},
      .requests = {Request::write, Request::inplace, Request::add},
      .refuses = refusal_of_fusion,
      .single_kernels = true,
      .moves_through_f32 = true,
      .kernel_identifies_bug = true,
      .extensions = {Extension::attributes, Extension::modes, Extension::infinities, Extension::graphs},
      .overlapping_windows = false,
      .graph_percent = 60};
  return offer;
}

}  // namespace layoutfuzz::lowering
