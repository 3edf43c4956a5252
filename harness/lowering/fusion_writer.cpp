#include "harness/lowering/fusion_writer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/language/operators/sliding.hpp"

namespace layoutfuzz::lowering {
namespace {

// The operation of each operator. `swish` and `linear` take two.
const std::map<std::string, std::string> operations{{"abs", "Abs"},
                                                    {"add", "Add"},
                                                    {"clip", "Clamp"},
                                                    {"concat", "Concat"},
                                                    {"conv", "Convolution"},
                                                    {"copy", "Reorder"},
                                                    {"dense", "MatMul"},
                                                    {"div", "Divide"},
                                                    {"elu", "Elu"},
                                                    {"exp", "Exp"},
                                                    {"gelu", "GELU"},
                                                    {"gelu_tanh", "GELU"},
                                                    {"hardsigmoid", "HardSigmoid"},
                                                    {"hardswish", "HardSwish"},
                                                    {"linear", "Multiply"},
                                                    {"log", "Log"},
                                                    {"log_softmax", "LogSoftmax"},
                                                    {"matmul", "MatMul"},
                                                    {"max", "Maximum"},
                                                    {"min", "Minimum"},
                                                    {"mish", "Mish"},
                                                    {"mul", "Multiply"},
                                                    {"pool", "MaxPool"},
                                                    {"relu", "ReLU"},
                                                    {"round", "Round"},
                                                    {"safe_softmax", "SoftMax"},
                                                    {"sigmoid", "Sigmoid"},
                                                    {"soft_relu", "SoftPlus"},
                                                    {"softmax", "SoftMax"},
                                                    {"sqrt", "Sqrt"},
                                                    {"square", "Square"},
                                                    {"sub", "Subtract"},
                                                    {"swish", "Sigmoid"},
                                                    {"tanh", "Tanh"}};

void require(bool holds, const char* what) {
  if (!holds) throw Unrunnable{std::string("the Graph API is given no ") + what};
}

const std::string& operation_of(const std::string& name) {
  require(operations.contains(name), "such operator or post-op");
  return operations.at(name);
}

std::vector<dnn::Pattern::Setting> window_settings(const Step& step, std::size_t rank) {
  return {{"strides", spatial_key(step, "stride", rank)},
          {"pads_begin", spatial_key(step, "pad", rank)},
          {"pads_end", spatial_key(step, "pad_end", rank)},
          {"data_format", std::string("NCX")},
          {"dilations", spatial_key(step, "dilation", rank)}};
}

}  // namespace

std::vector<std::string> FusionWriter::operators() {
  std::vector<std::string> names;
  names.reserve(operations.size());
  for (const auto& [name, operation] : operations) names.push_back(name);
  return names;
}

FusionWriter::FusionWriter(const Call& call, Values values) : whole_(call), values_(std::move(values)) {
  require(call.step.of.empty(), "gradient");
  for (const Call& one : call.step.op->is_call() ? std::span(call.inlined) : std::span(&call, 1)) {
    require(one.step.op->is_view() || one.step.op->computes(), "new array or relayout");
    if (one.step.op->computes()) add(one);
  }
  bind_outputs();
}

Index FusionWriter::tensor(std::string_view type, const Shape& dims) {
  pattern.tensors.push_back({std::string(type), core::with_rank(dims, 1)});
  return std::ssize(pattern.tensors) - 1;
}

Index FusionWriter::node(const std::string& kind, Shape from, Settings settings) {
  pattern.nodes.push_back({kind, std::move(from), tensor(type_, dims_), std::move(settings)});
  return pattern.nodes.back().output;
}

Index FusionWriter::converted(const std::string& kind, Index from, std::string_view type, Settings settings) {
  pattern.nodes.push_back(
      {kind, {from}, tensor(type, Shape(pattern.tensors[from].dims)), std::move(settings)});
  return pattern.nodes.back().output;
}

Index FusionWriter::with_number(const char* kind, Index from, float number) {
  const Index constant = tensor("f32", {1});
  pattern.tensors[constant].constant = number;
  return node(kind, {from, constant});
}

Index FusionWriter::read(const ArrayInfo& x) {
  if (current_.contains(&x)) return current_[&x];
  require(!written_.contains(x.storage), "view of what the graph writes");
  dnn::Pattern::Tensor& made = pattern.tensors[current_[&x] = tensor(name_of(x.dtype), x.shape())];
  made.operand = static_cast<int>(inputs.size());
  inputs.push_back(&x);
  for (std::size_t place = 0; whole_.step.graph && place < whole_.inputs.size(); ++place)
    made.is_fixed = made.is_fixed || (whole_.inputs[place] == &x && whole_.step.graph->is_constant(place));
  return current_[&x];
}

Index FusionWriter::as_float(const ArrayInfo& x, Settings quantization) {
  require(is_int8(x.dtype) || (quantization.empty() && !is_integer(x.dtype)), "s32, and no scales of floats");
  if (!is_int8(x.dtype)) return name_of(x.dtype) == type_ ? read(x) : converted("TypeCast", read(x), type_);
  if (quantization.empty()) quantization = {{"scales", std::vector{1.F}}};
  return converted("Dequantize", read(x), "f32", std::move(quantization));
}

// Empty if the target has neither scales nor zero points.
FusionWriter::Settings FusionWriter::quantization(const Call& call, int target) const {
  std::vector<double> scales, zero_points;
  unsigned mask = 0;
  for (const Attribute& one : call.step.attributes) {
    if (one.target != target) continue;
    const ArrayInfo& array = *call.attribute_operands[&one - call.step.attributes.data()];
    mask |= one.mask;
    require(one.role <= Attribute::Role::zero_points && one.groups.empty() && std::popcount(mask) <= 1 &&
                !written_.contains(array.storage),
            "scales or zero points but fixed ones along one axis");
    (one.role == Attribute::Role::scales ? scales : zero_points) = values_(array);
  }
  const std::size_t length = std::max(scales.size(), zero_points.size());
  if (length == 0) return {};
  scales.resize(length, scales.empty() ? 1 : scales[0]);
  zero_points.resize(length, zero_points.empty() ? 0 : zero_points[0]);
  Settings settings{{"scales", std::vector<float>(scales.begin(), scales.end())},
                    {"zps", Shape(zero_points.begin(), zero_points.end())}};
  if (mask != 0)
    settings.insert(settings.end(),
                    {{"qtype", std::string("per_channel")}, {"axis", Index{std::countr_zero(mask)}}});
  return settings;
}

Index FusionWriter::unary(const std::string& name, Index x, float alpha, float beta) {
  const std::string& kind = operation_of(name);
  require(name == "elu" ? alpha >= 0 : name != "swish" || alpha == 1, "such alpha");
  if (name == "linear") return with_number("Add", with_number("Multiply", x, alpha), beta);
  if (name == "swish") return node("Multiply", {x, node(kind, {x})});
  if (name == "relu" && alpha != 0) return node("LeakyReLU", {x}, {{"alpha", alpha}});
  if (name == "clip") return node(kind, {x}, {{"min", alpha}, {"max", beta}});
  if (name == "gelu_tanh") return node(kind, {x}, {{"mode", name}});
  Settings settings;
  if (name == "elu" || name == "hardsigmoid") settings.push_back({"alpha", alpha});
  if (name == "hardsigmoid") settings.push_back({"beta", beta});
  return node(kind, {x}, std::move(settings));
}

Index FusionWriter::formula(const Call& call, const Shape& operands) {
  const Step& step = call.step;
  const std::string& name = step.op->name;
  const Shape& x = call.inputs[0]->shape();
  const auto real = [&](const char* key) { return step.op->key(key) != nullptr ? step.real(key) : 0; };
  if (step.op->family == "eltwise") return unary(name, operands[0], real("alpha"), real("beta"));
  std::string kind = operation_of(name);
  Settings settings = step.op->key("stride") != nullptr ? window_settings(step, x.size() - 2) : Settings();
  if (step.op->key("axis") != nullptr) settings.push_back({"axis", Signature{step, {x}}.axis()});
  if (name == "safe_softmax") settings.push_back({"mode", std::string("inf_as_zero")});
  if (name == "conv")
    settings.insert(settings.end(),
                    {{"groups", step.integer("groups")}, {"weights_format", std::string("OIX")}});
  // Compiling it never ends, and takes all the memory that there is.
  require(name != "matmul" || operands.size() < 3 || call.inputs[1]->shape().size() > 2 ||
              call.inputs[2]->shape().size() <= 2,
          "batch of biases beside one matrix of weights");
  if (name == "dense") {
    require(x.size() == 2, "dense layer on an image");
    settings.push_back({"transpose_b", true});
  }
  if (name == "pool" && step.word("mode") != "max") {
    require(count(spatial_key(step, "dilation", x.size() - 2)) == 1, "dilated average");
    kind = "AvgPool";
    settings.back() = {"exclude_pad", step.word("mode") == "avg"};
  }
  if (name == "pool") settings.push_back({"kernel", spatial_key(step, "kernel", x.size() - 2)});
  if (name == "copy") {
    require(x == dims_ && step.real("scale") == 1 && step.integer("zero_point") == 0, "such copy");
    // A `TypeCast` must keep the layout, which the other two need not.
    if (is_int8(call.inputs[0]->dtype) || is_int8(call.output->dtype)) return operands[0];
  }
  return node(kind, operands, std::move(settings));
}

Index FusionWriter::after_posts(const Call& call, Index y) {
  auto operand = call.post_operands.begin();
  for (const PostOp& post : call.step.posts) {
    if (post.name == "sum") {
      require(post.parameter(1) == 0 && !post.old_type, "sum with a zero point or a type");
      const Index old = as_float(*call.output);
      y = node("Add", {y, post.parameter(0) == 1 ? old : with_number("Multiply", old, post.parameter(0))});
    } else if (post.operand.empty()) {
      y = unary(post.name, y, post.parameter(0), post.parameter(1));
    } else {
      const std::string& kind = operation_of(post.name);
      y = node(kind, {y, as_float(**operand++)});
    }
  }
  return call.request_for(0) == Request::add ? node("Add", {y, as_float(*call.output)}) : y;
}

// Without VNNI, pairs of products are added in 16 bits, and the weights of a signed source are halved.
void FusionWriter::note_saturation(const Call& call) {
  const ArrayInfo &x = *call.inputs[0], &w = *call.inputs[1];
  if (!is_int8(x.dtype) || !is_int8(w.dtype)) return;
  const auto is_small = [&](const ArrayInfo& array, double unit) {
    return !written_.contains(array.storage) && std::ranges::all_of(values_(array), [&](double value) {
      return std::fabs(value) < 64 && std::fmod(value, unit) == 0;
    });
  };
  may_saturate =
      may_saturate || w.dtype == DType::u8 || !is_small(w, 2) || (x.dtype == DType::s8 && !is_small(x, 1));
}

void FusionWriter::add(const Call& call) {
  const Step& step = call.step;
  const ArrayInfo& out = *call.output;
  require(step.integer("fallback") == 0 && step.request != Request::null, "plain kernel or null request");
  // A step rounds only its result, so 16 bits will do only for a single operation.
  const bool is_single =
      step.posts.empty() && step.request != Request::add && step.op->name != "linear" &&
      step.op->name != "swish" && !is_integer(out.dtype) &&
      std::ranges::count(call.inputs, out.dtype, &ArrayInfo::dtype) == std::ssize(call.inputs);
  type_ = name_of(is_single ? out.dtype : DType::f32);
  dims_ = out.shape();
  Shape operands;
  for (const ArrayInfo* x : call.inputs)
    operands.push_back(as_float(*x, quantization(call, static_cast<int>(operands.size()))));
  if (step.op->traits.is_product) note_saturation(call);
  if (!whole_.step.graph && step.word("weights") == "any" && call.inputs[1]->storage != out.storage)
    pattern.tensors[read(*call.inputs[1])].is_fixed = true;
  Index y = after_posts(call, formula(call, operands));

  Settings settings = quantization(call, Attribute::of_result);
  require(is_int8(out.dtype) || (settings.empty() && !is_integer(out.dtype)), "s32, and no scales of floats");
  if (is_int8(out.dtype)) {
    y = converted("Quantize", y, name_of(out.dtype),
                  settings.empty() ? Settings{{"scales", std::vector{1.F}}} : settings);
  } else if (name_of(out.dtype) != type_) {
    y = converted("TypeCast", y, name_of(out.dtype));
  }
  if (call.makes_output()) made_.push_back(out.storage);
  require(written_.try_emplace(out.storage, &out).first->second == &out,
          "writes through two views of a storage");
  std::erase_if(current_, [&](const auto& entry) { return entry.first->storage == out.storage; });
  current_[&out] = y;
}

void FusionWriter::bind_outputs() {
  const auto readers = [&](Index id) {
    Index all = 0;
    for (const dnn::Pattern::Node& one : pattern.nodes) all += std::ranges::count(one.inputs, id);
    return all;
  };
  for (const auto& [storage, array] : written_) {
    if (std::ranges::count(made_, storage) > 0 &&
        std::ranges::count(whole_.results, storage, &ArrayInfo::storage) == 0)
      continue;
    const Index id = current_.at(array);
    dnn::Pattern::Tensor& out = pattern.tensors[id];
    for (Index other = 0; other < std::ssize(pattern.tensors); ++other) {
      const int operand = pattern.tensors[other].operand;
      if (operand < 0 || operand >= std::ssize(inputs) || inputs[operand]->storage != storage) continue;
      require(inputs[operand] == array && readers(other) == 1, "overlap but that of one operation in place");
      out.overwrites = static_cast<int>(other);
    }
    out.operand = static_cast<int>(inputs.size() + outputs.size());
    outputs.push_back(array);
    // Else it might stay inside a partition.
    if (readers(id) > 0) pattern.nodes.push_back({"End", {id}});
  }
  require(!outputs.empty(), "graph without a result");
}

}  // namespace layoutfuzz::lowering
