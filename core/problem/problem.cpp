#include "core/problem/problem.hpp"

#include <algorithm>

namespace layoutfuzz::core::onednn {
namespace {

std::size_t place_of(const Kind& kind, std::string_view name) {
  const auto is_it = [&](const Named& parameter) { return parameter.name == name; };
  return std::find_if(kind.parameters.begin(), kind.parameters.end(), is_it) - kind.parameters.begin();
}

std::size_t place_of_mode(std::string_view name) {
  const auto is_it = [&](const Mode& mode) { return mode.name == name; };
  const auto* found = std::find_if(modes().begin(), modes().end(), is_it);
  if (found == modes().end()) throw std::invalid_argument("'" + std::string(name) + "' is no mode");
  return found - modes().begin();
}

}  // namespace

const std::array<Mode, 7>& modes() {
  static const std::array<Mode, 7> all{{
      {"fpmath", {"strict", "bf16", "f16", "tf32", "any"}},
      {"accumulation", {"strict", "relaxed", "any", "f32", "f16", "s32"}},
      {"scratchpad", {"user", "library"}},
      {"runtime",
       {"none", "m", "n", "k", "mn", "mk", "nk", "mnk", "b", "bm", "bn", "bk", "bmn", "bmk", "bnk", "bmnk",
        "all"}},
      {"scalars", {"memory", "host"}},
      {"threadpool", {"late", "prompt", "half", "one"}},
      {"implementation", {"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"}},
  }};
  return all;
}

std::string_view Recipe::mode(std::string_view name) const {
  const std::size_t place = place_of_mode(name);
  return modes()[place].words[chosen[place]];
}

void Recipe::set_mode(std::string_view name, std::string_view word) {
  const std::size_t place = place_of_mode(name);
  const std::vector<std::string_view>& words = modes()[place].words;
  const auto found = std::find(words.begin(), words.end(), word);
  if (found == words.end())
    throw std::invalid_argument("'" + std::string(word) + "' is no " + std::string(name) + " mode");
  chosen[place] = static_cast<std::uint8_t>(found - words.begin());
}

bool Recipe::pass_over() {
  if (chosen.back() + 1 == std::ssize(modes().back().words)) return false;
  ++chosen.back();
  return true;
}

Recipe::Recipe(std::string_view kind_name, std::string algorithm_name, std::initializer_list<Named> given)
    : kind(&kind_named(kind_name)), algorithm(std::move(algorithm_name)) {
  parameters.reserve(kind->parameters.size());
  for (const Named& parameter : kind->parameters) parameters.push_back(parameter.value);
  for (const auto& [name, value] : given) set(name, value);
}

bool Recipe::has(std::string_view name) const { return place_of(*kind, name) < parameters.size(); }

const Parameter& Recipe::operator[](std::string_view name) const {
  const std::size_t place = place_of(*kind, name);
  if (place < parameters.size()) return parameters[place];
  throw std::invalid_argument(std::string(kind->name) + " has no parameter '" + std::string(name) + "'");
}

void Recipe::set(std::string_view name, Parameter value) {
  if ((*this)[name].index() != value.index())
    throw std::invalid_argument(std::string(kind->name) + "'s " + std::string(name) + " has another type");
  parameters[place_of(*kind, name)] = std::move(value);
}

const Operand* Problem::find(Argument argument) const {
  for (const std::vector<Operand>* operands : {&inputs, &outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.argument == argument && !operand.attribute) return &operand;
    }
  }
  return nullptr;
}

const Operand* Problem::find(Argument argument, Attribute::Role role) const {
  const auto is_it = [&](const Operand& x) {
    return x.argument == argument && x.attribute && x.attribute->role == role;
  };
  const auto found = std::find_if(inputs.begin(), inputs.end(), is_it);
  return found == inputs.end() ? nullptr : &*found;
}

const Operand& Problem::target_of(const Operand& attribute) const {
  const Operand* first = find(attribute.argument);
  if (first == nullptr) throw std::invalid_argument("an attribute is about no operand of its problem");
  return attribute.argument == Argument::multiple_src ? inputs.at(attribute.attribute->source) : *first;
}

std::pair<std::size_t, std::size_t> Problem::post_of(std::size_t input) const {
  std::size_t post = 0, earlier = &inputs[input] - find(Argument::post);
  for (; earlier >= posts.at(post).operands(); ++post) earlier -= posts[post].operands();
  return {post, earlier};
}

Problem reorder_problem(Desc from, Desc to) {
  return {Recipe("reorder"), {{Argument::src, std::move(from)}}, {{Argument::dst, std::move(to)}}};
}

std::vector<std::pair<Argument, Argument>> hint_arguments(const Problem& gradient) {
  using enum Argument;
  std::vector<std::pair<Argument, Argument>> arguments;
  const auto add = [&](Argument forward, std::initializer_list<Argument> choices) {
    const auto* found = std::find_if(choices.begin(), choices.end(),
                                     [&](Argument choice) { return gradient.find(choice) != nullptr; });
    if (found != choices.end()) arguments.emplace_back(forward, *found);
  };
  add(src, {src, dst, diff_src});
  add(weights, {weights, diff_weights});
  add(scale, {scale});
  if (flags_of(gradient).shift) add(shift, {shift, scale, diff_shift});
  const bool keeps_shape = !gradient.recipe.has("stride") && !gradient.recipe.is("resample_grad") &&
                           !kind_named(gradient.recipe.kind->forward).has_weights();
  add(dst, {keeps_shape ? arguments[0].second : diff_dst});
  return arguments;
}

std::optional<Problem> forward_of(const Problem& gradient) {
  if (gradient.recipe.kind->forward.empty()) return std::nullopt;
  Problem forward{gradient.recipe};
  forward.recipe.kind = &kind_named(gradient.recipe.kind->forward);
  forward.recipe.training = true;
  forward.recipe.set_mode("implementation", "first");
  for (const auto& [argument, from] : hint_arguments(gradient)) {
    Desc desc = gradient.find(from)->desc;
    // A product's gradient may be wider than its factors, but no forward kernel has factors of two types.
    if (forward.recipe.kind->has_weights() && from == gradient.outputs[0].argument) {
      const DType factor =
          gradient.find(argument == Argument::src ? Argument::weights : Argument::src)->desc.dtype;
      if (desc.dtype != factor) desc = {factor, desc.dims};
    }
    // A resampling must be told how its source lies.
    if (gradient.recipe.is("resample_grad") && desc.is_open()) {
      const Layout& given = *gradient.inputs[0].desc.layout;
      desc.layout = given.tag.empty() || given.dims.size() != desc.dims.size()
                        ? Layout::row_major(desc.dims)
                        : Layout::from_tag(given.tag, desc.dims);
    }
    (argument == Argument::dst ? forward.outputs : forward.inputs).push_back({argument, std::move(desc)});
  }
  return forward;
}

NormalizationFlags flags_of(const Problem& problem) {
  const auto has = [&](Argument argument) { return problem.find(argument) != nullptr; };
  const bool reads_mean = std::ranges::count(problem.inputs, Argument::mean, &Operand::argument) > 0;
  return {reads_mean && problem.recipe.kind->forward.empty(), has(Argument::scale),
          has(Argument::shift) || has(Argument::diff_shift), problem.recipe.is("rms_norm")};
}

std::vector<Argument> spare_arguments(const Problem& problem) {
  using enum Argument;
  std::vector<Argument> spare;
  for (const Argument output : problem.recipe.kind->outputs) {
    const bool is_optional = output == diff_bias || output == mean || output == variance ||
                             (output == diff_scale && problem.find(scale) == nullptr) ||
                             (output == diff_shift && problem.find(shift) == nullptr);
    if (!is_optional && problem.find(output) == nullptr) spare.push_back(output);
  }
  for (const Argument statistic : {mean, variance}) {
    if (problem.recipe.training && problem.recipe.has("epsilon") && problem.find(statistic) == nullptr)
      spare.push_back(statistic);
  }
  if (problem.find(diff_shift) != nullptr && problem.find(shift) == nullptr) spare.push_back(shift);
  return spare;
}

bool fuses_relu(const Recipe& recipe) {
  return recipe.kind->name.starts_with("batch_norm") && recipe.integer("activation") == 1;
}

bool reads_workspace(const Recipe& recipe) {
  return recipe.is("lrn_grad") || (recipe.is("pool_grad") && recipe.algorithm == "pooling_max") ||
         (recipe.is("batch_norm_grad") && fuses_relu(recipe));
}

Desc before_depthwise(const Problem& problem) {
  const Desc& result = problem.output();
  Shape dims = problem.inputs[0].desc.dims;
  dims[1] = result.dims[1];
  if (dims == result.dims) return result;
  if (result.is_open() || result.layout->tag.empty() || result.layout->dims.size() != dims.size())
    return {result.dtype, dims};
  return Desc::of(result.dtype, Layout::from_tag(result.layout->tag, dims));
}

int mask_of(const Shape& dims) {
  int mask = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) mask |= dims[axis] != 1 ? 1 << axis : 0;
  return mask;
}

Shape kernel_of(const Problem& problem) {
  const Recipe& recipe = problem.recipe;
  if (recipe.has("kernel")) return recipe.dims("kernel");
  if (!recipe.has("stride")) return {};
  const Operand* weights = problem.find(Argument::weights);
  const Shape& dims = weights != nullptr ? weights->desc.dims : problem.output().dims;
  return {dims.end() - std::ssize(recipe.dims("stride")), dims.end()};
}

std::pair<float, float> eltwise_parameters(std::string_view algorithm, float alpha, float beta) {
  // These have fixed formulas in 2.6, which ignores their parameters.
  if (algorithm == "eltwise_soft_relu") return {1.F, 0.F};
  if (algorithm == "eltwise_hardswish") return {1.F / 6, 0.5F};
  return {alpha, beta};
}

}  // namespace layoutfuzz::core::onednn
