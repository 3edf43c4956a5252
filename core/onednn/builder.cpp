// How a problem becomes a primitive.
#include <algorithm>
#include <cerrno>

#include "core/onednn/names.hpp"
#include "core/onednn/primitive.hpp"
#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"
#include "core/onednn/status.hpp"
#include "core/problem/contract.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using Pd = std::shared_ptr<dnnl_primitive_desc>;

void destroy_pd(dnnl_primitive_desc_t pd) {
  observed([&] { return dnnl_primitive_desc_destroy(pd); });
}

Md argument_md(const Pd& pd, int argument) {
  return release::md_copy(dnnl_primitive_desc_query_md(pd.get(), dnnl_query_exec_arg_md, argument));
}

int macro_for(Attribute::Role role) {
#if DNNL_VERSION_MAJOR < 3
  return role == Attribute::Role::scales ? DNNL_ARG_ATTR_OUTPUT_SCALES : DNNL_ARG_ATTR_ZERO_POINTS;
#else
  return role == Attribute::Role::scales ? DNNL_ARG_ATTR_SCALES : DNNL_ARG_ATTR_ZERO_POINTS;
#endif
}

std::shared_ptr<dnnl_primitive_attr> plain_attributes() {
  dnnl_primitive_attr_t raw = nullptr;
  check(dnnl_primitive_attr_create(&raw), "to make attributes");
  dnnl_primitive_attr_set_scratchpad_mode(raw, dnnl_scratchpad_mode_user);
  dnnl_primitive_attr_set_fpmath_mode(raw, dnnl_fpmath_mode_strict);
  return {raw, dnnl_primitive_attr_destroy};
}

}  // namespace

// Takes a problem through oneDNN's steps. A step that is refused says why in `refusal_`.
class Builder {
 public:
  // `output` stands for the descriptor of the problem's first output, if it is not null.
  explicit Builder(const Problem& problem, Md output = nullptr)
      : problem_(problem), output_(std::move(output)) {}

  Primitive::Created build() {
    if (!describe() || !agree()) return {nullptr, refusal_};
    auto built = std::make_shared<Primitive>(problem_);
    const char* kernel = nullptr;
    dnnl_primitive_desc_query(pd_.get(), dnnl_query_impl_info_str, 0, static_cast<void*>(&kernel));
    built->kernel_ = kernel;
    built->pd_ = pd_;
    bind(*built);
    if (problem_.recipe.is("pool_grad") && problem_.recipe.algorithm == "pooling_max") {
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

  std::size_t operands() const { return problem_.inputs.size() + problem_.outputs.size(); }

  const Operand& operand(std::size_t i) const {
    return i < problem_.inputs.size() ? problem_.inputs[i] : problem_.outputs[i - problem_.inputs.size()];
  }

  void number_operands() {
    int post = 0;
    macros_.reserve(operands());
    for (std::size_t i = 0; i < operands(); ++i) {
      const auto& [argument, desc, attribute] = operand(i);
      int macro = macro_of(argument) + (argument == Argument::multiple_src ? static_cast<int>(i) : 0);
      if (attribute) macro |= macro_for(attribute->role);
      if (argument == Argument::post) {
        while (!problem_.posts.at(post).is_binary()) ++post;
        macro |= DNNL_ARG_ATTR_MULTIPLE_POST_OP(post++);
      }
      macros_.push_back(macro);
    }
  }

  bool describe() {
    const auto creator = release::creators().find(problem_.recipe.kind->name);
    if (creator == release::creators().end()) return refuse("this release of oneDNN has no such primitive");
    // Past this, the numbers of the sources would run into those of other arguments.
    if (problem_.inputs.size() > DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC)
      return refuse("oneDNN takes at most 1024 inputs");
    number_operands();
    mds_.reserve(operands());
    for (std::size_t i = 0; i < operands(); ++i) {
      mds_.push_back(output_ && i == problem_.inputs.size() ? output_ : to_md(operand(i).desc));
      if (!mds_.back()) return refuse("oneDNN has no descriptor for an operand");
    }
    if (const std::optional<Problem> forward = forward_of(problem_)) {
      Builder hint(*forward);
      if (!hint.describe()) return refuse("oneDNN refuses the forward primitive");
      hint_ = hint.pd_;
    }
    const auto attributes = make_attributes();
    if (!attributes) return false;
    dnnl_primitive_desc_t pd = nullptr;
    errno = 0;
    const dnnl_status_t status = observed([&] {
      return creator->second({problem_, mds_, attributes.get(), hint_.get(), &pd});
    });
    if (status == dnnl_out_of_memory && errno == ENOMEM) throw std::bad_alloc();
    if (status != dnnl_success)
      return refuse(std::string("oneDNN refuses the primitive: ") + dnnl_status2str(status));
    pd_.reset(pd, destroy_pd);
    return true;
  }

  std::shared_ptr<dnnl_primitive_attr> make_attributes() {
    const Recipe& recipe = problem_.recipe;
    const bool quantizes =
        recipe.is("reorder") && (recipe.real("scale") != 1 || recipe.integer("zero_point") != 0);
    const bool decompresses = decompresses_weights(problem_);
    thread_local const auto usual = plain_attributes();
    if (!quantizes && !decompresses && problem_.posts.empty() && !problem_.inputs.back().attribute)
      return usual;
    auto attributes = plain_attributes();
    dnnl_primitive_attr_t raw = attributes.get();
    if (quantizes) {
      constants_ = release::set_quantization(raw, recipe.real("scale"),
                                             static_cast<std::int32_t>(recipe.integer("zero_point")));
    }
    if (decompresses)
      check(release::decompress_weights(raw, problem_.inputs[0].desc.dtype),
            "to set the mode of its arithmetic");
    return set_attribute_operands(raw) && set_posts(raw) ? attributes : nullptr;
  }

  bool set_attribute_operands(dnnl_primitive_attr_t attributes) {
    for (std::size_t i = 0; i < problem_.inputs.size(); ++i) {
      const auto& [argument, desc, attribute] = problem_.inputs[i];
      if (attribute && release::set_attribute(attributes, macro_of(argument), *attribute,
                                              release::type_of(mds_[i])) != dnnl_success)
        return refuse("oneDNN refuses the scales or the zero points");
    }
    return true;
  }

  bool set_posts(dnnl_primitive_attr_t attributes) {
    dnnl_post_ops_t posts = nullptr;
    check(dnnl_post_ops_create(&posts), "to make post-ops");
    const std::shared_ptr<dnnl_post_ops> owned(posts, dnnl_post_ops_destroy);
    std::size_t next = 0;
    const auto append = [&](const Post& post) {
      if (!post.is_binary()) return release::append(posts, post) == dnnl_success;
      while (problem_.inputs.at(next).argument != Argument::post) ++next;
      return dnnl_post_ops_append_binary(posts, value_of(algorithm_names(), post.algorithm),
                                         mds_[next++].get()) == dnnl_success;
    };
    return (std::all_of(problem_.posts.begin(), problem_.posts.end(), append) &&
            dnnl_primitive_attr_set_post_ops(attributes, posts) == dnnl_success) ||
           refuse("oneDNN refuses the post-ops");
  }

  // Some operands are not part of a primitive's creation, and oneDNN then dictates their descriptors.
  bool agree() {
    for (std::size_t i = 0; i < operands(); ++i) {
      const bool own = operand(i).argument != Argument::post && !operand(i).attribute;
      const Md wanted = own ? argument_md(pd_, macros_[i]) : nullptr;
      if (!wanted) continue;
      const bool open = !operand(i).desc.layout && mds_[i] != output_;
      if (open ? release::type_of(wanted) != release::type_of(mds_[i])
               : dnnl_memory_desc_equal(wanted.get(), mds_[i].get()) == 0) {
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

  void bind(Primitive& built) {
    built.forms_.reserve(operands());
    built.slots_.reserve(operands() + 1);
    for (std::size_t i = 0; i < operands(); ++i) {
      const Form& form = built.forms_.emplace_back(resolved(operand(i).desc, mds_[i]));
      built.non_plain_ |= !form.layout || !form.layout->is_row_major() || !form.derivations.empty();
      built.slots_.push_back(slot(macros_[i], mds_[i]));
    }
    // A pooling's gradient is told of the source only through its hint.
    if (problem_.recipe.is("pool_grad")) built.slots_[0].argument = 0;
    for (const release::Constant& constant : constants_) {
      Primitive::Slot& added = built.slots_.emplace_back(
          slot(constant.argument, to_md(Desc::of(constant.dtype, Layout::row_major({1})))));
      store(constant.dtype, reinterpret_cast<std::byte*>(&added.constant), 0, constant.value);
    }
    std::vector<int> temporaries{DNNL_ARG_SCRATCHPAD, DNNL_ARG_WORKSPACE};
    if (problem_.recipe.is("batch_norm_grad")) {
      // The gradients that nobody asked for. 2.6 also wants the shift, though no gradient depends on it.
      const bool shifts = flags_of(problem_).shift;
      temporaries.insert(temporaries.end(), {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SCALE});
      if (shifts) temporaries.push_back(DNNL_ARG_DIFF_SHIFT);
      if (shifts && release_number() < 30000) temporaries.push_back(DNNL_ARG_SHIFT);
    }
    for (const int argument : temporaries) {
      const bool given = std::find(macros_.begin(), macros_.end(), argument) != macros_.end();
      if (const Md md = given ? nullptr : argument_md(pd_, argument))
        built.slots_.emplace_back(slot(argument, md)).bytes = bytes_of(md);
    }
  }

  const Problem& problem_;
  Md output_;
  std::vector<int> macros_;  // the DNNL_ARG_* of each input, then of each output
  std::vector<Md> mds_;      // in that order too
  std::vector<release::Constant> constants_;
  Pd hint_;
  Pd pd_;
  std::string refusal_;
};

Primitive::Created Primitive::create(const Problem& problem) { return Builder(problem).build(); }

Primitive::Created Primitive::packer(const Desc& from, const Form& to) {
  return Builder(reorder_problem(from, to), to.md).build();
}

}  // namespace layoutfuzz::core::onednn
