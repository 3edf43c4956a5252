#include "harness/lowering/plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <oneapi/dnnl/dnnl_debug.h>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "harness/subjects/arrays.hpp"

namespace layoutfuzz::subjects {
namespace {

namespace dnn = core::onednn;
using Descriptor = Transcript::Descriptor;

constexpr std::array kind_names{"reorder",
                                "sum",
                                "concat",
                                "binary",
                                "eltwise",
                                "eltwise_grad",
                                "conv",
                                "conv_grad_data",
                                "conv_grad_weights",
                                "deconv",
                                "dense",
                                "dense_grad_data",
                                "dense_grad_weights",
                                "matmul",
                                "pool",
                                "pool_grad",
                                "softmax",
                                "softmax_grad",
                                "reduction",
                                "batch_norm",
                                "batch_norm_grad",
                                "layer_norm",
                                "lrn",
                                "prelu",
                                "resample",
                                "shuffle"};
static_assert(kind_names.size() == static_cast<std::size_t>(dnn::Kind::shuffle) + 1);

std::string argument_name(int argument, dnn::Kind kind) {
  static const std::map<int, std::string> names{{0, ""},
                                                {DNNL_ARG_SRC, "src"},
                                                {DNNL_ARG_SRC_1, "src_1"},
                                                {DNNL_ARG_DST, "dst"},
                                                {DNNL_ARG_WEIGHTS, "weights"},
                                                {DNNL_ARG_BIAS, "bias"},
                                                {DNNL_ARG_MEAN, "mean"},
                                                {DNNL_ARG_VARIANCE, "variance"},
                                                {DNNL_ARG_SCALE, "scale"},
                                                {DNNL_ARG_SHIFT, "shift"},
                                                {DNNL_ARG_DIFF_SRC, "diff_src"},
                                                {DNNL_ARG_DIFF_DST, "diff_dst"},
                                                {DNNL_ARG_DIFF_WEIGHTS, "diff_weights"},
                                                {DNNL_ARG_DIFF_SCALE, "diff_scale"},
                                                {DNNL_ARG_DIFF_SHIFT, "diff_shift"}};
  if (argument >= DNNL_ARG_MULTIPLE_SRC) return "multiple_src";
  return kind == dnn::Kind::binary && argument == DNNL_ARG_SRC_0 ? "src_0" : names.at(argument);
}

Descriptor descriptor_of(const dnn::Desc& desc) {
  const auto dtype = static_cast<DType>(desc.dtype);
  if (!desc.layout) return {dtype, desc.dims, "any"};
  if (desc.layout->dims.empty()) return {dtype, {1}, "a", {1}};
  static const std::vector<std::string> listed = dnn::listed_tags();
  Descriptor made{dtype, desc.layout->dims, desc.layout->tag, desc.layout->strides};
  if (desc.layout->blocks.empty() && std::find(listed.begin(), listed.end(), made.tag) == listed.end())
    made.tag.clear();
  for (const dnn::Derivation& derivation : desc.derivations) {
    made.derivations.push_back(
        {static_cast<Descriptor::Derivation::Kind>(derivation.kind), derivation.dims, derivation.arguments});
  }
  return made;
}

Transcript::Operand operand_of(std::string argument, const Described& described, std::size_t buffer) {
  Transcript::Operand operand{std::move(argument), descriptor_of(described.desc), buffer};
  operand.flat = operand.descriptor;
  if (described.desc.derivations.empty() && !operand.flat.tag.empty()) {
    if (described.desc.layout && !described.desc.layout->blocks.empty()) operand.flat.strides.clear();
    return operand;
  }
  const core::Memory place = described.place();
  const core::Layout& layout = place.layout;
  const std::optional<core::Layout> tagged = layout.tagged();
  const bool has_tag = tagged && core::Layout::from_tag(tagged->tag, layout.dims).strides == layout.strides;
  operand.flat = {operand.descriptor.dtype, layout.dims, has_tag ? tagged->tag : "",
                  layout.blocks.empty() ? layout.strides : Shape()};
  operand.origin = (place.data - described.data) / static_cast<Index>(size_of(place.dtype));
  return operand;
}

Transcript transcript_of(const dnn::Recipe& recipe) {
  Transcript transcript{.kind = kind_names[static_cast<std::size_t>(recipe.kind)],
                        .axis = recipe.axis,
                        .size = recipe.size,
                        .alpha = recipe.alpha,
                        .beta = recipe.beta,
                        .k = recipe.k,
                        .scales = recipe.scales,
                        .kernel = recipe.window.kernel,
                        .stride = recipe.window.stride,
                        .dilation = recipe.window.dilation,
                        .pad = recipe.window.pad,
                        .pad_end = recipe.window.pad_end};
  if (recipe.algorithm != dnnl_alg_kind_undef) transcript.algorithm = dnnl_alg_kind2str(recipe.algorithm);
  for (const auto& [flag, name] : {std::pair{dnnl_use_global_stats, "use_global_stats"},
                                   {dnnl_use_scale, "use_scale"},
                                   {dnnl_use_shift, "use_shift"}}) {
    if ((recipe.flags & flag) != 0) transcript.flags.emplace_back(name);
  }
  return transcript;
}

// What a `read` or a `relayout` of `x` should give.
std::vector<reference::Interval> copy_of(const ArrayInfo& x, const Checker& checker,
                                         const Expected& storage) {
  const std::vector<bool>& defined = checker.storage(x).defined;
  std::vector<reference::Interval> allowed;
  x.view.for_each([&](Index position) {
    const double value = defined.empty() || defined[position] ? storage.values[position] : std::nan("");
    allowed.push_back({value, value});
  });
  return allowed;
}

}  // namespace

Transcript transcript_of(const Plan& plan, const Call& call, const Checker& checker,
                         const MemoryOf& memory_of) {
  const dnn::Problem& problem = plan.problem;
  Transcript transcript = transcript_of(problem.recipe);
  std::vector<Expected> storages(checker.arrays().size());
  std::map<int, std::size_t> buffers;  // by storage
  const auto operand = [&](int argument, const ArrayInfo& array, const Described& described) {
    const core::Memory& memory = memory_of(array);
    const auto [entry, is_new] = buffers.emplace(array.storage, transcript.buffers.size());
    if (is_new) {
      storages[array.storage].values = contents_of(raw_of(memory)).values;
      transcript.buffers.push_back(
          {array.root().name, descriptor_of(dnn::Desc::of(memory)), storages[array.storage].values});
    }
    Transcript::Operand made =
        operand_of(argument_name(argument, problem.recipe.kind), described, entry->second);
    made.offset = (described.data - memory.data) / static_cast<Index>(size_of(memory.dtype));
    return made;
  };

  std::size_t next = 0;
  for (; next < call.inputs.size(); ++next)
    transcript.inputs.push_back(
        operand(problem.inputs[next].argument, *call.inputs[next], plan.inputs[next]));
  if (plan.packs) transcript.inputs[1].packed = true;
  for (const dnn::Fused& fused : problem.posts) {
    Transcript::Post& post = transcript.posts.emplace_back();
    post = {fused.kind == dnnl_sum ? "sum" : dnnl_alg_kind2str(fused.algorithm), fused.alpha, fused.beta};
    if (fused.kind != dnnl_binary) continue;
    post.operand = operand(0, *call.post_operands[next - call.inputs.size()], plan.inputs[next]);
    ++next;
  }

  const bool computes = call.step.op->computes();
  if (computes && !call.makes_output()) {
    transcript.output = operand(problem.recipe.output_argument, *call.output, plan.out);
    transcript.written = call.output->view;
  } else {
    transcript.output = operand_of(argument_name(problem.recipe.output_argument, problem.recipe.kind),
                                   plan.out, transcript.buffers.size());
    const bool exists = computes && plan.out.data != nullptr;
    transcript.buffers.push_back(
        {computes ? call.output->name : call.inputs[0]->name + "_copy",
         exists ? descriptor_of(dnn::Desc::of(memory_of(*call.output))) : transcript.output.descriptor});
    transcript.written = reference::View::whole(plan.out.desc.dims);
  }

  if (!computes) {
    const ArrayInfo& x = call.step.op->form == Form::read ? *call.inputs[0] : call.inputs[0]->root();
    transcript.allowed = copy_of(x, checker, storages[x.storage]);
    return transcript;
  }
  const Expectation expected = expect(call, storages).value();
  transcript.wild = expected.wild;
  for (const reference::Number& number : expected.result.numbers) {
    transcript.allowed.push_back(number.specified() ? storable(number, call.output->dtype)
                                                    : reference::Interval{number.value, number.value});
  }
  return transcript;
}

}  // namespace layoutfuzz::subjects
