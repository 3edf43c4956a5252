#include "reports/repro/kinds.hpp"

#include <stdexcept>
#include <vector>

namespace layoutfuzz::repro {

const Kind& kind_named(std::string_view name) {
  static const std::vector<Kind> kinds{
      {"reorder", "reorder", "{src}, eng, {dst}"},
      {"sum", "sum", "{dst}, scales, srcs"},
      {"concat", "concat", "{dst}, {axis}, srcs"},
      {"binary", "binary", "{algorithm}, {src_0}, {src_1}, {dst}"},
      {"eltwise", "eltwise_forward", "{prop}, {algorithm}, {src}, {dst}, {alpha}, {beta}", "",
       "{prop}, {algorithm}, {src}, {alpha}, {beta}"},
      {"eltwise_grad", "eltwise_backward", "{algorithm}, {diff_src}, {diff_dst}, {src}, {alpha}, {beta}",
       "eltwise", "{algorithm}, {diff_dst}, {src}, {alpha}, {beta}"},
      {"conv", "convolution_forward", "{prop}, {algorithm}, {src}, {weights}, {bias}{dst}, {window}"},
      {"conv_grad_data", "convolution_backward_data",
       "{algorithm}, {diff_src}, {weights}, {diff_dst}, {window}", "conv"},
      {"conv_grad_weights", "convolution_backward_weights",
       "{algorithm}, {src}, {diff_weights}, {diff_dst}, {window}", "conv"},
      {"deconv", "deconvolution_forward", "{prop}, {algorithm}, {src}, {weights}, {bias}{dst}, {window}"},
      {"dense", "inner_product_forward", "{prop}, {src}, {weights}, {bias}{dst}"},
      {"dense_grad_data", "inner_product_backward_data", "{diff_src}, {weights}, {diff_dst}", "dense"},
      {"dense_grad_weights", "inner_product_backward_weights", "{src}, {diff_weights}, {diff_dst}", "dense"},
      {"matmul", "matmul", "{src}, {weights}, {bias}{dst}"},
      {"pool", "pooling_forward", "{prop}, {algorithm}, {src}, {dst}, {window}", "", "",
       "pooling_v2_forward"},
      {"pool_grad", "pooling_backward", "{algorithm}, {diff_src}, {diff_dst}, {window}", "pool", "",
       "pooling_v2_backward"},
      {"softmax", "softmax_forward", "{prop}, {algorithm}, {src}, {dst}, {axis}", "", "",
       "softmax_v2_forward"},
      {"softmax_grad", "softmax_backward", "{algorithm}, {diff_src}, {diff_dst}, {dst}, {axis}", "softmax",
       "", "softmax_v2_backward"},
      {"reduction", "reduction", "{algorithm}, {src}, {dst}, 0.f, 0.f"},
      {"batch_norm", "batch_normalization_forward", "{prop}, {src}, {dst}, {alpha}, {flags}", "",
       "{prop}, {src}, {alpha}, {flags}"},
      {"batch_norm_grad", "batch_normalization_backward",
       "{prop}, {diff_src}, {diff_dst}, {src}, {alpha}, {flags}", "batch_norm",
       "{prop}, {diff_dst}, {src}, {alpha}, {flags}"},
      {"layer_norm", "layer_normalization_forward", "{prop}, {src}, {dst}, {alpha}, {flags}", "",
       "{prop}, {src}, {alpha}, {flags}"},
      {"lrn", "lrn_forward", "{prop}, {algorithm}, {src}, {dst}, {size}, {alpha}, {beta}, {k}", "",
       "{prop}, {algorithm}, {src}, {size}, {alpha}, {beta}, {k}"},
      {"prelu", "prelu_forward", "{prop}, {src}, {weights}, {dst}", "", "{prop}, {src}, {weights}"},
      {"resample", "resampling_forward", "{prop}, {algorithm}, {src}, {dst}"},
      {"shuffle", "shuffle_forward", "{prop}, {src}, {dst}, {axis}, {size}", "",
       "{prop}, {src}, {axis}, {size}"},
  };
  for (const Kind& kind : kinds) {
    if (kind.name == name) return kind;
  }
  throw std::invalid_argument("no kind of primitive is named " + std::string(name));
}

std::pair<float, float> eltwise_parameters(std::string_view algorithm, float alpha, float beta) {
  // 2.6 ignores the parameters of these two.
  if (algorithm == "eltwise_soft_relu") return {1.F, 0.F};
  if (algorithm == "eltwise_hardswish") return {1.F / 6, 0.5F};
  return {alpha, beta};
}

}  // namespace layoutfuzz::repro
