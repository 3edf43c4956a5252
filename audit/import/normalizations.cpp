// The normalizations of a log.
#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/fields.hpp"
#include "audit/import/readers.hpp"

namespace layoutfuzz::imports {
namespace {

using dnn::Problem;
using dnn::Recipe;
using enum dnn::Argument;

// A log has neither a norm's epsilon nor LRN's alpha and k, so these are the frameworks' defaults.
constexpr float usual_epsilon = 1e-5F, usual_lrn_alpha = 1e-4F;

bool has_flag(const Description& d, const char* letters) {
  return d.option("flags").find_first_of(letters) != std::string::npos;
}

void check_flags(const Description& d, const char* letters) {
  const std::string flags = d.option("flags");
  if (flags.find_first_not_of(letters) != std::string::npos) refuse_unknown("flags", flags);
}

// The language has no scales beside them.
bool gives_statistics(const Description& d) {
  return d.direction == "forward_training" && !has_flag(d, "G") && d.quantizers.empty();
}

// In either direction. `statistics` describes a mean and a variance.
Problem normalization(Description& d, const std::string& name, Index channels, const dnn::Desc& statistics) {
  const std::string kind = d.is_backward() ? name + "_grad" : name;
  if (std::ranges::count(dnn::kinds(), kind, &dnn::Kind::name) == 0)
    throw Unrunnable{"the language has no gradient of " + name};
  const Recipe recipe(kind, "", {{"epsilon", real_size(d, "eps", usual_epsilon)}});
  Problem made = d.is_backward()
                     ? same_shape_gradient(d, recipe, source(d), d.memory({"diff_src", "diff", "dst"}))
                     : unary(d, recipe, image(d), image(d));
  const Memory* typed = d.find({"scale", "shift"});
  const dnn::Desc vector = input_desc(typed != nullptr ? *typed : Memory{}, {channels}, d);
  if (has_flag(d, "CS")) made.inputs.push_back({scale, vector});
  if (has_flag(d, "HS") && !d.is_backward()) made.inputs.push_back({shift, vector});
  if (has_flag(d, "CS") && d.direction == "backward")
    made.outputs.push_back({diff_scale, {vector.dtype, vector.dims}});
  if (has_flag(d, "HS") && d.direction == "backward")
    made.outputs.push_back({diff_shift, {vector.dtype, vector.dims}});
  if (d.is_backward() || (has_flag(d, "G") && recipe.kind->inputs.back() == variance)) {
    made.inputs.insert(made.inputs.end(), {{mean, statistics}, {variance, statistics}});
  } else if (has_flag(d, "G")) {
    d.notes.emplace_back("it ran on its own statistics, not on given ones");
  }
  if (has_flag(d, "G") && d.is_backward())
    d.notes.emplace_back("it ran with statistics that depend on the source");
  if (gives_statistics(d) && name != "rms_norm")
    made.outputs.insert(made.outputs.end(), {{mean, {core::DType::f32, statistics.dims}},
                                             {variance, {core::DType::f32, statistics.dims}}});
  return made;
}

Index channels_of(const Description& d) {
  if (image(d).size() < 2) throw Unrunnable{"the line has no channels"};
  return image(d)[1];
}

}  // namespace

Problem batch_normalization(Description& d) {
  check_flags(d, "GCHSRA");
  if (has_flag(d, "A")) throw Unrunnable{"the language has no batch normalization with a fused addition"};
  if (has_flag(d, "R") && !d.posts.empty())
    throw Unrunnable{"the language has no post-op beside a fused ReLU"};
  Problem made = normalization(d, "batch_norm", channels_of(d), input_desc({}, {channels_of(d)}, d));
  if (!has_flag(d, "R")) return made;
  made.recipe.set("activation", Index{1});
  if (d.is_backward() && has_flag(d, "HS")) made.inputs.push_back({shift, made.inputs.back().desc});
  return made;
}

Problem layer_normalization(Description& d) {
  check_flags(d, "GCHSM");
  channels_of(d);
  // Left alone, oneDNN orders the statistics like the source.
  Shape dims = image(d);
  std::string order =
      lower_case(input_desc({.tag = source(d).tag}, dims, d).layout->tag.substr(0, dims.size()));
  dims.pop_back();
  std::erase(order, static_cast<char>('a' + dims.size()));
  const dnn::Desc usual = input_desc({.tag = order}, dims, d);
  const Memory* given = d.find({"stats"});
  const dnn::Desc own =
      given != nullptr && given->tag != "any" && !given->is_chosen ? input_desc(*given, dims, d) : usual;
  if (!d.is_backward() && (!own.derivations.empty() || !own.layout->matches(*usual.layout)))
    throw Unrunnable{"the language has no layout for a layer normalization's statistics"};
  return normalization(d, has_flag(d, "M") ? "rms_norm" : "layer_norm", image(d).back(), own);
}

Problem group_normalization(Description& d) {
  check_flags(d, "GCH");
  const Index channels = channels_of(d);
  Problem made = normalization(d, "group_norm", channels, input_desc({}, {image(d)[0], d.size("g")}, d));
  made.recipe.set("groups", d.size("g"));
  return made;
}

Problem lrn(Description& d) {
  const Recipe recipe(d.is_backward() ? "lrn_grad" : "lrn", d.needed("alg"),
                      {{"size", d.size("ls")},
                       {"alpha", real_size(d, "alpha", usual_lrn_alpha)},
                       {"beta", real_size(d, "beta", 0.75F)},
                       {"k", real_size(d, "k", 1)}});
  if (d.is_backward())
    return same_shape_gradient(d, recipe, source(d), d.memory({"diff", "dst", "data", "src"}));
  return unary(d, recipe, image(d), image(d));
}

}  // namespace layoutfuzz::imports
