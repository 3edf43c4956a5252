#include <algorithm>
#include <map>

#include <layoutfuzz/core/operators.hpp>

#include "harness/language/operators/sliding.hpp"
#include "harness/subjects/arrays.hpp"

namespace layoutfuzz::subjects {
namespace {

struct Given {
  const Step& step;
  const std::vector<core::Array>& in;
  const Shape& shape;

  std::optional<core::Array> optional(std::size_t i) const {
    return i < in.size() ? std::optional(in[i]) : std::nullopt;
  }
  std::optional<core::Affine> affine() const {
    return in.size() > 1 ? std::optional(core::Affine{in[1], in[2]}) : std::nullopt;
  }
  std::optional<core::Statistics> statistics() const {
    return in.size() > 3 ? std::optional(core::Statistics{in[3], in[4]}) : std::nullopt;
  }

  Index axis() const { return Signature{step, {in[0].shape()}}.axis(); }
  Shape spatial(std::string_view key) const { return spatial_key(step, key, shape.size() - 2); }
  core::Window window() const {
    return {spatial("stride"), spatial("dilation"), spatial("pad"), spatial("pad_end")};
  }
  core::Softmax softmax() const {
    return step.op->name.starts_with("log_") ? core::Softmax::logarithm : core::Softmax::plain;
  }

  template <class Enum>
  Enum mode() const {
    return static_cast<Enum>(step.choice("mode"));
  }

  core::Activation activation() const {
    const auto parameter = [&](const char* key) { return step.op->key(key) != nullptr ? step.real(key) : 0; };
    const std::string_view name = step.op->name;
    return {unary_named(name.substr(0, name.find("_grad"))), parameter("alpha"), parameter("beta")};
  }

  core::NormGradient norm_gradient() const {
    if (step.op->name.ends_with("_scale")) return core::NormGradient::scale;
    return step.op->name.ends_with("_shift") ? core::NormGradient::shift : core::NormGradient::data;
  }

  std::vector<float> scales() const {
    std::vector<float> all;
    for (const double scale : step.value("scales").numbers) all.push_back(static_cast<float>(scale));
    return all;
  }
};

// The language lists a family's operators in the order of the core's enum.
std::size_t place_in_family(std::string_view name) {
  const Operator* op = find_operator(name);
  return std::count_if(operators().data(), op,
                       [&](const Operator& other) { return other.family == op->family; });
}

}  // namespace

core::Unary unary_named(std::string_view name) { return static_cast<core::Unary>(place_in_family(name)); }

core::Binary binary_named(std::string_view name) { return static_cast<core::Binary>(place_in_family(name)); }

core::Operation bind_step(const Step& step, const std::vector<core::Array>& inputs, const Shape& shape) {
  using G = const Given&;
  static const std::map<std::string_view, core::Operation (*)(G)> by_family{
      {"copy",
       [](G g) {
         return core::copy_as(g.in[0], g.shape, g.step.real("scale"),
                              static_cast<std::int32_t>(g.step.integer("zero_point")));
       }},
      {"flatten", [](G g) { return core::flatten(g.in[0]); }},
      {"flip", [](G g) { return core::flip(g.in[0], g.axis()); }},
      {"concat", [](G g) { return core::concat(g.in, g.axis()); }},
      {"shuffle", [](G g) { return core::shuffle(g.in[0], g.axis(), g.step.integer("groups")); }},
      {"resample", [](G g) { return core::resample(g.in[0], g.shape, g.mode<core::Resampling>()); }},
      {"binary", [](G g) { return core::binary(binary_named(g.step.op->name), g.in[0], g.in[1]); }},
      {"prelu", [](G g) { return core::prelu(g.in[0], g.in[1]); }},
      {"eltwise", [](G g) { return core::eltwise(g.activation(), g.in[0]); }},
      {"eltwise_grad", [](G g) { return core::eltwise_grad(g.activation(), g.in[0], g.in[1]); }},
      {"sum", [](G g) { return core::sum(g.in, g.scales()); }},
      {"cumsum", [](G g) { return core::cumsum(g.in[0], g.axis()); }},
      {"reduce",
       [](G g) { return core::reduce(g.in[0], g.mode<core::Reduction>(), g.step.integers("axes")); }},
      {"conv",
       [](G g) { return core::conv(g.in[0], g.in[1], g.optional(2), g.window(), g.step.integer("groups")); }},
      {"deconv",
       [](G g) {
         return core::deconv(g.in[0], g.in[1], g.optional(2), g.window(), g.step.integer("groups"));
       }},
      {"conv_grad_data",
       [](G g) {
         return core::conv_grad_data(g.in[0], g.in[1], g.shape, g.window(), g.step.integer("groups"));
       }},
      {"conv_grad_weights",
       [](G g) {
         return core::conv_grad_weights(g.in[0], g.in[1], g.shape, g.window(), g.step.integer("groups"));
       }},
      {"matmul", [](G g) { return core::matmul(g.in[0], g.in[1], g.optional(2)); }},
      {"dense", [](G g) { return core::dense(g.in[0], g.in[1], g.optional(2)); }},
      {"dense_grad_data", [](G g) { return core::dense_grad_data(g.in[0], g.in[1]); }},
      {"dense_grad_weights", [](G g) { return core::dense_grad_weights(g.in[0], g.in[1]); }},
      {"pool",
       [](G g) { return core::pool(g.in[0], g.mode<core::Pooling>(), g.spatial("kernel"), g.window()); }},
      {"pool_grad",
       [](G g) {
         return core::pool_grad(g.in[0], g.in[1], g.mode<core::Pooling>(), g.spatial("kernel"), g.window());
       }},
      {"softmax", [](G g) { return core::softmax(g.in[0], g.axis(), g.softmax()); }},
      {"softmax_grad", [](G g) { return core::softmax_grad(g.in[0], g.in[1], g.axis(), g.softmax()); }},
      {"batch_norm",
       [](G g) { return core::batch_norm(g.in[0], g.step.real("epsilon"), g.affine(), g.statistics()); }},
      {"batch_norm_grad",
       [](G g) {
         return core::batch_norm_grad(g.in[0], g.in[1], g.in[2], *g.statistics(), g.step.real("epsilon"),
                                      g.norm_gradient());
       }},
      {"layer_norm", [](G g) { return core::layer_norm(g.in[0], g.step.real("epsilon"), g.affine()); }},
      {"lrn",
       [](G g) {
         return core::lrn(g.in[0], {g.step.integer("size"), g.step.real("alpha"), g.step.real("beta"),
                                    g.step.real("k"), g.step.word("mode") == "within"});
       }},
  };
  return by_family.at(step.op->family)({step, inputs, shape});
}

}  // namespace layoutfuzz::subjects
