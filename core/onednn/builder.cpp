// How a problem becomes a primitive.
#include <algorithm>
#include <cerrno>

#include "core/onednn/attributes.hpp"
#include "core/onednn/primitive.hpp"
#include "core/onednn/release.hpp"
#include "core/onednn/routine.hpp"
#include "core/onednn/runtime.hpp"
#include "core/onednn/status.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using Pd = std::shared_ptr<dnnl_primitive_desc>;

void destroy_pd(dnnl_primitive_desc_t pd) {
  observed([&] { return dnnl_primitive_desc_destroy(pd); });
}

Md argument_md(const Pd& pd, int argument) {
  return release::md_copy(dnnl_primitive_desc_query_md(pd.get(), dnnl_query_exec_arg_md, argument));
}

}  // namespace

// Takes a problem through oneDNN's steps. A step that is refused says why in `refusal_`.
class Builder {
 public:
  // Each of `fixed` that is not null stands for the descriptor of the operand at its place. `scales` are the
  // values of an attribute that is constant; without them it gets any, for the choice of a kernel.
  explicit Builder(const Problem& problem, std::vector<Md> fixed = {}, std::vector<float> scales = {})
      : problem_(problem), fixed_(std::move(fixed)), scales_(std::move(scales)) {}

  Primitive::Created build() {
    if (problem_.recipe.kind->is_routine) return of_routine();
    if (!describe() || !agree()) return {nullptr, refusal_};
    auto built = std::make_shared<Primitive>(problem_);
    built->kernel_ = kernel_name(pd_.get());
    built->pd_ = pd_;
    built->constant_input_ = constant_input_;
    built->constant_scales_ = scales_;
    bind(*built);
    if (const Operand* filters = problem_.find(Argument::dw_weights)) {
      // No descriptor of them goes into the primitive's creation, so they are always packed.
      const int argument = macro_of(Argument::dw_weights);
      const Md wanted = argument_md(pd_, argument);
      built->packed_input_ = filters - problem_.inputs.data();
      if (wanted)
        built->packer_ =
            Primitive::packer(filters->desc, {{filters->desc.dtype, filters->desc.dims}, wanted}).primitive;
      if (!built->packer_) return {nullptr, "oneDNN cannot pack the weights"};
      built->slots_[built->packed_input_] = slot(argument, wanted);
    }
    if (reads_workspace(problem_.recipe)) {
      built->forward_ = Primitive::create(*forward_of(problem_)).primitive;
      if (!built->forward_) return {nullptr, "oneDNN refuses the forward primitive"};
    }
    return {built};
  }

 private:
  bool refuse(std::string reason) {
    refusal_ = std::move(reason);
    return false;
  }

  // A result that is left open is row-major.
  Primitive::Created of_routine() const {
    const Recipe& recipe = problem_.recipe;
    if (linked_release() < first_release(problem_))
      return {nullptr, "this release of oneDNN lacks a type, a mode or an attribute of the step"};
    if (recipe.passed_over() > 0 && !recipe.kind->lists_implementations())
      return {nullptr, "oneDNN gives no choice of an implementation for this function"};
    auto built = std::make_shared<Primitive>(problem_);
    Problem closed = problem_;
    for (std::vector<Operand>* all : {&closed.inputs, &closed.outputs}) {
      for (Operand& x : *all) {
        if (x.desc.is_open()) x.desc.layout = Layout::row_major(x.desc.dims);
        built->forms_.push_back({x.desc, to_md(x.desc)});
        built->non_plain_ |= !x.desc.layout->is_row_major() || !x.desc.derivations.empty();
      }
    }
    Routine routine = recipe.is("gemm") ? gemm_routine(closed) : recurrent_routine(closed);
    if (!routine.refusal.empty()) return {nullptr, routine.refusal};
    built->kernel_ = std::move(routine.kernel);
    built->routine_ = std::move(routine.run);
    built->routine_bytes_ = routine.temporary_bytes;
    return {built};
  }

  std::size_t operands() const { return problem_.inputs.size() + problem_.outputs.size(); }

  const Operand& operand(std::size_t i) const {
    return i < problem_.inputs.size() ? problem_.inputs[i] : problem_.outputs[i - problem_.inputs.size()];
  }

  bool is_fixed(std::size_t i) const { return i < fixed_.size() && fixed_[i]; }

  bool number_operands() {
    macros_.reserve(operands());
    for (std::size_t i = 0; i < operands(); ++i) {
      const auto& [argument, desc, attribute] = operand(i);
      int macro = macro_of(argument) + (argument == Argument::multiple_src ? static_cast<int>(i) : 0);
      if (argument == Argument::post) {
        const auto [post, which] = problem_.post_of(i);
        macro = DNNL_ARG_ATTR_MULTIPLE_POST_OP(static_cast<int>(post)) |
                (problem_.posts[post].is_prelu() ? DNNL_ARG_WEIGHTS
                 : which == 0                    ? macro
                                                 : DNNL_ARG_SRC_2);
      } else if (attribute) {
        const std::optional<ReleaseAttribute> told =
            attribute_for_release(linked_release(), problem_, operand(i));
        if (!told) return refuse("this release of oneDNN has no scales or zero points of that meaning");
        macro = told->is_constant ? 0 : release::macro_of(*told);
        if (told->is_constant) constant_input_ = i;
        if (told->is_constant) scales_.resize(count(desc.dims), 0.5F);
      }
      macros_.push_back(macro);
    }
    return true;
  }

  // The descriptors that the primitive is made with, which may leave dims to its runs.
  std::vector<Md> announced() const {
    std::vector<Md> mds = mds_;
    for (std::size_t i = 0; problem_.recipe.has_modes() && i < operands(); ++i) {
      if (const int mask = runtime_mask(problem_, operand(i))) mds[i] = with_runtime_dims(mds[i], mask);
    }
    return mds;
  }

  bool describe() {
    const auto creator = release::creators().find(problem_.recipe.kind->name);
    if (creator == release::creators().end()) return refuse("this release of oneDNN has no such primitive");
    // Past this, the numbers of the sources would run into those of other arguments.
    if (problem_.inputs.size() > DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC)
      return refuse("oneDNN takes at most 1024 inputs");
    if (linked_release() < first_release(problem_))
      return refuse("this release of oneDNN lacks a type, a mode or an attribute of the step");
    if (problem_.recipe.passed_over() > 0 && !problem_.recipe.kind->lists_implementations())
      return refuse("oneDNN gives only the first implementation of this primitive");
    if (problem_.recipe.is("conv_depthwise")) {
      for (std::size_t i = 0; i < operands(); ++i) {
        if (operand(i).desc.dtype != DType::f32) return refuse("the depthwise post-op is tested only in f32");
      }
      if (!std::ranges::all_of(problem_.posts, &Post::is_eltwise))
        return refuse("only eltwise post-ops are tested after the depthwise one");
    }
    if (!number_operands()) return false;
    mds_.reserve(operands());
    for (std::size_t i = 0; i < operands(); ++i) {
      mds_.push_back(is_fixed(i) ? fixed_[i] : to_md(operand(i).desc));
      if (!mds_.back()) return refuse("oneDNN has no descriptor for an operand");
    }
    if (const std::optional<Problem> forward = forward_of(problem_)) {
      Builder hint(*forward);
      if (!hint.describe()) return refuse("oneDNN refuses the forward primitive");
      hint_ = hint.pd_;
    }
    announced_ = announced();
    if (std::count(announced_.begin(), announced_.end(), nullptr) > 0)
      return refuse("oneDNN takes run-time dims only with plain strides");
    Attributes attributes = attributes_of(problem_, announced_, scales_);
    if (!attributes.handle) return refuse(attributes.refusal);
    constants_ = std::move(attributes.constants);
    std::vector<std::string> kernels;
    const auto create = [&] {
      dnnl_primitive_desc_t pd = nullptr;
      errno = 0;
      const dnnl_status_t status = observed([&] {
        return creator->second({problem_, announced_, attributes.handle.get(), hint_.get(), &pd, kernels});
      });
      if (status == dnnl_out_of_memory && errno == ENOMEM) throw std::bad_alloc();
      if (status != dnnl_success)
        return refuse(std::string("oneDNN refuses the primitive: ") + dnnl_status2str(status));
      pd_.reset(pd, destroy_pd);
      return true;
    };
    if (!create()) return false;
    if (kernels.empty()) return true;
    // oneDNN's walk through its list loses its place at each implementation that it finds in its cache, and
    // then gives earlier ones again.
    kernels.push_back(kernel_name(pd_.get()));
    std::ranges::sort(kernels);
    if (std::ranges::adjacent_find(kernels) == kernels.end()) return true;
    flush_kernels();
    return create();
  }

  // Some operands are not part of a primitive's creation, and oneDNN then dictates their descriptors.
  bool agree() {
    for (std::size_t i = 0; i < operands(); ++i) {
      const bool own = operand(i).argument != Argument::post && operand(i).argument != Argument::dw_weights &&
                       !operand(i).attribute;
      const Md wanted = own ? argument_md(pd_, macros_[i]) : nullptr;
      const bool open = !operand(i).desc.layout && !is_fixed(i);
      if (!wanted && open && i >= problem_.inputs.size())
        return refuse("oneDNN's primitive has no such result");
      if (!wanted) continue;
      if (open ? release::type_of(wanted) != release::type_of(mds_[i])
               : dnnl_memory_desc_equal(wanted.get(), announced_[i].get()) == 0) {
        return refuse("oneDNN dictates another descriptor for an operand");
      }
      if (open) mds_[i] = wanted;
    }
    return true;
  }

  static Primitive::Slot slot(int argument, const Md& md) {
    dnnl_memory_t memory = nullptr;
    check(dnnl_memory_create(&memory, md.get(), engine(), DNNL_MEMORY_NONE), "to make a memory object");
    return {argument, {memory, dnnl_memory_destroy}};
  }

  static Primitive::Slot host_slot(int argument, const Md& md) {
    dnnl_memory_t memory = nullptr;
    check(release::make_host_scalar(&memory, release::type_of(md)), "to make a scalar");
    return {.argument = argument, .memory = {memory, dnnl_memory_destroy}, .is_on_host = true};
  }

  void bind(Primitive& built) {
    built.forms_.reserve(operands());
    built.slots_.reserve(operands() + 1);
    for (std::size_t i = 0; i < operands(); ++i) {
      const MemoryForm& form = built.forms_.emplace_back(resolved(operand(i).desc, mds_[i]));
      built.non_plain_ |= !form.layout || !form.layout->is_row_major() || !form.derivations.empty();
      const bool is_on_host =
          operand(i).attribute && attribute_for_release(linked_release(), problem_, operand(i))->is_on_host;
      built.slots_.push_back((is_on_host ? host_slot : slot)(macros_[i], mds_[i]));
    }
    // A pooling's gradient is told of the source only through its hint.
    if (problem_.recipe.is("pool_grad")) built.slots_[0].argument = 0;
    for (const release::Constant& constant : constants_) {
      Primitive::Slot& added = built.slots_.emplace_back(
          slot(constant.argument, to_md(Desc::of(constant.dtype, Layout::row_major({1})))));
      store(constant.dtype, reinterpret_cast<std::byte*>(&added.constant), 0, constant.value);
    }
    std::vector<int> temporaries{DNNL_ARG_SCRATCHPAD, DNNL_ARG_WORKSPACE};
    for (const Argument spare : spare_arguments(problem_)) temporaries.push_back(macro_of(spare));
    for (const int argument : temporaries) {
      if (const Md md = argument_md(pd_, argument))
        built.slots_.emplace_back(slot(argument, md)).bytes = bytes_of(md);
    }
  }

  const Problem& problem_;
  std::vector<Md> fixed_;
  std::vector<float> scales_;
  std::optional<std::size_t> constant_input_;
  std::vector<int> macros_;  // the DNNL_ARG_* of each input, then of each output
  std::vector<Md> mds_;      // in that order too
  std::vector<Md> announced_;
  std::vector<release::Constant> constants_;
  Pd hint_;
  Pd pd_;
  std::string refusal_;
};

Primitive::Created Primitive::create(const Problem& problem) { return Builder(problem).build(); }

Primitive::Created Primitive::packer(const Desc& from, const MemoryForm& to) {
  return Builder(reorder_problem(from, to), {nullptr, to.md}).build();
}

std::shared_ptr<Primitive> Primitive::with_scales(const std::vector<float>& scales) const {
  std::vector<Md> mds;
  mds.reserve(forms_.size());
  for (const MemoryForm& form : forms_) mds.push_back(form.md);
  const auto same_kernel = [&](Problem problem) {
    // Fewer implementations may take the descriptors that this one chose.
    problem.recipe.set_mode("implementation", "first");
    Created created = Builder(problem, mds, scales).build();
    while (problem_.recipe.passed_over() > 0 && created.primitive && created.primitive->kernel_ != kernel_ &&
           problem.recipe.pass_over())
      created = Builder(problem, mds, scales).build();
    return created;
  };
  Created created = same_kernel(problem_);
  if (!created.primitive) {
    // oneDNN takes scales of 1 for none, and has some kernels only for a problem with attributes.
    Problem with_identity = problem_;
    with_identity.posts.push_back({"eltwise_linear", 1, 0});
    created = same_kernel(std::move(with_identity));
  }
  if (!created.primitive) throw std::runtime_error("with its real scales, " + created.refusal);
  return std::move(created.primitive);
}

}  // namespace layoutfuzz::core::onednn
