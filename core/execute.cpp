#include <algorithm>

#include <layoutfuzz/core/execute.hpp>
#include <layoutfuzz/core/faults.hpp>
#include <layoutfuzz/core/locate.hpp>
#include <layoutfuzz/core/onednn/cache.hpp>
#include <layoutfuzz/core/onednn/runtime.hpp>
#include <layoutfuzz/core/storage.hpp>
#include <layoutfuzz/core/workarounds.hpp>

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
  const std::optional<Array> seen = reshaped(x, dims);
  if (!seen) return std::nullopt;
  Layout layout = natural_layout(*seen);
  if (layout.is_row_major() || (layout.tag.empty() && !may_have_gaps)) return std::nullopt;
  return layout;
}

// The tag under which `x` would best lead operands that share a layout, or none for row-major. oneDNN has
// fast kernels for channels last and for channels in blocks, and runs the rest on its reference kernels.
std::string leading_tag(const Array& x, const Shape& dims) {
  const std::optional<Layout> kept = kept_layout(x, dims, false);
  const Layout& layout = kept ? *kept : x.storage_layout();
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
  std::vector<Operand> operands = definition.inputs;
  for (Operand& operand : operands) {
    if (operand.role == Role::spread) {
      operand.role = Role::data;
      if (operand.array.size() != count(dims)) operand.array = operand.array.expand(definition.shape);
      operand.seen_as = dims;
    }
    operand.seen_as = dims_of(operand.seen_as);
    operand.array = mistake::with_input(definition, operand);
  }
  for (const PostOp& post : definition.posts) {
    if (!post.operand) continue;
    const Shape seen_as = with_rank(post.operand->shape(), dims.size());
    const bool follows = seen_as == dims && definition.layouts == Layouts::shared;
    operands.push_back({*post.operand, 0, follows ? Role::data : Role::parameter, seen_as});
  }
  return operands;
}

class Planner {
 public:
  Planner(const Definition& definition, const std::vector<Operand>& operands, const Output& output)
      : definition_(definition), operands_(operands), output_(output) {
    const bool may_have_gaps = definition.recipe->kind == onednn::Kind::reorder;
    for (const Operand& operand : operands) {
      kept_.push_back(operand.role == Role::data ? kept_layout(operand.array, operand.seen_as, may_have_gaps)
                                                 : std::nullopt);
      if (lead_.empty() && operand.role == Role::data) lead_ = leading_tag(operand.array, operand.seen_as);
    }
    if (definition.layouts == Layouts::own && kept_[0]) lead_ = kept_[0]->tag;
    if (definition.layouts == Layouts::shared && lead_.empty() && output.array() &&
        output.array()->rank() == operands[0].seen_as.size()) {
      lead_ = leading_tag(*output.array(), dims_of(definition.seen_as));
    }
    if (definition.layouts == Layouts::own && output.array()) {
      kept_output_ = kept_layout(*output.array(), dims_of(definition.seen_as), may_have_gaps);
    }
  }

  // Whether the attempt differs from the ones after it.
  bool is_distinct(Attempt attempt) const {
    const auto narrow = [](const Operand& operand) {
      return operand.argument != 0 && operand.array.dtype() != DType::f32;
    };
    const auto present = [](const auto& layout) { return layout.has_value(); };
    return (!attempt.keep_types || output_.dtype() != DType::f32 ||
            std::any_of(operands_.begin(), operands_.end(), narrow)) &&
           (!attempt.keep_layouts ||
            (definition_.layouts == Layouts::shared
                 ? !lead_.empty()
                 : kept_output_ || std::any_of(kept_.begin(), kept_.end(), present)));
  }

  onednn::Problem problem(Attempt attempt) const {
    onednn::Problem problem{*definition_.recipe};
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const Operand& operand = operands_[i];
      Desc desc{attempt.keep_types && operand.argument != 0 ? operand.array.dtype() : DType::f32,
                operand.seen_as};
      if (operand.role == Role::parameter) desc.layout = Layout::row_major(desc.dims);
      if (operand.role == Role::data) desc.layout = data_layout(attempt, desc.dims, kept_[i]);
      problem.inputs.push_back({operand.argument, std::move(desc)});
    }
    for (const PostOp& post : definition_.posts) problem.posts.push_back(post.fused);

    // A result that is added must not be rounded first.
    const bool final_type = attempt.keep_types && output_.request() != Request::add;
    problem.output = {final_type ? output_.dtype() : DType::f32, dims_of(definition_.seen_as)};
    const Shape& dims = problem.output.dims;
    const bool new_like_input = definition_.layouts == Layouts::own && !output_.array();
    problem.output.layout =
        new_like_input ? like_lead(attempt, dims) : data_layout(attempt, dims, kept_output_);
    return problem;
  }

 private:
  Layout like_lead(Attempt attempt, const Shape& dims) const {
    const bool same_rank = std::min(lead_.find_first_of("123456789"), lead_.size()) == dims.size();
    if (!attempt.keep_layouts || !same_rank) return Layout::row_major(dims);
    // Dims of 1 can make any order row-major, and oneDNN is surer of that under its usual strides.
    const Layout layout = Layout::from_tag(lead_, dims);
    return layout.is_row_major() ? Layout::row_major(dims) : layout;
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

bool is_sound(const onednn::Problem& problem, const onednn::Primitive& primitive,
              const std::vector<Operand>& operands) {
  if (is_known_bad(problem, primitive) || !primitive.output().layout) return false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].role != Role::weights) {
      if (!primitive.input(i).layout) return false;
    } else if (is_int8(primitive.input(i).dtype) && !onednn::has_exact_int8(primitive.kernel())) {
      const DType source = primitive.input(0).dtype;
      if (!onednn::survive_without_vnni(operands[i].array.read(), source)) return false;
      if (onednn::may_swap_int8(primitive.kernel(), source) &&
          !onednn::survive_without_vnni(operands[0].array.read(), DType::u8))
        return false;
    }
  }
  return true;
}

bool launch(const Definition& definition, onednn::Primitive& primitive, const std::vector<Operand>& operands,
            Output& output) {
  WriteAccess::Options options{output.request(), definition.reads_output()};
  std::vector<Buffer> owners;
  std::vector<void*> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Array& x = operands[i].array;
    const Desc& desc = primitive.input(i);
    if (operands[i].role == Role::weights) {
      inputs.push_back(owners.emplace_back(packed_weights(x, desc)).get());
      if (inputs.back() == nullptr) return false;
      options.apart |= output.array() && x.shares_storage(*output.array());
    } else {
      const Memory memory = read_access(x, *desc.layout, desc.dtype);
      options.apart |= output.endangers(memory, definition.runs_in_place(i) && !options.preload);
      owners.push_back(memory.owner);
      inputs.push_back(memory.data);
    }
  }
  const Desc& result = primitive.output();
  const Array& out = output.settle(*result.layout);
  const bool lost = mistake::with_result(definition, out, *result.layout, inputs);
  options.apart |= lost;
  WriteAccess access(out, *result.layout, result.dtype, options);
  primitive.execute(inputs, access.memory().data);
  if (!lost) access.commit();
  return true;
}

}  // namespace

bool run_primitive(const Definition& definition, Output& output) {
  const std::vector<Operand> operands = operands_of(definition);
  // A result that is not empty still has a value when an input is, and oneDNN would not write it.
  const bool empty =
      std::any_of(operands.begin(), operands.end(), [](const Operand& x) { return x.array.size() == 0; });
  if (empty && !faulty(Fault::empty_reaches_primitive)) return false;
  const bool wide = std::any_of(operands.begin(), operands.end(),
                                [](const Operand& x) { return x.array.dtype() == DType::f64; });
  if (wide || output.dtype() == DType::f64) return false;

  const Planner planner(definition, operands, output);
  for (const Attempt attempt :
       {Attempt{true, true}, Attempt{true, false}, Attempt{false, true}, Attempt{false, false}}) {
    if (!planner.is_distinct(attempt)) continue;
    const onednn::Problem problem = planner.problem(attempt);
    const auto primitive = onednn::cached_primitive(problem);
    if (!primitive || !is_sound(problem, *primitive, operands)) continue;
    // A copy into the layout that a fast kernel wants costs less than the reference kernel does.
    const bool slow = primitive->kernel().find("ref") != std::string::npos;
    if (slow && attempt.keep_layouts && definition.layouts == Layouts::chosen) continue;
    if (launch(definition, *primitive, operands, output)) return true;
  }
  return false;
}

}  // namespace layoutfuzz::core
