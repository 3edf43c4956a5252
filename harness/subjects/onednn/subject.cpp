#include <algorithm>
#include <stdexcept>

#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "core/onednn/primitive.hpp"
#include "core/onednn/runtime.hpp"
#include "core/problem/saturation.hpp"
#include "core/runtime/definition.hpp"
#include "core/runtime/storage.hpp"
#include "harness/lowering/plan.hpp"
#include "harness/subjects/arrays.hpp"

namespace layoutfuzz::subjects {
namespace {

namespace dnn = core::onednn;

std::shared_ptr<dnn::Primitive> create(const dnn::Problem& problem) {
  dnn::Primitive::Created created = dnn::Primitive::create(problem);
  if (!created.primitive) throw Unrunnable{created.refusal};
  return created.primitive;
}

void reorder(const Described& from, const Described& to, dnn::Purpose purpose) {
  create(dnn::reorder_problem(from.desc, to.desc))->execute({from.data}, to.data, purpose);
}

// The docs allow one overlap: some primitives may write over one input, under the very same descriptor.
void check_overlap(const core::Definition& definition, const std::vector<Described>& inputs,
                   const Described& out) {
  const core::Memory written = out.place();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].place().overlaps(written)) continue;
    if (!definition.runs_in_place(i) || inputs[i].data != out.data ||
        !dnn::same_form(inputs[i].desc, out.desc)) {
      throw Unrunnable{"oneDNN's docs forbid this overlap"};
    }
  }
}

// The core's arrays only hold the bytes and follow the views. No step goes through its operators.
class OnednnSubject final : public ArraySubject, public Transcriber {
 public:
  OnednnSubject() : ArraySubject(false) {}

  Skip apply(const Call& call) override {
    try {
      if (call.step.op->computes()) {
        compute(call);
      } else if (call.step.op->form == Form::relayout) {
        relayout(call);
      } else if (call.step.op->form != Form::drop) {  // views are described from their roots, so those stay
        arrange(call);
        if (call.makes_output()) remember(call);
      }
    } catch (const Unrunnable& skip) {
      return skip.reason;
    }
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override {
    try {
      const Shape dims = core::with_rank(array.shape(), 1);
      const core::Memory plain =
          core::Memory::allocate(core::Layout::row_major(dims), core_type(array.dtype));
      reorder(described(array, dims), {dnn::Desc::of(plain), plain.data}, dnn::Purpose::operation);
      return contents_of(raw_of(plain)).values;
    } catch (const Unrunnable&) {
      return std::nullopt;
    }
  }

  void clear() override {
    if (!keeps_arrays_) ArraySubject::clear();
  }

  Transcript transcribe(const Program& program, Guard guard) override {
    const Program before{{program.steps.begin(), program.steps.end() - 1}};
    keeps_arrays_ = true;
    const Outcome outcome = run(before, *this, {guard});
    keeps_arrays_ = false;
    if (outcome.failure) throw std::runtime_error("an earlier step fails: " + outcome.failure->message);
    Checker checker({HUGE_VAL, HUGE_VAL});
    for (const Step& step : before.steps) checker.add(step);
    const Call call = checker.add(program.steps.back());
    try {
      Transcript transcript = transcript_of(
          call.step.op->computes() ? plan_of(call) : plan_of_copy(call), call, checker,
          [&](const ArrayInfo& array) -> const core::Memory& { return storage_of(array).memory; });
      clear();
      return transcript;
    } catch (const Unrunnable& skip) {
      throw std::runtime_error(skip.reason);
    }
  }

  void forget() override { dnn::flush_kernels(); }

 private:
  void remember(const Call& call) {
    makers_.resize(call.output->id + 1);
    makers_.back() = &call.step;
  }

  core::Storage& storage_of(const ArrayInfo& array) const { return *(*this)[array].view().storage; }

  Described described(const ArrayInfo& array, const Shape& dims) const {
    return describe(array, storage_of(array).memory, makers_, core::with_rank(dims, 1));
  }

  void relayout(const Call& call) {
    core::Storage& storage = storage_of(*call.inputs[0]);
    const Shape dims = relayout_dims(call.step, *call.inputs[0]);
    core::Memory moved =
        core::Memory::allocate(core::Layout::from_tag(call.step.word("layout"), dims), storage.memory.dtype);
    reorder(described(call.inputs[0]->root(), dims), {dnn::Desc::of(moved), moved.data},
            dnn::Purpose::operation);
    storage.adopt(std::move(moved));
  }

  // The reorder that `read` or `relayout` runs.
  Plan plan_of_copy(const Call& call) const {
    const Form form = call.step.op->form;
    if (form != Form::read && form != Form::relayout) throw Unrunnable{"the step runs no primitive"};
    const ArrayInfo& x = *call.inputs[0];
    const Shape dims = core::with_rank(form == Form::read ? x.shape() : relayout_dims(call.step, x), 1);
    const Described from = described(form == Form::read ? x : x.root(), dims);
    const dnn::Desc to{from.desc.dtype, dims,
                       form == Form::read ? core::Layout::row_major(dims)
                                          : core::Layout::from_tag(call.step.word("layout"), dims)};
    return {dnn::reorder_problem(from.desc, to), {from}, {to}};
  }

  void check_weights(const Call& call, const dnn::Primitive& primitive) {
    const auto input = dnn::saturating_input(primitive, [&](std::size_t i) {
      const ArrayInfo& array = *call.inputs[i];
      return reference::gather(contents_of(*inspect(array)).values, array.view).values;
    });
    if (!input) return;
    throw Unrunnable{*input == 0 ? "oneDNN's docs let int8 saturate on this source"
                                 : "oneDNN's docs let int8 saturate on these weights"};
  }

  // The output as it is described, or left open if it is new and the step names no layout.
  Described output_of(const Call& call, const core::Definition& definition) {
    const ArrayInfo& out = *call.output;
    const std::string& tag = call.step.word("layout");
    if (call.makes_output() && tag.empty() && definition.recipe->kind != dnn::Kind::reorder) {
      return {{core_type(out.dtype), core::with_rank(definition.seen_as, 1)}};
    }
    if (call.makes_output()) keep(out, core::Array(out.shape(), core_type(out.dtype), tag));
    return described(out, definition.seen_as);
  }

  Plan plan_of(const Call& call) {
    const Step& step = call.step;
    const core::Operation operation = operation_of(call);
    const core::Definition& definition = operation.definition();
    if (!definition.recipe) throw Unrunnable{"the step asks for a plain kernel"};
    if (step.request == Request::null) throw Unrunnable{"a primitive has no null request"};

    dnn::Problem problem{*definition.recipe};
    std::vector<Described> inputs;
    bool has_weights = false;
    for (const core::Operand& operand : definition.inputs) {
      const ArrayInfo& array = *call.inputs[inputs.size()];
      problem.inputs.push_back(
          {operand.argument, inputs.emplace_back(described(array, operand.seen_as)).desc});
      has_weights = has_weights || operand.role == core::Role::weights;
    }
    for (const ArrayInfo* array : call.post_operands) {
      problem.inputs.push_back(
          {0,
           inputs.emplace_back(described(*array, core::with_rank(array->shape(), definition.seen_as.size())))
               .desc});
    }
    for (const core::PostOp& post : definition.posts) problem.posts.push_back(post.fused);
    if (step.request == Request::add) problem.posts.push_back({dnnl_sum, dnnl_alg_kind_undef, 1});
    const bool packs = has_weights && step.word("weights") == "any";
    if (packs) problem.inputs[1].desc = {inputs[1].desc.dtype, inputs[1].desc.dims};
    Described out = output_of(call, definition);
    problem.output = out.desc;

    if (has_weights && count(inputs[1].desc.dims) == 0)
      throw Unrunnable{"oneDNN's docs forbid weights of zero size"};
    if (!call.makes_output()) check_overlap(definition, inputs, out);
    if (problem.recipe.kind == dnn::Kind::resample && out.desc.layout) check_same_tag(inputs[0], out);
    return {std::move(problem), std::move(inputs), std::move(out), has_weights, packs};
  }

  void compute(const Call& call) {
    auto [problem, inputs, out, has_weights, packs] = plan_of(call);
    const std::shared_ptr<dnn::Primitive> primitive = create(problem);
    if (has_weights) check_weights(call, *primitive);
    if (!out.desc.layout) {
      if (!primitive->output().layout)
        throw Unrunnable{"oneDNN gives the result the gaps or the offset of an input"};
      keep(*call.output, core::array_over(core::Memory::allocate(*primitive->output().layout, out.desc.dtype),
                                          call.output->shape()));
      out.data = storage_of(*call.output).memory.data;
    }
    core::Buffer packed;
    if (packs) {
      packed = dnn::allocate_for(primitive->input(1));
      reorder(inputs[1], {primitive->input(1), packed.get()}, dnn::Purpose::staging);
      inputs[1].data = packed.get();
    }
    std::vector<void*> handles;
    handles.reserve(inputs.size());
    for (const Described& input : inputs) handles.push_back(input.data);
    primitive->execute(handles, out.data);
  }

  static void check_same_tag(const Described& x, const Described& y) {
    const std::optional<core::Layout> from =
        x.place().layout.tagged(x.desc.layout->dims == x.desc.dims ? x.desc.layout->tag : "");
    if (!from || !y.place().layout.matches(core::Layout::from_tag(from->tag, y.desc.dims))) {
      throw Unrunnable{"oneDNN's docs want one tag for the source and the result of a resampling"};
    }
  }

  std::vector<const Step*> makers_;  // of each view, by its id
  bool keeps_arrays_ = false;        // past the end of a program
};

}  // namespace

std::unique_ptr<Subject> make_onednn() { return std::make_unique<OnednnSubject>(); }

}  // namespace layoutfuzz::subjects
