// One row for each kind of primitive: the call that makes its primitive descriptor, in 2.6 and in 3.x.
#include <array>
#include <tuple>

#include "core/onednn/names.hpp"
#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"
#include "core/problem/recurrent.hpp"

// Macros, since each release declares only its own functions.
#define ONEDNN_RELEASE (DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR)
#if ONEDNN_RELEASE < 300
#define RENAMED_CREATOR(old_name, name) dnnl_##old_name##_desc_init
#else
#define RENAMED_CREATOR(old_name, name) dnnl_##name##_primitive_desc_create
#endif
#define CREATOR(name) RENAMED_CREATOR(name, name)
#if ONEDNN_RELEASE < 300
#define LSTM_CREATOR(name) dnnl_##name##_desc_init_v3
#else
#define LSTM_CREATOR(name) CREATOR(name)
#endif
#if ONEDNN_RELEASE < 304
#define TYPED_CREATOR(name) CREATOR(name)
#else
#define TYPED_CREATOR(name) dnnl_##name##_primitive_desc_create_v2
#endif

namespace layoutfuzz::core::onednn::release {
namespace {

using C = const Creation&;

#if ONEDNN_RELEASE < 300
// Fills an operation descriptor, and makes a primitive descriptor of it.
template <class Operation, class... Parameters, class... Given>
dnnl_status_t create(C c, dnnl_status_t (*init)(Operation*, Parameters...), Given... given) {
  Operation operation{};
  dnnl_status_t status = init(&operation, given...);
  if (status != dnnl_success) return status;
  dnnl_primitive_desc_iterator_t raw = nullptr;
  status = dnnl_primitive_desc_iterator_create(&raw, &operation, c.attributes, engine(), c.hint);
  const std::unique_ptr<dnnl_primitive_desc_iterator, dnnl_status_t (*)(dnnl_primitive_desc_iterator_t)>
      iterator(raw, dnnl_primitive_desc_iterator_destroy);
  for (int i = 0; status == dnnl_success && i < c.problem.recipe.passed_over(); ++i) {
    dnnl_primitive_desc_t passed = dnnl_primitive_desc_iterator_fetch(raw);
    c.passed.push_back(kernel_name(passed));
    dnnl_primitive_desc_destroy(passed);
    status = dnnl_primitive_desc_iterator_next(raw);
  }
  if (status == dnnl_success) *c.result = dnnl_primitive_desc_iterator_fetch(raw);
  return status;
}

// A sum or a concat.
template <class Function, class Parameter>
dnnl_status_t of_sources(C c, Function function, Parameter parameter) {
  std::vector<dnnl_memory_desc_t> all;
  for (const auto* source : c.all(Argument::multiple_src)) all.push_back(*source);
  return function(c.result, c[Argument::dst], static_cast<int>(all.size()), parameter, all.data(),
                  c.attributes, engine());
}
#else
template <class Function, class... Given>
dnnl_status_t create(C c, Function function, Given... given) {
  dnnl_status_t status = function(c.result, engine(), given..., c.attributes);
  for (int i = 0; status == dnnl_success && i < c.problem.recipe.passed_over(); ++i) {
    c.passed.push_back(kernel_name(*c.result));
    status = dnnl_primitive_desc_next_impl(*c.result);
    if (status != dnnl_success) dnnl_primitive_desc_destroy(*c.result);
  }
  return status;
}

template <class Function, class Parameter>
dnnl_status_t of_sources(C c, Function function, Parameter parameter) {
  const auto all = c.all(Argument::multiple_src);
  return create(c, function, c[Argument::dst], static_cast<int>(all.size()), parameter, all.data());
}
#endif

// An argument that the function has from that release on. Where 2.6 has one descriptor for a source and its
// result, the caller notices if the result's differs.
template <int Release, class T>
auto since([[maybe_unused]] T argument) {
  if constexpr (ONEDNN_RELEASE >= Release) {
    return std::tuple(argument);
  } else {
    return std::tuple<>();
  }
}

// A tuple among `given` stands for its elements.
template <class Function, class... Given>
dnnl_status_t forward(C c, Function function, Given... given) {
  return std::apply([&](auto... arguments) { return create(c, function, arguments...); },
                    std::tuple_cat(std::tuple(given)...));
}

template <class Function, class... Given>
dnnl_status_t backward(C c, Function function, Given... given) {
  return forward(c, function, given..., since<300>(c.hint));
}

auto alpha_and_beta(C c) {
  return eltwise_parameters(c.problem.recipe.algorithm, c.real("alpha"), c.real("beta"));
}

auto window(C c) {
  return std::tuple(c.dims("stride"), c.dims("dilation"), c.dims("pad"), c.dims("pad_end"));
}

auto pooling_window(C c) {
  return std::tuple(c.dims("stride"), c.dims("kernel"), c.dims("dilation"), c.dims("pad"), c.dims("pad_end"));
}

auto scale_type(C c) {
  const onednn::Operand* scale = c.problem.find(Argument::scale);
  return since<304>(scale != nullptr ? type_of(c.mds[scale - c.problem.inputs.data()]) : dnnl_f32);
}

// A normalization computes it even if nobody asks for it.
auto gradient_of_source(C c) {
  return since<300>(c[Argument::diff_src] != nullptr ? c[Argument::diff_src] : c[Argument::diff_dst]);
}

dnnl_status_t layer_normalization(C c, unsigned flags) {
  const auto* statistics = c[Argument::mean] != nullptr ? c[Argument::mean] : c[Argument::variance];
  return forward(c, TYPED_CREATOR(layer_normalization_forward), c.direction(), c[Argument::src],
                 since<300>(c[Argument::dst]), statistics, scale_type(c), c.real("epsilon"), flags);
}

// Its attributes have the depthwise convolution.
dnnl_status_t pointwise_convolution(C c) {
  const Md middle = to_md(before_depthwise(c.problem));
  const dnnl_dims_t ones{1, 1}, zeros{};
  return forward(c, CREATOR(convolution_forward), c.direction(), dnnl_convolution_direct, c[Argument::src],
                 c[Argument::weights], c[Argument::bias], middle.get(), &ones[0], since<300>(&zeros[0]),
                 &zeros[0], &zeros[0]);
}

// `Described` is the number of descriptors that the forward function takes. `before` and `after` are tuples
// of what only the cell's functions take.
template <std::size_t Described, class Forward, class Backward, class Before = std::tuple<>,
          class After = std::tuple<>>
dnnl_status_t recurrent_cell(C c, Forward of_forward, Backward of_backward, Before before = {},
                             After after = {}) {
  constexpr std::array directions{dnnl_unidirectional_left2right, dnnl_unidirectional_right2left,
                                  dnnl_bidirectional_concat, dnnl_bidirectional_sum};
  const std::vector<Argument> arguments = described_arguments(c.problem);
  const auto descriptors = [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    return std::tuple(c[arguments.at(Place)]...);
  };
  const dnnl_rnn_direction_t direction = directions.at(c.integer("direction"));
  // The one flag is `diff_weights_overwrite`.
  const auto flags = static_cast<unsigned>(c.integer("gradients"));
  if (c.problem.recipe.is("rnn"))
    return forward(c, of_forward, c.direction(), before, direction,
                   descriptors(std::make_index_sequence<Described>()), flags, after);
  return backward(c, of_backward, dnnl_backward, before, direction,
                  descriptors(std::make_index_sequence<2 * Described>()), flags, after);
}

dnnl_status_t recurrent_network(C c) {
  const std::string cell = cell_name(c.problem);
  if (cell == "lstm") return recurrent_cell<11>(c, LSTM_CREATOR(lstm_forward), LSTM_CREATOR(lstm_backward));
  if (cell == "gru") return recurrent_cell<7>(c, CREATOR(gru_forward), CREATOR(gru_backward));
  if (cell == "lbr_gru") return recurrent_cell<7>(c, CREATOR(lbr_gru_forward), CREATOR(lbr_gru_backward));
  if (cell == "augru") return recurrent_cell<8>(c, CREATOR(augru_forward), CREATOR(augru_backward));
  if (cell == "lbr_augru")
    return recurrent_cell<8>(c, CREATOR(lbr_augru_forward), CREATOR(lbr_augru_backward));
  return recurrent_cell<7>(c, CREATOR(vanilla_rnn_forward), CREATOR(vanilla_rnn_backward),
                           std::tuple(value_of(algorithm_names(), activation_name(c.problem))),
                           std::tuple(c.real("alpha"), 0.F));
}

}  // namespace

const Creators& creators() {
  using enum Argument;
  // clang-format off
  static const Creators table{
      {"reorder", [](C c) {
         return dnnl_reorder_primitive_desc_create(c.result, c[src], engine(), c[dst], engine(), c.attributes);
       }},
      {"sum", [](C c) {
         return of_sources(c, dnnl_sum_primitive_desc_create, c.problem.recipe.reals("scales").data());
       }},
      {"concat", [](C c) { return of_sources(c, dnnl_concat_primitive_desc_create, c.axis()); }},
      {"binary", [](C c) { return forward(c, CREATOR(binary), c.algorithm(), c[src], c[src_1], c[dst]); }},
      {"eltwise", [](C c) {
         return forward(c, CREATOR(eltwise_forward), c.direction(), c.algorithm(), c[src], since<300>(c[dst]),
                        alpha_and_beta(c));
       }},
      {"eltwise_grad", [](C c) {
         return backward(c, CREATOR(eltwise_backward), c.algorithm(), since<300>(c[diff_src]), c[diff_dst],
                         c[src], alpha_and_beta(c));
       }},
      {"conv", [](C c) {
         return forward(c, RENAMED_CREATOR(dilated_convolution_forward, convolution_forward), c.direction(),
                        c.algorithm(), c[src], c[weights], c[bias], c[dst], window(c));
       }},
      {"conv_grad_data", [](C c) {
         return backward(c, RENAMED_CREATOR(dilated_convolution_backward_data, convolution_backward_data),
                         c.algorithm(), c[diff_src], c[weights], c[diff_dst], window(c));
       }},
      {"conv_grad_weights", [](C c) {
         return backward(c, RENAMED_CREATOR(dilated_convolution_backward_weights, convolution_backward_weights),
                         c.algorithm(), c[src], c[diff_weights], c[diff_bias], c[diff_dst], window(c));
       }},
      {"deconv", [](C c) {
         return forward(c, RENAMED_CREATOR(dilated_deconvolution_forward, deconvolution_forward), c.direction(),
                        c.algorithm(), c[src], c[weights], c[bias], c[dst], window(c));
       }},
      {"deconv_grad_data", [](C c) {
         return backward(c, RENAMED_CREATOR(dilated_deconvolution_backward_data, deconvolution_backward_data),
                         c.algorithm(), c[diff_src], c[weights], c[diff_dst], window(c));
       }},
      {"deconv_grad_weights", [](C c) {
         return backward(c, RENAMED_CREATOR(dilated_deconvolution_backward_weights, deconvolution_backward_weights),
                         c.algorithm(), c[src], c[diff_weights], c[diff_bias], c[diff_dst], window(c));
       }},
      {"conv_depthwise", pointwise_convolution},
      {"dense", [](C c) {
         return forward(c, CREATOR(inner_product_forward), c.direction(), c[src], c[weights], c[bias], c[dst]);
       }},
      {"dense_grad_data", [](C c) {
         return backward(c, CREATOR(inner_product_backward_data), c[diff_src], c[weights], c[diff_dst]);
       }},
      {"dense_grad_weights", [](C c) {
         return backward(c, CREATOR(inner_product_backward_weights), c[src], c[diff_weights], c[diff_bias],
                         c[diff_dst]);
       }},
      {"matmul", [](C c) { return forward(c, CREATOR(matmul), c[src], c[weights], c[bias], c[dst]); }},
      {"pool", [](C c) {
         return forward(c, RENAMED_CREATOR(pooling_v2_forward, pooling_forward), c.direction(), c.algorithm(),
                        c[src], c[dst], pooling_window(c));
       }},
      {"pool_grad", [](C c) {
         return backward(c, RENAMED_CREATOR(pooling_v2_backward, pooling_backward), c.algorithm(), c[diff_src],
                         c[diff_dst], pooling_window(c));
       }},
      {"softmax", [](C c) {
         return forward(c, RENAMED_CREATOR(softmax_v2_forward, softmax_forward), c.direction(), c.algorithm(),
                        c[src], c[dst], c.axis());
       }},
      {"softmax_grad", [](C c) {
         return backward(c, RENAMED_CREATOR(softmax_v2_backward, softmax_backward), c.algorithm(), c[diff_src],
                         c[diff_dst], c[dst], c.axis());
       }},
      {"reduction", [](C c) { return forward(c, CREATOR(reduction), c.algorithm(), c[src], c[dst], c.real("p"), c.real("eps")); }},
      {"batch_norm", [](C c) {
         return forward(c, CREATOR(batch_normalization_forward), c.direction(), c[src], since<300>(c[dst]),
                        c.real("epsilon"), c.flags());
       }},
      {"batch_norm_grad", [](C c) {
         return backward(c, CREATOR(batch_normalization_backward), dnnl_backward,
                         gradient_of_source(c), c[diff_dst], c[src],
                         c.real("epsilon"), c.flags());
       }},
      {"layer_norm", [](C c) { return layer_normalization(c, c.flags()); }},
      {"layer_norm_grad", [](C c) {
         return backward(c, TYPED_CREATOR(layer_normalization_backward), dnnl_backward, gradient_of_source(c),
                         c[diff_dst], c[src], c[mean], scale_type(c), scale_type(c), c.real("epsilon"), c.flags());
       }},
      {"lrn", [](C c) {
         return forward(c, CREATOR(lrn_forward), c.direction(), c.algorithm(), c[src], since<300>(c[dst]),
                        c.integer("size"), c.real("alpha"), c.real("beta"), c.real("k"));
       }},
      {"prelu", [](C c) {
         return forward(c, CREATOR(prelu_forward), c.direction(), c[src], c[weights], since<300>(c[dst]));
       }},
      {"resample", [](C c) {
         return forward(c, CREATOR(resampling_forward), c.direction(), c.algorithm(), nullptr, c[src], c[dst]);
       }},
      {"lrn_grad", [](C c) {
         return backward(c, CREATOR(lrn_backward), c.algorithm(), since<300>(c[diff_src]), c[diff_dst], c[src],
                         c.integer("size"), c.real("alpha"), c.real("beta"), c.real("k"));
       }},
      {"prelu_grad", [](C c) {
         return backward(c, CREATOR(prelu_backward), c[src], c[weights], c[ONEDNN_RELEASE < 300 ? diff_dst : diff_src],
                         c[c[diff_weights] != nullptr ? diff_weights : weights], since<300>(c[diff_dst]));
       }},
      {"resample_grad", [](C c) {
         return backward(c, CREATOR(resampling_backward), c.algorithm(), nullptr, c[diff_src], c[diff_dst]);
       }},
      {"shuffle", [](C c) {
         return forward(c, CREATOR(shuffle_forward), c.direction(), c[src], since<300>(c[dst]), c.axis(),
                        c.integer("group_size"));
       }},
      {"rnn", recurrent_network},
      {"rnn_grad", recurrent_network},
#if ONEDNN_RELEASE >= 303
      {"group_norm", [](C c) {
         return forward(c, CREATOR(group_normalization_forward), c.direction(), c[src], c[dst],
                        c.integer("groups"), c.real("epsilon"), c.flags());
       }},
      {"group_norm_grad", [](C c) {
         return backward(c, CREATOR(group_normalization_backward), dnnl_backward, gradient_of_source(c), c[diff_dst],
                         c[src], c.integer("groups"), c.real("epsilon"), c.flags());
       }},
#endif
#if ONEDNN_RELEASE >= 307
      {"select", [](C c) {
         return forward(c, dnnl_binary_primitive_desc_create_v2, c.algorithm(), c[src], c[src_1], c[src_2],
                        c[dst]);
       }},
#endif
#if ONEDNN_RELEASE >= 309
      {"rms_norm", [](C c) { return layer_normalization(c, c.flags() | dnnl_rms_norm); }},
#endif
  };
  // clang-format on
  return table;
}

}  // namespace layoutfuzz::core::onednn::release

#undef TYPED_CREATOR
#undef LSTM_CREATOR
#undef CREATOR
#undef RENAMED_CREATOR
#undef ONEDNN_RELEASE
