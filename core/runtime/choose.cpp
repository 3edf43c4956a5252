#include <algorithm>
#include <array>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/onednn/runtime.hpp"
#include "core/problem/attributes.hpp"
#include "core/runtime/cache.hpp"
#include "core/runtime/execute.hpp"
#include "core/runtime/ranges.hpp"
#include "core/runtime/storage.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {
namespace {

using onednn::Desc;

// One way to put an operator to oneDNN.
struct Attempt {
  bool keep_types;    // else everything goes through f32, as the operands of post-ops always do
  bool keep_layouts;  // else they are row-major, or oneDNN's choice
};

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

// Every array that the primitive reads: the inputs, then the operands of post-ops.
std::vector<Operand> operands_of(const Definition& definition) {
  const Shape dims = dims_of(definition.seen_as);
  std::vector<Operand> operands;
  operands.reserve(definition.inputs.size() + definition.posts.size());
  for (const Operand& input : definition.inputs) {
    const bool spread = input.role == Role::spread;
    operands.push_back({source_of(definition, input), spread ? Role::data : input.role,
                        spread ? dims : dims_of(input.seen_as), input.keeps_type});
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

class Planner {
 public:
  Planner(const Definition& definition, const std::vector<Operand>& operands, const Output& output)
      : definition_(definition), operands_(operands), output_(output) {
    const bool may_have_gaps = definition.recipe->is("reorder");
    kept_.reserve(operands.size());
    for (const Operand& operand : operands) {
      kept_.push_back(operand.role == Role::data ? kept_layout(operand.array, operand.seen_as, may_have_gaps)
                                                 : std::nullopt);
      if (lead_.empty() && operand.role == Role::data)
        lead_ = leading_tag(operand.array, operand.seen_as, kept_.back());
    }
    if (definition.layouts == Layouts::own && kept_[0]) lead_ = kept_[0]->tag;
    if (definition.layouts == Layouts::shared && lead_.empty() && output.array() &&
        output.array()->rank() == operands[0].seen_as.size()) {
      const Shape dims = dims_of(definition.seen_as);
      lead_ = leading_tag(*output.array(), dims, kept_layout(*output.array(), dims, false));
    }
    if (definition.layouts == Layouts::own && output.array()) {
      kept_output_ = kept_layout(*output.array(), dims_of(definition.seen_as), may_have_gaps);
    }
  }

  // Whether the attempt differs from the ones after it.
  bool is_distinct(Attempt attempt) const {
    const auto narrow = [](const Operand& operand) { return operand.array.dtype() != DType::f32; };
    const auto present = [](const auto& layout) { return layout.has_value(); };
    return (!attempt.keep_types || output_.dtype() != DType::f32 ||
            std::any_of(definition_.inputs.begin(), definition_.inputs.end(), narrow)) &&
           (!attempt.keep_layouts ||
            (definition_.layouts == Layouts::shared
                 ? !lead_.empty()
                 : kept_output_ || std::any_of(kept_.begin(), kept_.end(), present)));
  }

  onednn::Problem problem(Attempt attempt) const {
    onednn::Problem problem{*definition_.recipe};
    problem.inputs.reserve(operands_.size());
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const Operand& operand = operands_[i];
      const bool own = i < definition_.inputs.size();
      Desc desc{(attempt.keep_types && own) || operand.keeps_type ? operand.array.dtype() : DType::f32,
                operand.seen_as};
      if (operand.role == Role::parameter) desc.layout = Layout::row_major(desc.dims);
      if (operand.role == Role::slope) desc.layout = channels_last(desc.dims);
      if (operand.role == Role::data) desc.layout = data_layout(attempt, desc.dims, kept_[i]);
      problem.inputs.push_back(
          {own ? problem.recipe.kind->input(i) : onednn::Argument::post, std::move(desc)});
    }
    for (const PostOp& post : definition_.posts) problem.posts.push_back(post.fused);

    // A result that is added must not be rounded first.
    const bool final_type = attempt.keep_types && output_.request() != Request::add;
    const Shape dims = dims_of(definition_.seen_as);
    const bool new_like_input = definition_.layouts == Layouts::own && !output_.array();
    problem.outputs.push_back(
        {problem.recipe.kind->outputs[definition_.output],
         {final_type ? output_.dtype() : DType::f32, dims,
          new_like_input ? like_lead(attempt, dims) : data_layout(attempt, dims, kept_output_)}});
    // oneDNN chooses no layout for dims that it does not know.
    for (auto* operands : {&problem.inputs, &problem.outputs}) {
      for (onednn::Operand& operand : *operands) {
        if (operand.desc.is_open() && onednn::runtime_mask(problem, operand) != 0)
          operand.desc.layout = Layout::row_major(operand.desc.dims);
      }
    }
    return problem;
  }

 private:
  Layout like_lead(Attempt attempt, const Shape& dims) const {
    const bool same_rank = std::min(lead_.find_first_of("123456789"), lead_.size()) == dims.size();
    if (!attempt.keep_layouts || !same_rank) return Layout::row_major(dims);
    // Dims of 1 can make any order row-major, and oneDNN is surer of that under its usual strides.
    Layout layout = Layout::from_tag(lead_, dims);
    return layout.is_row_major() ? Layout::row_major(dims) : std::move(layout);
  }

  std::optional<Layout> data_layout(Attempt attempt, const Shape& dims,
                                    const std::optional<Layout>& kept) const {
    if (definition_.layouts == Layouts::shared) return like_lead(attempt, dims);
    if (attempt.keep_layouts && kept) return kept;
    return definition_.layouts == Layouts::own ? std::optional(Layout::row_major(dims)) : std::nullopt;
  }

  const Definition& definition_;
  const std::vector<Operand>& operands_;
  const Output& output_;
  std::vector<std::optional<Layout>> kept_;
  std::optional<Layout> kept_output_;
  std::string lead_;
};

bool is_sound(const onednn::Primitive& primitive, const std::vector<Operand>& operands) {
  if (is_known_bad(primitive) || !primitive.output().layout) return false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const onednn::Form& desc = primitive.input(i);
    const bool weights = operands[i].role == Role::weights;
    // A form that is no layout is only of use if oneDNN can bring weights into it.
    if (!desc.layout && !(weights && packed_weights(operands[i].array, desc))) return false;
  }
  return true;
}

std::shared_ptr<onednn::Primitive> search(const Definition& definition, const Output& output) {
  const std::vector<Operand> operands = operands_of(definition);
  const Planner planner(definition, operands, output);
  for (const Attempt attempt :
       {Attempt{true, true}, Attempt{true, false}, Attempt{false, true}, Attempt{false, false}}) {
    if (!planner.is_distinct(attempt)) continue;
    onednn::Problem problem = planner.problem(attempt);
    if (!add_attributes(definition, problem)) return nullptr;
    auto primitive = is_unsafe_to_ask(problem) ? nullptr : onednn::cached_primitive(problem);
    if (!primitive) continue;
    // A copy into the layout that a fast kernel wants costs less than the reference kernel does.
    const bool slow = primitive->kernel().find("ref") != std::string::npos;
    if (slow && attempt.keep_layouts && definition.layouts == Layouts::chosen) continue;
    if (is_in_range(definition, *primitive) && is_sound(*primitive, operands)) return primitive;
  }
  return nullptr;
}

void add_array(onednn::Words& key, const Array& x) {
  const View& view = x.view();
  const Layout& layout = view.storage->memory.layout;
  const bool whole = layout.dims == view.shape && are_row_major(view.shape, view.strides);
  key.add(view.dtype, whole);
  key.add_text(layout.tag);
  key.add_list(view.shape);
  if (whole) return;
  key.add(view.offset);
  key.add_list(view.strides);
  key.add_list(layout.dims);
}

// All that `search` looks at, but for the inputs' values. A storage's layout always has a tag.
// The key lasts until the next call.
const onednn::Words& key_of(const Definition& definition, const Output& output) {
  thread_local onednn::Words key;
  key.clear();
  key.add_recipe(mistake::with_key(*definition.recipe));
  key.add(onednn::thread_count(), definition.output, definition.layouts, output.dtype(), output.request(),
          output.array().has_value(), definition.inputs.size());
  key.add_list(definition.seen_as);
  if (output.array()) add_array(key, *output.array());
  for (const Operand& input : definition.inputs) {
    key.add(input.role);
    key.add_list(input.seen_as);
    add_array(key, input.array);
  }
  for (const PostOp& post : definition.posts) {
    if (!faulty(Fault::cache_key_post_ops)) key.add_post(post.fused);
    for (const Array& operand : post.operands) add_array(key, operand);
  }
  for (const auto& [role, target, values, mask, groups] : definition.quantization) {
    key.add(role, target, mask);
    key.add_list(groups);
  }
  return key;
}

}  // namespace

std::shared_ptr<onednn::Primitive> choose_primitive(const Definition& definition, const Output& output) {
  if (has_limited_range(definition)) return search(definition, output);
  const onednn::Words& key = key_of(definition, output);
  if (const auto* known = onednn::recall_choice(key)) return *known;
  std::shared_ptr<onednn::Primitive> primitive = search(definition, output);
  onednn::remember_choice(key, primitive);
  return primitive;
}

}  // namespace layoutfuzz::core
