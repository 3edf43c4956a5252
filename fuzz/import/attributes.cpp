// Attributes, as logs and benchdnn have spelt them in each release.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "fuzz/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

using Role = dnn::Attribute::Role;
using Parts = std::vector<std::string_view>;

// After the mask come, in any order, a value that has no bearing on the kernel, a type, groups and a mode.
Quantizer quantizer_of(Role role, std::string_view argument, std::span<const std::string_view> parts) {
  if (parts.empty()) throw Unrunnable{"scales or zero points have no mask"};
  Quantizer made{role, std::string(argument == "src" ? "src0" : argument), lower_case(parts[0]),
                 role == Role::zero_points || role == Role::reductions ? core::DType::s32 : core::DType::f32};
  for (const std::string_view part : parts) {
    if (part == "dynamic_fp") throw Unrunnable{"the language has no dynamic scales but those of MX"};
    if ((part == "dynamic_mx" || part == "mx") && argument == "dst") made.role = Role::mx_scales;
    if (names_a_type(part)) made.dtype = type_of(part);
    if (part.find('x') != part.npos && part[0] >= '0' && part[0] <= '9') made.groups = dims_of(part);
  }
  const auto is_empty = [](Index group) { return group < 1; };
  if (!made.groups.empty() && (made.groups.size() != 2 || std::ranges::any_of(made.groups, is_empty)))
    throw Unrunnable{"groups must be two sizes"};
  return made;
}

void read_quantizers(Role role, std::string_view value, Description& into) {
  // Before 2.3 the list is in quotes, and both sources of a binary are "src".
  const bool is_old = value.starts_with('\'');
  bool has_source = false;
  for (const std::string_view entry : words_of(value, is_old ? "'_" : "+")) {
    const Parts parts = split(entry, ':');
    const bool is_second = parts[0] == "src" && std::exchange(has_source, true);
    into.quantizers.push_back(quantizer_of(role, is_second ? "src1" : parts[0], std::span(parts).subspan(1)));
  }
}

void read_eltwise_post(const std::string& algorithm, const Parts& parts, Description& into) {
  const auto number = [&](std::size_t i, float otherwise) {
    return i < parts.size() ? real_of(parts[i]) : otherwise;
  };
  if (algorithm == "eltwise_hardsigmoid") {
    into.posts.push_back({{"eltwise_linear", number(1, 0), number(2, 0)}});
    into.posts.push_back({{"eltwise_clip", 0, 1}});
    into.notes.emplace_back("the post-op hardsigmoid ran as linear and clip");
  } else {
    into.posts.push_back({eltwise_of(algorithm, number(1, 0), number(2, 0), into)});
  }
  // 3.0 took this scale away, and gives this in its place.
  if (number(3, 1) != 1) into.posts.push_back({{"eltwise_linear", number(3, 1), 0}});
}

void read_post(std::string_view entry, Description& into) {
  static const std::set<std::string> binaries{"add", "sub", "mul", "div", "min", "max",   "ge",
                                              "gt",  "le",  "lt",  "eq",  "ne",  "select"};
  const Parts parts = split(entry, ':');
  const auto part = [&](std::size_t i, std::string_view otherwise) {
    return i < parts.size() ? parts[i] : otherwise;
  };
  std::string name = lower_case(parts[0]);
  if (binaries.contains(name)) name.insert(0, "binary_");
  if (name == "sum") {
    dnn::Post sum{name, real_of(part(1, "1")), static_cast<float>(integer_of(part(2, "0")))};
    if (part(3, "undef") != "undef") sum.old_type = type_of(parts[3]);
    into.posts.push_back({sum});
  } else if (name == "prelu") {
    into.posts.push_back({{"binary_prelu"}, {.tag = "axb", .mask = lower_case(part(1, "0"))}});
  } else if (name.starts_with("binary_")) {
    into.posts.push_back({{name},
                          {.dtype = type_of(part(1, "f32")),
                           .tag = std::string(part(3, "any")),
                           .strides = dims_of(part(4, "")),
                           .mask = lower_case(part(2, "0"))}});
  } else if (name == "dw" || name.starts_with("dw_")) {
    throw Unrunnable{"the language has no depthwise convolution as a post-op"};
  } else {
    read_eltwise_post(name.starts_with("eltwise_") ? name : "eltwise_" + name, parts, into);
  }
}

}  // namespace

dnn::Post eltwise_of(std::string algorithm, float alpha, float beta, Description& noted) {
  const std::string given = algorithm;
  for (const std::string_view suffix : {"_use_dst_for_bwd", "_dst", "_v2"}) {
    if (algorithm.ends_with(suffix)) algorithm.resize(algorithm.size() - suffix.size());
  }
  if (algorithm == "eltwise_gelu") algorithm = "eltwise_gelu_tanh";
  if (algorithm == "eltwise_srelu") algorithm = "eltwise_soft_relu";
  if (algorithm == "eltwise_bounded_relu" || algorithm == "eltwise_brelu") {
    algorithm = "eltwise_clip";
    beta = std::exchange(alpha, 0);
  }
  if (algorithm != given) noted.notes.push_back(given + " ran as " + algorithm);
  // Before 3.0, the functions with fixed parameters have none in the log.
  const auto [fixed_alpha, fixed_beta] = dnn::eltwise_parameters(algorithm, alpha, beta);
  if ((alpha != 0 || beta != 0) && std::fabs(alpha - fixed_alpha) + std::fabs(beta - fixed_beta) > 1e-4F)
    throw Unrunnable{"the language has " + algorithm + " only with its usual parameters"};
  return {algorithm, alpha, beta};
}

void read_attribute(std::string_view name, std::string_view value, Description& into) {
  std::string key(name.starts_with("attr-") ? name.substr(5) : name);
  std::replace(key.begin(), key.end(), '_', '-');
  if (key.ends_with("-mode")) key.resize(key.size() - 5);
  if (key == "post-ops") {
    for (const std::string_view entry : words_of(value, value.starts_with('\'') ? "';" : "+"))
      read_post(entry, into);
  } else if (key == "scales" || key == "zero-points" || key == "precomputed-reductions") {
    read_quantizers(key == "scales"        ? Role::scales
                    : key == "zero-points" ? Role::zero_points
                                           : Role::reductions,
                    value, into);
  } else if (key == "oscale") {
    into.quantizers.push_back(quantizer_of(Role::output_scales, "dst", split(value, ':')));
  } else if (key == "scratchpad") {
    into.options[key] = value == "library" ? "library" : "user";
  } else if (key == "fpmath" || key == "acc") {
    if (value.starts_with("fpmath_mode_")) value.remove_prefix(value.rfind('_') + 1);
    into.options[key == "acc" ? "accumulation" : key] = value.substr(0, value.find(':'));
  } else if (key == "deterministic") {
    if (value != "false" && value != "0") into.notes.emplace_back("it ran without attr-deterministic");
  } else {
    throw Unrunnable{"the language has no attribute " + key.substr(0, 60)};
  }
}

}  // namespace layoutfuzz::imports
