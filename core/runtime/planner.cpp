#include "core/runtime/planner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/problem/attributes.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

using onednn::Desc;

// oneDNN takes rank 0 for "no tensor".
Shape dims_of(const Shape& shape) { return with_rank(shape, 1); }

// The layout in which a primitive can take `x` without a copy, if that is not row-major.
std::optional<Layout> kept_layout(const Array& x, const Shape& dims, bool may_have_gaps) {
  if (x.storage_layout().is_row_major() && x.is_contiguous()) return std::nullopt;
  const std::optional<Array> seen = reshaped(x, dims);
  if (!seen) return std::nullopt;
  Layout layout = natural_layout(*seen);
  if (layout.is_row_major() || (layout.tag.empty() && !may_have_gaps)) return std::nullopt;
  return layout;
}

// The tag under which `x` would best lead operands that share a layout, or none for row-major. oneDNN has
// fast kernels for channels last and for channels in blocks, and runs the rest on its reference kernels.
std::string leading_tag(const Array& x, const Shape& dims, const std::optional<Layout>& kept) {
  const Layout& layout = kept && !kept->tag.empty() ? *kept : x.storage_layout();
  if (layout.is_row_major() || layout.dims.size() != dims.size() || dims.size() < 2) return "";
  const std::string rest = Layout::row_major(dims).tag.substr(2);
  if (layout.blocks.empty()) return rest.empty() ? "" : "a" + rest + "b";
  const Block first = layout.blocks[0];
  const Index size = layout.blocks.size() == 1 && first.axis == 1 && first.size <= 16 ? first.size : 16;
  const std::string tag = "aB" + rest + std::to_string(size) + "b";
  return onednn::can_describe(Layout::from_tag(tag, dims)) ? tag : "";
}

Layout channels_last(const Shape& dims) {
  std::string tag = Layout::row_major(dims).tag;
  if (tag.size() > 2) std::rotate(tag.begin() + 1, tag.begin() + 2, tag.end());
  return Layout::from_tag(tag, dims);
}

// False if no mask says one of them over the dims that the primitive knows. oneDNN computes scales only in
// its reference kernel, so the core does that itself.
bool add_attributes(const Definition& definition, onednn::Problem& problem) {
  for (const auto& [role, target, values, mask, groups] : definition.quantization) {
    static constexpr std::array roles{
        std::pair{Quantization::Role::scales, onednn::Attribute::Role::scales},
        std::pair{Quantization::Role::zero_points, onednn::Attribute::Role::zero_points},
        std::pair{Quantization::Role::output_scales, onednn::Attribute::Role::output_scales}};
    const auto* same =
        std::find_if(roles.begin(), roles.end(), [own = role](const auto& row) { return row.first == own; });
    if (same == roles.end()) return false;
    const bool of_result = target == Quantization::of_result;
    const onednn::Operand& about = of_result ? problem.outputs[0] : problem.inputs[target];
    const std::optional<onednn::Attribute> attribute = onednn::seen_under(
        {same->second, mask, groups, about.argument == onednn::Argument::multiple_src ? target : 0},
        of_result ? definition.shape : definition.inputs[target].array.shape(), about.desc.dims);
    if (!attribute) return false;
    // Every kernel takes these types, and each holds what the narrower ones do.
    const DType type = role == Quantization::Role::zero_points ? DType::s32 : DType::f32;
    problem.inputs.push_back({about.argument, Desc::of(type, Layout::row_major({values.size()})), attribute});
  }
  return true;
}

std::vector<Operand> operands_of(const Definition& definition) {
  const Shape dims = dims_of(definition.dims());
  std::vector<Operand> operands;
  operands.reserve(definition.inputs.size() + definition.posts.size());
  for (const Operand& input : definition.inputs) {
    const bool spread = input.role == Role::spread;
    operands.push_back({source_of(definition, input), spread ? Role::data : input.role,
                        spread ? dims : dims_of(input.dims()), input.keeps_type, input.argument});
  }
  for (const PostOp& post : definition.posts) {
    for (const Array& operand : post.operands) {
      const Shape seen_as = with_rank(operand.shape(), dims.size());
      const bool follows = seen_as == dims && definition.layouts == Layouts::shared;
      const Role role = post.fused.is_prelu() ? Role::slope : follows ? Role::data : Role::parameter;
      operands.push_back({operand, role, seen_as, &operand != post.operands.data()});
    }
  }
  return operands;
}

}  // namespace

Planner::Planner(const Definition& definition, std::span<const Output> outputs)
    : definition_(definition), outputs_(outputs), operands_(operands_of(definition)) {
  const Output& output = outputs[0];
  const bool may_have_gaps = definition.recipe->is("reorder");
  kept_.reserve(operands_.size());
  for (const Operand& operand : operands_) {
    kept_.push_back(operand.role == Role::data ? kept_layout(operand.array, operand.dims(), may_have_gaps)
                                               : std::nullopt);
    if (lead_.empty() && operand.role == Role::data)
      lead_ = leading_tag(operand.array, operand.dims(), kept_.back());
  }
  if (definition.layouts == Layouts::own && kept_[0]) lead_ = kept_[0]->tag;
  if (definition.layouts == Layouts::shared && lead_.empty() && output.array() &&
      output.array()->rank() == operands_[0].dims().size()) {
    const Shape dims = dims_of(definition.dims());
    lead_ = leading_tag(*output.array(), dims, kept_layout(*output.array(), dims, false));
  }
  // Left to choose, a depthwise gradient takes blocks, and then no fast kernel reads its input.
  const bool is_transposed = definition.recipe->is("conv_grad_data") || definition.recipe->is("deconv");
  if (is_transposed && kept_[0] && kept_[0]->tag == channels_last(kept_[0]->dims).tag)
    kept_output_ = channels_last(definition.dims());
  if (definition.layouts == Layouts::own && output.array()) {
    kept_output_ = kept_layout(*output.array(), dims_of(definition.dims()), may_have_gaps);
  }
}

bool Planner::is_distinct(Attempt attempt) const {
  const auto narrow = [](const Operand& operand) { return operand.array.dtype() != DType::f32; };
  const auto present = [](const auto& layout) { return layout.has_value(); };
  return (!attempt.keep_types ||
          std::ranges::count(outputs_, DType::f32, &Output::dtype) < std::ssize(outputs_) ||
          std::any_of(definition_.inputs.begin(), definition_.inputs.end(), narrow)) &&
         (!attempt.keep_layouts || (definition_.layouts == Layouts::shared
                                        ? !lead_.empty()
                                        : kept_output_ || std::any_of(kept_.begin(), kept_.end(), present)));
}

std::optional<onednn::Problem> Planner::problem(Attempt attempt) const {
  onednn::Problem problem{*definition_.recipe};
  // The mode is for a source of floats, which integers only become on their way here.
  if (is_integer(definition_.inputs[0].array.dtype())) problem.recipe.set_mode("fpmath", "strict");
  problem.inputs.reserve(operands_.size());
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const Operand& operand = operands_[i];
    const bool own = i < definition_.inputs.size();
    Desc desc{(attempt.keep_types && own) || operand.keeps_type ? operand.array.dtype() : DType::f32,
              operand.dims()};
    if (operand.role == Role::parameter) desc.layout = Layout::row_major(desc.dims);
    if (operand.role == Role::slope) desc.layout = channels_last(desc.dims);
    if (operand.role == Role::data) desc.layout = data_layout(attempt, desc.dims, kept_[i]);
    problem.inputs.push_back(
        {own ? operand.argument.value_or(problem.recipe.kind->input(i)) : onednn::Argument::post,
         std::move(desc)});
  }
  for (const PostOp& post : definition_.posts) problem.posts.push_back(post.fused);

  unsigned wanted = definition_.wanted;
  for (const Output& output : outputs_) {
    const int place = std::countr_zero(wanted);
    wanted &= wanted - 1;
    const bool is_first = problem.outputs.empty();
    // A result that is added must not be rounded first.
    const bool final_type = attempt.keep_types && output.request() != Request::add;
    const Shape dims = dims_of(is_first ? definition_.dims() : definition_.results[place].shape);
    const bool like_input = !is_first || (definition_.layouts == Layouts::own && !output.array());
    problem.outputs.push_back(
        {problem.recipe.kind->outputs[place],
         {final_type ? output.dtype() : DType::f32, dims,
          like_input ? like_lead(attempt, dims) : data_layout(attempt, dims, kept_output_)}});
  }
  // oneDNN chooses no layout for dims that it does not know.
  for (auto* operands : {&problem.inputs, &problem.outputs}) {
    for (onednn::Operand& operand : *operands) {
      if (operand.desc.is_open() && onednn::runtime_mask(problem, operand) != 0)
        operand.desc.layout = Layout::row_major(operand.desc.dims);
    }
  }
  if (!add_attributes(definition_, problem)) return std::nullopt;
  return problem;
}

Layout Planner::like_lead(Attempt attempt, const Shape& dims) const {
  const bool same_rank = std::min(lead_.find_first_of("123456789"), lead_.size()) == dims.size();
  if (!attempt.keep_layouts || !same_rank) return Layout::row_major(dims);
  // Dims of 1 can make any order row-major, and oneDNN is surer of that under its usual strides.
  Layout layout = Layout::from_tag(lead_, dims);
  return layout.is_row_major() ? Layout::row_major(dims) : std::move(layout);
}

std::optional<Layout> Planner::data_layout(Attempt attempt, const Shape& dims,
                                           const std::optional<Layout>& kept) const {
  if (definition_.layouts == Layouts::shared) return like_lead(attempt, dims);
  if (attempt.keep_layouts && kept) return kept;
  return definition_.layouts == Layouts::own ? std::optional(Layout::row_major(dims)) : std::nullopt;
}

}  // namespace layoutfuzz::core
