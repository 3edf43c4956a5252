#include "tools/catalogue/realistic.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/edit.hpp"

namespace layoutfuzz::catalogue {
namespace {

constexpr Index least_channels = 16, least_elements = 1000;
constexpr std::size_t most_rank = 5, most_inputs = 8;
constexpr double greatest_value = 1e4, most_work = 6e6;

std::vector<std::string> usual_tags(const Operator& op, std::size_t rank, bool is_data) {
  std::vector<std::string> tags{row_major_tag(rank)};
  if (rank >= 2 && (op.traits.on_matrices || (rank == 2 && op.traits.is_product && !is_data))) {
    std::string& transposed = tags.emplace_back(row_major_tag(rank));
    std::swap(transposed[rank - 2], transposed[rank - 1]);
  } else if (rank > 2) {
    tags.push_back(channels_last_tag(rank));
    if (is_data) tags.insert(tags.end(), {channel_block_tag(rank, 8), channel_block_tag(rank, 16)});
  }
  return tags;
}

void make_usual(Step& maker, const std::vector<std::string>& tags, const std::string& own, Random& random) {
  const bool stays = (own.empty() || std::ranges::count(tags, own) > 0) && random.percent(85);
  const std::string tag = stays ? own : random.pick(tags);
  maker.keys.erase("layout");
  if (!tag.empty()) maker.set_word("layout", tag);
}

// Only a softmax or a mask meets minus infinity.
void drop_extreme_values(Program& program) {
  const std::string& family = program.steps.back().op->family;
  const auto is_ordinary = [&](double value) {
    return std::abs(value) <= greatest_value ||
           (value == -HUGE_VAL && (family == "softmax" || family == "attention"));
  };
  for (Step& step : program.steps) {
    for (const char* key : {"values", "range"}) {
      if (step.has(key) && !std::ranges::all_of(step.value(key).numbers, is_ordinary)) step.keys.erase(key);
    }
  }
}

Index draw_channels(Random& random) {
  return random.pick({16, 24, 32, 32, 40, 64, 64, 96, 100, 128, 144, 256, 512, 768, 1000, 1024, 1280, 4096});
}

Shape draw_shape(const Operator& op, std::size_t rank, Random& random) {
  Shape shape(rank, random.pick({1, 7, 7, 14, 14, 28, 56}));
  if (rank == 0) return shape;
  const bool is_last = op.traits.on_matrices || op.family == "attention" || op.family == "gated_mlp" ||
                       rank == 1 || op.family == "layer_norm" || op.family == "rms_norm";
  if (!is_last) {
    shape[0] = random.pick({1, 1, 2, 8, 32});
    shape[1] = draw_channels(random);
    return shape;
  }
  for (Index& dim : shape) dim = random.pick({1, 1, 2, 4, 12});
  if (rank > 1) shape[rank - 2] = random.pick({1, 1, 8, 32, 77, 128});
  shape.back() = draw_channels(random);
  return shape;
}

// Leaves the program as it was if the rest of it cannot follow.
bool try_resize(Program& program, const std::string& name, const Shape& shape) {
  Program resized = program;
  if (!resize(resized, name, shape)) return false;
  std::optional<Program> valid = repaired(std::move(resized), {HUGE_VAL, HUGE_VAL});
  if (valid) program = std::move(*valid);
  return valid.has_value();
}

Shape shape_of(const Program& program, const std::string& name) {
  return checker_after(program, program.steps.size()).find(name)->shape();
}

// The padding stays within the window, and a depthwise convolution stays one.
void grow_convolution(Program& program, Shape x, Random& random) {
  Step& step = program.steps.back();
  const std::string &family = step.op->family, result = step.results[0].name;
  const std::string source = family == "conv_grad_data" ? result : step.inputs[0],
                    weights = family == "conv_grad_weights" ? result : step.inputs[1];
  Shape w = shape_of(program, weights);
  Index groups = step.integer("groups");
  if (groups > 1) groups = w[1] == 1 ? x[1] : random.pick({2, 4, 8});
  if (groups == 1 && random.percent(15)) x[1] = 3;
  x[1] = (x[1] + groups - 1) / groups * groups;
  w[0] = groups == x[1] ? groups : (draw_channels(random) + groups - 1) / groups * groups;
  w[1] = x[1] / groups;
  if (count({w.begin() + 2, w.end()}) > 1 && random.percent(50)) std::fill(w.begin() + 2, w.end(), 3);
  step.set("groups", Shape{groups});
  step.keys.erase("pad_end");
  Shape pad;
  for (std::size_t axis = 2; axis < w.size(); ++axis) pad.push_back(step.has("pad") ? w[axis] / 2 : 0);
  step.set("pad", pad);
  resize(program, source, x);
  resize(program, weights, w);
}

void grow(Program& program, Random& random) {
  const Step step = program.steps.back();
  const Operator& op = *step.op;
  const std::string result = step.results[0].name;
  const Shape own = shape_of(program, step.inputs[0]), x = draw_shape(op, own.size(), random);
  if (op.key("groups") != nullptr && op.traits.is_product) return grow_convolution(program, x, random);
  // What had the first input's shape keeps it, and is not left to broadcast.
  std::set<std::string> alike;
  for (const std::string& name : step.uses()) {
    if (shape_of(program, name) == own && (name == step.inputs[0] || random.percent(70))) alike.insert(name);
  }
  if (op.traits.is_product) alike = {step.inputs[0]};
  if (step.has("shape") && !op.traits.is_product) {
    Shape target = x;
    const Index factor = op.family == "resample" ? 2 : 1;
    for (std::size_t axis = 2; axis < target.size(); ++axis) target[axis] *= factor;
    program.steps.back().set("shape", target);
  }
  for (const std::string& name : alike) resize(program, name, x);
  if (std::optional<Program> valid = repaired(program, {HUGE_VAL, HUGE_VAL})) program = std::move(*valid);
  if (!op.traits.is_product) return;
  Shape w = shape_of(program, step.inputs[1]);
  // A matrix times a vector is what a decoder runs.
  if (op.traits.on_matrices && w.back() == 1 && random.percent(50)) return;
  (op.traits.on_matrices || op.family != "dense" ? w.back() : w[0]) = draw_channels(random);
  try_resize(program, step.inputs[1], w);
}

bool has_realistic_sizes(const Program& program) {
  Checker checker = checker_after(program, program.steps.size() - 1);
  const Step& step = program.steps.back();
  const Call call = checker.add(step);
  const auto is_wide = [&](const Shape& shape) {
    if (shape.empty() || shape.size() > most_rank || count(shape) == 0) return false;
    const bool is_image = shape.size() > 2 && shape[1] == 3 && step.op->key("groups") != nullptr;
    const std::size_t other_axis = step.op->traits.on_matrices ? shape.size() - 2 : 1;
    return is_image || shape.back() >= least_channels ||
           (shape.size() > 1 && shape[other_axis] >= least_channels);
  };
  const Shape &first = call.inputs[0]->shape(), &result = call.output->shape();
  const bool shrinks = step.op->family == "reduce" || step.op->family == "conv_grad_weights";
  Index largest = count(result);
  for (const ArrayInfo* input : call.inputs) largest = std::max(largest, count(input->shape()));
  return is_wide(first) && (shrinks || is_wide(result)) && largest >= least_elements &&
         call.inputs.size() <= most_inputs && checker.work() <= most_work;
}

}  // namespace

Program in_usual_layouts(const Program& program, Random& random) {
  Checker checker = checker_after(program, program.steps.size() - 1);
  Step step = program.steps.back();
  const Call call = checker.add(program.steps.back());
  Program usual;
  std::set<std::string> made;
  for (const ArrayInfo* array : call.operands()) {
    if (!made.insert(array->name).second) continue;
    const Step& root = program.steps[array->root().step];
    Step maker = root.op->form == Form::array ? root : make_step("array");
    maker.bind(array->name);
    maker.set("shape", array->shape()).set_word("dtype", name_of(array->dtype));
    const bool are_weights = step.op->traits.is_product && step.op->key("weights") != nullptr &&
                             array == call.inputs[1] && step.op->family != "conv_grad_weights";
    const bool is_data = !are_weights && (array == call.inputs[0] || array == call.output ||
                                          array->shape() == call.output->shape() ||
                                          (step.op->traits.is_product && array == call.inputs[1]));
    const StorageInfo& storage = checker.storage(*array);
    // A result, a bias or a broadcast operand is not transposed.
    const bool may_turn =
        step.op->traits.on_matrices ? array == call.inputs[0] || are_weights : is_data || are_weights;
    make_usual(maker,
               may_turn && !array->shape().empty() ? usual_tags(*step.op, array->shape().size(), is_data)
                                                   : std::vector<std::string>{""},
               storage.dims.size() == array->shape().size() ? storage.layout : "", random);
    usual.steps.push_back(std::move(maker));
  }
  if (step.has("layout")) {
    const std::size_t rank = call.output->shape().size();
    const std::string own = step.word("layout");
    make_usual(
        step,
        step.op->traits.on_matrices ? std::vector{row_major_tag(rank)} : usual_tags(*step.op, rank, true),
        own, random);
  }
  usual.steps.push_back(std::move(step));
  return usual;
}

Program retyped(Program program, DType type) {
  const Checker checker = checker_after(program, program.steps.size());
  Step& last = program.steps.back();
  const DType own = checker.find(last.inputs[0])->dtype;
  std::vector<std::string> names(
      last.inputs.begin(),
      last.inputs.begin() + std::min<Index>(std::ssize(last.inputs),
                                            std::max<Index>(last.op->traits.is_product ? 2 : 1,
                                                            static_cast<Index>(std::min<std::size_t>(
                                                                last.op->usage.data_inputs, most_inputs)))));
  if (!last.out().empty()) names.push_back(last.out());
  for (const std::string& name : names) {
    Step& maker = program.steps[checker.find(name)->root().step];
    const bool are_weights = last.op->traits.is_product && name == last.inputs[1];
    const DType old = checker.find(name)->dtype;
    if (maker.op->form != Form::array || (old != own && !(are_weights && is_int8(old) && is_int8(own))))
      continue;
    for (const char* key : {"values", "range", "multiple", "divisor"}) {
      if (is_integer(old) != is_integer(type) || type == DType::u8) maker.keys.erase(key);
    }
    const bool are_int8_weights = are_weights && is_int8(type);
    maker.set_word("dtype", name_of(are_int8_weights ? DType::s8 : type));
    if (are_int8_weights) maker.set("multiple", 2.0);
  }
  if (last.has("dtype") && last.word("dtype") == name_of(own)) last.keys.erase("dtype");
  return program;
}

std::optional<Program> realistic(Program program, Random& random) try {
  if (program.steps.back().has("implementation")) return std::nullopt;
  drop_extreme_values(program);
  validate(program, {HUGE_VAL, HUGE_VAL});
  grow(program, random);
  const std::optional<Program> valid = repaired(std::move(program), {});
  return valid && has_realistic_sizes(*valid) ? std::optional(parse(print(*valid))) : std::nullopt;
} catch (const InvalidProgram&) {
  return std::nullopt;
}

}  // namespace layoutfuzz::catalogue
