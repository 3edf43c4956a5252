#include "core/onednn/primitive.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <oneapi/dnnl/dnnl_debug.h>

#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"
#include "core/problem/contract.hpp"
#include "core/runtime/observer.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using Pd = std::shared_ptr<dnnl_primitive_desc>;

void check(dnnl_status_t status, std::string_view what, std::string_view kernel = {}) {
  if (status == dnnl_success) return;
  throw std::runtime_error("oneDNN failed " + std::string(what) + std::string(kernel) + ": " +
                           dnnl_status2str(status));
}

// Makes a call that creates, runs or destroys a primitive.
template <class Call>
dnnl_status_t observed(Call call) {
  if (onednn_observer != nullptr) onednn_observer(true);
  const dnnl_status_t status = call();
  if (onednn_observer != nullptr) onednn_observer(false);
  return status;
}

void destroy_pd(dnnl_primitive_desc_t pd) {
  observed([&] { return dnnl_primitive_desc_destroy(pd); });
}

void destroy_primitive(dnnl_primitive_t primitive) {
  observed([&] { return dnnl_primitive_destroy(primitive); });
}

Md argument_md(const Pd& pd, int argument) {
  return release::md_copy(dnnl_primitive_desc_query_md(pd.get(), dnnl_query_exec_arg_md, argument));
}

// The forward problem that a gradient takes as its hint.
std::optional<Problem> forward_of(const Problem& gradient) {
  static const std::map<Kind, Kind> forward_kinds{
      {Kind::eltwise_grad, Kind::eltwise},     {Kind::conv_grad_data, Kind::conv},
      {Kind::conv_grad_weights, Kind::conv},   {Kind::dense_grad_data, Kind::dense},
      {Kind::dense_grad_weights, Kind::dense}, {Kind::pool_grad, Kind::pool},
      {Kind::softmax_grad, Kind::softmax},     {Kind::batch_norm_grad, Kind::batch_norm}};
  const auto kind = forward_kinds.find(gradient.recipe.kind);
  if (kind == forward_kinds.end()) return std::nullopt;
  const auto find = [&](int argument, const Desc& otherwise) -> const Desc& {
    for (const Input& input : gradient.inputs) {
      if (input.argument == argument) return input.desc;
    }
    return otherwise;
  };
  Problem forward{gradient.recipe};
  forward.recipe.kind = kind->second;
  forward.recipe.output_argument = DNNL_ARG_DST;
  forward.recipe.training = true;
  const Desc& x = find(DNNL_ARG_SRC, find(DNNL_ARG_DST, gradient.output));
  const bool has_weights = kind->second == Kind::conv || kind->second == Kind::dense;
  forward.inputs.push_back({DNNL_ARG_SRC, x});
  if (has_weights) forward.inputs.push_back({DNNL_ARG_WEIGHTS, find(DNNL_ARG_WEIGHTS, gradient.output)});
  forward.output = has_weights || kind->second == Kind::pool ? find(DNNL_ARG_DIFF_DST, x) : x;
  return forward;
}

}  // namespace

// Takes a problem through oneDNN's steps. A step that is refused says why in `refusal_`.
class Builder {
 public:
  explicit Builder(const Problem& problem) : problem_(problem) {}

  Primitive::Created build() {
    if (const auto reason = undocumented(problem_)) return {nullptr, std::string(*reason)};
    if (!describe() || !agree()) return {nullptr, refusal_};
    auto built = std::make_shared<Primitive>();
    const char* kernel = nullptr;
    dnnl_primitive_desc_query(pd_.get(), dnnl_query_impl_info_str, 0, static_cast<void*>(&kernel));
    built->kernel_ = kernel;
    built->pd_ = pd_;
    bind(*built);
    if (problem_.recipe.algorithm == dnnl_pooling_max && problem_.recipe.kind == Kind::pool_grad) {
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

  bool describe() {
    // Past this, the numbers of the sources would run into those of other arguments.
    if (problem_.inputs.size() > DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC)
      return refuse("oneDNN takes at most 1024 inputs");
    int post = 0;
    for (const Input& input : problem_.inputs) {
      int argument = input.argument;
      if (argument == 0) {
        while (problem_.posts[post].kind != dnnl_binary) ++post;
        argument = DNNL_ARG_ATTR_MULTIPLE_POST_OP(post++) | DNNL_ARG_SRC_1;
      }
      order_.push_back(argument);
      arguments_.mds[argument] = to_md(input.desc);
    }
    order_.push_back(problem_.recipe.output_argument);
    arguments_.mds[order_.back()] = to_md(problem_.output);
    for (const auto& entry : arguments_.mds) {
      if (!entry.second) return refuse("oneDNN has no descriptor for an operand");
    }

    std::optional<Problem> forward = forward_of(problem_);
    if (forward) {
      Builder hint(*forward);
      if (!hint.describe()) return refuse("oneDNN refuses the forward primitive");
      hint_ = hint.pd_;
    }
    const auto attributes = make_attributes();
    if (!attributes) return refuse("oneDNN refuses the post-ops");
    dnnl_primitive_desc_t pd = nullptr;
    const dnnl_status_t status = observed(
        [&] { return release::create(&pd, problem_.recipe, arguments_, attributes.get(), hint_.get()); });
    if (status != dnnl_success)
      return refuse(std::string("oneDNN refuses the primitive: ") + dnnl_status2str(status));
    pd_.reset(pd, destroy_pd);
    return true;
  }

  static std::shared_ptr<dnnl_primitive_attr> plain_attributes() {
    dnnl_primitive_attr_t raw = nullptr;
    check(dnnl_primitive_attr_create(&raw), "to make attributes");
    dnnl_primitive_attr_set_scratchpad_mode(raw, dnnl_scratchpad_mode_user);
    dnnl_primitive_attr_set_fpmath_mode(raw, dnnl_fpmath_mode_strict);
    return {raw, dnnl_primitive_attr_destroy};
  }

  std::shared_ptr<dnnl_primitive_attr> make_attributes() {
    const Recipe& recipe = problem_.recipe;
    const bool quantizes = recipe.kind == Kind::reorder && !recipe.scales.empty();
    thread_local const auto usual = plain_attributes();
    if (!quantizes && problem_.posts.empty()) return usual;

    auto attributes = plain_attributes();
    dnnl_primitive_attr_t raw = attributes.get();
    if (quantizes)
      constants_ = release::set_quantization(raw, recipe.scales[0], static_cast<std::int32_t>(recipe.size));
    if (problem_.posts.empty()) return attributes;

    dnnl_post_ops_t posts = nullptr;
    check(dnnl_post_ops_create(&posts), "to make post-ops");
    const std::shared_ptr<dnnl_post_ops> owned(posts, dnnl_post_ops_destroy);
    for (int i = 0; i < std::ssize(problem_.posts); ++i) {
      const Fused& post = problem_.posts[i];
      const auto* operand = arguments_[DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1];
      const dnnl_status_t status = post.kind == dnnl_binary
                                       ? dnnl_post_ops_append_binary(posts, post.algorithm, operand)
                                       : release::append(posts, post);
      if (status != dnnl_success) return nullptr;
    }
    return dnnl_primitive_attr_set_post_ops(raw, posts) == dnnl_success ? attributes : nullptr;
  }

  const Desc& asked(std::size_t i) const {
    return i < problem_.inputs.size() ? problem_.inputs[i].desc : problem_.output;
  }

  // Some operands are not part of a primitive's creation, and oneDNN then dictates their descriptors.
  bool agree() {
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const bool of_post = i < problem_.inputs.size() && problem_.inputs[i].argument == 0;
      const Md wanted = of_post ? nullptr : argument_md(pd_, order_[i]);
      if (!wanted) continue;
      Md& given = arguments_.mds[order_[i]];
      const bool open = !asked(i).layout && !asked(i).chosen;
      if (open ? release::type_of(wanted) != release::type_of(given)
               : dnnl_memory_desc_equal(wanted.get(), given.get()) == 0) {
        return refuse("oneDNN dictates another descriptor for an operand");
      }
      if (open) given = wanted;
    }
    return true;
  }

  static Primitive::Slot slot(int argument, const Md& md) {
    dnnl_memory_t memory = nullptr;
    check(dnnl_memory_create(&memory, md.get(), engine(), DNNL_MEMORY_NONE), "to make a memory object");
    return {argument, {memory, dnnl_memory_destroy}};
  }

  void bind(Primitive& built) {
    built.inputs_.reserve(problem_.inputs.size());
    built.slots_.reserve(order_.size() + 1);
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const Md& md = arguments_.mds[order_[i]];
      Desc desc = asked(i).layout || asked(i).chosen ? asked(i) : resolved(asked(i), md);
      built.non_plain_ |= !desc.layout || !desc.layout->is_row_major() || !desc.derivations.empty();
      (i < problem_.inputs.size() ? built.inputs_.emplace_back() : built.output_) = std::move(desc);
      built.slots_.push_back(slot(order_[i], md));
    }
    // A pooling's gradient is told of the source only through its hint.
    if (problem_.recipe.kind == Kind::pool_grad) built.slots_[0].argument = 0;
    for (const release::Constant& constant : constants_) {
      Primitive::Slot& added = built.slots_.emplace_back(
          slot(constant.argument, to_md({constant.dtype, {1}, Layout::row_major({1})})));
      store(constant.dtype, reinterpret_cast<std::byte*>(&added.constant), 0, constant.value);
    }
    std::vector<int> temporaries{DNNL_ARG_SCRATCHPAD, DNNL_ARG_WORKSPACE};
    if (problem_.recipe.kind == Kind::batch_norm_grad) {
      // The gradients that nobody asked for. 2.6 also wants the shift, though no gradient depends on it.
      temporaries.insert(temporaries.end(), {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SCALE});
      if (order_.back() != DNNL_ARG_DIFF_SRC) temporaries.push_back(DNNL_ARG_DIFF_SHIFT);
      if (order_.back() != DNNL_ARG_DIFF_SRC && release_number() < 30000)
        temporaries.push_back(DNNL_ARG_SHIFT);
    }
    for (const int argument : temporaries) {
      const Md md = argument == order_.back() ? nullptr : argument_md(pd_, argument);
      if (md) built.slots_.emplace_back(slot(argument, md)).bytes = bytes_of(md);
    }
  }

  const Problem& problem_;
  std::vector<int> order_;  // the argument of each input, then the output's
  release::Arguments arguments_;
  std::vector<release::Constant> constants_;
  Pd hint_;
  Pd pd_;
  std::string refusal_;
};

Primitive::Created Primitive::create(const Problem& problem) { return Builder(problem).build(); }

void Primitive::execute(const std::vector<void*>& inputs, void* output, Purpose purpose) {
  if (observer) observer({kernel_, purpose == Purpose::staging, non_plain_});
  Buffer workspace;
  if (forward_) {
    for (const Slot& slot : forward_->slots_) {
      if (slot.argument == DNNL_ARG_WORKSPACE) workspace = allocate(slot.bytes);
    }
    forward_->run({inputs[0]}, allocate(bytes_of(to_md(forward_->output_))).get(), workspace.get());
  }
  run(inputs, output, workspace.get());
}

void Primitive::run(const std::vector<void*>& inputs, void* output, void* workspace) {
  // Generating the code waits until now, so that a kernel which the caller turns down can do no harm.
  if (!primitive_) {
    dnnl_primitive_t primitive = nullptr;
    check(observed([&] { return dnnl_primitive_create(&primitive, pd_.get()); }), "to create ", kernel_);
    primitive_.reset(primitive, destroy_primitive);
    for (const Slot& slot : slots_) {
      if (slot.argument != 0) arguments_.push_back({slot.argument, slot.memory.get()});
    }
  }
  std::vector<Buffer> temporaries;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    void* data = &slot.constant;
    if (i <= inputs.size()) {
      data = i < inputs.size() ? inputs[i] : output;
    } else if (slot.argument == DNNL_ARG_WORKSPACE && workspace != nullptr) {
      data = workspace;
    } else if (slot.bytes > 0) {
      data = temporaries.emplace_back(allocate(slot.bytes)).get();
    }
    if (slot.argument != 0) dnnl_memory_set_data_handle(slot.memory.get(), data);
  }
  const auto run_and_wait = [&] {
    dnnl_stream_t own = stream();
    const dnnl_status_t status =
        dnnl_primitive_execute(primitive_.get(), own, static_cast<int>(arguments_.size()), arguments_.data());
    return status == dnnl_success ? dnnl_stream_wait(own) : status;
  };
  check(observed(run_and_wait), "to run ", kernel_);
}

}  // namespace layoutfuzz::core::onednn
