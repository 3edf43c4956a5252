// A network on bare oneDNN as an expert writes it: fused, in place, in oneDNN's layouts, with its weights
// packed, its scratchpad shared and its buffers reused.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include <layoutfuzz/core/access.hpp>
#include <layoutfuzz/core/interop.hpp>

namespace layoutfuzz::core {

class ByHand {
 public:
  using Desc = dnnl::memory::desc;
  using Algorithm = dnnl::algorithm;

  /// A buffer, seen in some way.
  struct Tensor {
    std::size_t buffer;
    Desc desc;
    Shape dims;

    Tensor as(const Shape& new_dims, const Shape& strides) const {
      return {buffer, {new_dims, dnnl::memory::data_type::f32, strides}, new_dims};
    }
  };

  /// What a product does after its bias, in this order.
  struct Fused {
    std::optional<float> scale = {};
    std::optional<Tensor> plus = {};
    std::optional<Tensor> onto = {};  ///< the output, whose old contents are added
    std::optional<Algorithm> activation = {};
  };

  Tensor input(const Array& x) {
    const dnnl::memory memory = to_dnnl(read_access(x));
    buffers_.push_back({.data = memory.get_data_handle()});
    return {buffers_.size() - 1, memory.get_desc(), x.shape()};
  }

  Tensor conv(const Tensor& x, const Array& w, const Array& bias, Index stride, const Fused& fused) {
    const Index pad = w.shape()[2] / 2, side = (x.dims[2] - 1) / stride + 1;
    const Shape dims{x.dims[0], w.shape()[0], side, side};
    const auto pd = describe<dnnl::convolution_forward>(
        fused, inference, Algorithm::convolution_direct, open(x.dims), open(w.shape()), plain(bias.shape()),
        open(dims), Shape{stride, stride}, Shape{pad, pad}, Shape{pad, pad});
    return product(pd, in_form(x, pd.src_desc()), packed(w, pd.weights_desc()), input(bias), dims, fused);
  }

  Tensor linear(const Tensor& x, const Array& w, const Array& bias, const Fused& fused) {
    const Shape dims{x.dims[0], w.shape()[1]};
    const auto pd = describe<dnnl::matmul>(fused, x.desc, open(w.shape()), plain(bias.shape()), plain(dims));
    return product(pd, x, packed(w, pd.weights_desc()), input(bias), dims, fused);
  }

  Tensor matmul(const Tensor& a, const Tensor& b, const Shape& dims, const Shape& strides,
                const Fused& fused) {
    const Desc result(dims, dnnl::memory::data_type::f32, strides);
    return product(describe<dnnl::matmul>(fused, a.desc, b.desc, result), a, b, {}, dims, fused);
  }

  Tensor pool(const Tensor& x, Algorithm algorithm, Index kernel, Index stride, Index pad) {
    const Index side = (x.dims[2] + 2 * pad - kernel) / stride + 1;
    const Shape dims{x.dims[0], x.dims[1], side, side};
    const auto pd = describe<Pool>({}, inference, algorithm, x.desc, open(dims), Shape{stride, stride},
                                   Shape{kernel, kernel}, Shape{0, 0}, Shape{pad, pad}, Shape{pad, pad});
    return add(pd, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, fresh(pd.dst_desc(), dims)}});
  }

  Tensor softmax(const Tensor& x) {
    return add(describe<SoftmaxForward>({}, inference, Algorithm::softmax_accurate, x.desc, x.desc,
                                        static_cast<int>(x.dims.size()) - 1),
               {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}});
  }

  Tensor layer_norm(const Tensor& x, const Array& scale, const Array& shift, float epsilon) {
    using Norm = dnnl::layer_normalization_forward;
    const auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
#if DNNL_VERSION_MAJOR < 3
    const auto pd = describe<Norm>({}, inference, x.desc, epsilon, flags);
#else
    const auto pd = describe<Norm>({}, inference, x.desc, x.desc, epsilon, flags);
#endif
    return add(pd, {{DNNL_ARG_SRC, x},
                    {DNNL_ARG_SCALE, input(scale)},
                    {DNNL_ARG_SHIFT, input(shift)},
                    {DNNL_ARG_DST, x}});
  }

  /// Gives each buffer the smallest free block that holds it, and binds the steps' arguments.
  void finish(const Tensor& result) {
    buffers_[result.buffer].last = steps_.size();
    std::multimap<std::size_t, void*> free;
    std::size_t live = 0, most_scratch = 0;
    for (std::size_t now = 0; now < steps_.size(); ++now) {
      for (Storage& buffer : buffers_) {
        if (buffer.bytes == 0 || buffer.first != now) continue;
        auto block = free.lower_bound(buffer.bytes);
        if (block == free.end()) block = free.emplace(buffer.bytes, own(buffer.bytes));
        std::tie(buffer.block_bytes, buffer.data) = *block;
        free.erase(block);
        live += buffer.bytes;
      }
      live_bytes_ = std::max(live_bytes_, live + steps_[now].scratchpad.get_size());
      most_scratch = std::max(most_scratch, steps_[now].scratchpad.get_size());
      for (const Storage& buffer : buffers_) {
        if (buffer.bytes == 0 || buffer.last != now) continue;
        free.emplace(buffer.block_bytes, buffer.data);
        live -= buffer.bytes;
      }
    }
    void* scratchpad = own(most_scratch);
    for (Step& step : steps_) {
      step.arguments[DNNL_ARG_SCRATCHPAD] = {step.scratchpad, engine_, scratchpad};
      for (const auto& [argument, x] : step.tensors)
        step.arguments[argument] = {x.desc, engine_, buffers_[x.buffer].data};
    }
    result_ = {static_cast<const float*>(buffers_[result.buffer].data),
               static_cast<std::size_t>(count(result.dims))};
  }

  void operator()() {
    for (const Step& step : steps_) step.primitive.execute(stream_, step.arguments);
    stream_.wait();
  }

  std::span<const float> result() const { return result_; }

  /// The most that any step needs at once: its scratchpad, and all results that are live.
  std::size_t live_bytes() const { return live_bytes_; }

 private:
#if DNNL_VERSION_MAJOR < 3
  using Pool = dnnl::pooling_v2_forward;
  using SoftmaxForward = dnnl::softmax_v2_forward;
#else
  using Pool = dnnl::pooling_forward;
  using SoftmaxForward = dnnl::softmax_forward;
#endif
  static constexpr dnnl::prop_kind inference = dnnl::prop_kind::forward_inference;

  struct Storage {
    std::size_t bytes = 0;  // none for inputs and weights
    std::size_t first = 0;  // the steps that use it
    std::size_t last = 0;
    std::size_t block_bytes = 0;
    void* data = nullptr;
  };
  struct Step {
    dnnl::primitive primitive;
    Desc scratchpad;
    std::map<int, Tensor> tensors;
    std::unordered_map<int, dnnl::memory> arguments = {};
  };

  static Desc open(const Shape& dims) {
    return {dims, dnnl::memory::data_type::f32, dnnl::memory::format_tag::any};
  }
  static Desc plain(const Shape& dims) {
    return {dims, dnnl::memory::data_type::f32, Layout::row_major(dims).strides};
  }

  static dnnl::primitive_attr attributes_of(const Fused& fused) {
    dnnl::post_ops posts;
    const auto append_eltwise = [&](Algorithm algorithm, float alpha) {
#if DNNL_VERSION_MAJOR < 3
      posts.append_eltwise(1, algorithm, alpha, 0);
#else
      posts.append_eltwise(algorithm, alpha, 0);
#endif
    };
    if (fused.scale) append_eltwise(Algorithm::eltwise_linear, *fused.scale);
    if (fused.plus) posts.append_binary(Algorithm::binary_add, fused.plus->desc);
    if (fused.onto) posts.append_sum();
    if (fused.activation) append_eltwise(*fused.activation, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(posts);
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    return attributes;
  }

  template <class Primitive, class... Arguments>
  typename Primitive::primitive_desc describe(const Fused& fused, const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR < 3
    return {typename Primitive::desc(arguments...), attributes_of(fused), engine_};
#else
    return {engine_, arguments..., attributes_of(fused)};
#endif
  }

  void* own(std::size_t bytes) { return owned_.emplace_back(allocate(bytes)).get(); }

  Tensor fresh(const Desc& desc, const Shape& dims) {
    buffers_.push_back({desc.get_size(), steps_.size()});
    return {buffers_.size() - 1, desc, dims};
  }

  Tensor add(const dnnl::primitive_desc_base& pd, std::map<int, Tensor> tensors) {
    for (const auto& [argument, x] : tensors) buffers_[x.buffer].last = steps_.size();
    return steps_.emplace_back(Step{dnnl::primitive(pd.get()), pd.scratchpad_desc(), std::move(tensors)})
        .tensors.at(DNNL_ARG_DST);
  }

  Tensor product(const dnnl::primitive_desc& pd, const Tensor& x, const Tensor& w,
                 const std::optional<Tensor>& bias, const Shape& dims, const Fused& fused) {
    std::map<int, Tensor> tensors{{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}};
    if (bias) tensors.emplace(DNNL_ARG_BIAS, *bias);
    if (fused.plus)
      tensors.emplace(DNNL_ARG_ATTR_MULTIPLE_POST_OP(fused.scale ? 1 : 0) | DNNL_ARG_SRC_1, *fused.plus);
    tensors.emplace(DNNL_ARG_DST,
                    fused.onto ? in_form(*fused.onto, pd.dst_desc(0)) : fresh(pd.dst_desc(0), dims));
    return add(pd, std::move(tensors));
  }

  Tensor in_form(const Tensor& x, const Desc& desc) {
    if (x.desc == desc) return x;
    return add(dnnl::reorder::primitive_desc(engine_, x.desc, engine_, desc, attributes_of({})),
               {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, fresh(desc, x.dims)}});
  }

  Tensor packed(const Array& w, const Desc& desc) {
    dnnl::memory from = to_dnnl(read_access(w)), to(desc, engine_, own(desc.get_size()));
    dnnl::reorder(from, to).execute(stream_, from, to);
    buffers_.push_back({.data = to.get_data_handle()});
    return {buffers_.size() - 1, desc, w.shape()};
  }

  dnnl::engine engine_ = dnnl_engine();
  dnnl::stream stream_{engine_};
  std::vector<Storage> buffers_;
  std::vector<Buffer> owned_;
  std::vector<Step> steps_;
  std::span<const float> result_;
  std::size_t live_bytes_ = 0;
};

}  // namespace layoutfuzz::core
