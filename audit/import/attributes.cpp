// Attributes, as logs and benchdnn have spelt them in each release.
#include <algorithm>
#include <cmath>
#include <utility>

#include "audit/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

using Role = dnn::Attribute::Role;
using Parts = std::vector<std::string_view>;

// The entries of a list with plus signs between them. One before a digit is an exponent's.
Parts entries_of(std::string_view list) {
  Parts entries;
  for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
    if (at < list.size() && (list[at] != '+' || (at + 1 < list.size() && is_digit(list[at + 1])))) continue;
    if (at > start) entries.push_back(list.substr(start, at - start));
    start = at + 1;
  }
  return entries;
}

void check_length(const Parts& parts, std::size_t most, const char* what) {
  if (parts.size() > most) refuse_unknown(std::string("part of ") + what, parts[most]);
}

// MASK, then any of a value, a type, groups and a mode. The value is data, and has no bearing on the kernel.
Quantizer quantizer_of(Role role, std::string_view argument, std::span<const std::string_view> parts) {
  if (parts.empty()) throw Unrunnable{"scales or zero points have no mask"};
  Quantizer made{role, std::string(argument == "src" ? "src0" : argument), lower_case(parts[0]),
                 role == Role::zero_points || role == Role::reductions ? core::DType::s32 : core::DType::f32};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string part = lower_case(parts[i]);
    const bool is_number = part.find_first_not_of("0123456789.+-e*") == std::string::npos;
    if (part == "host_scalar") {
      if (i == 0) made.mask = "0";
    } else if (part == "dynamic_mx" || part == "mx" || part == "dynamic_fp") {
      if (argument != "dst" || role != Role::scales)
        throw Unrunnable{"the language has dynamic scales only for the result"};
      made.role = Role::mx_scales;
      if (i == 0) made.mask = "per_tensor";
    } else if (i == 0 || (i == 1 && is_number)) {
      continue;
    } else if (!part.empty() && is_digit(part[0])) {
      made.groups = dims_of(part);
    } else {
      made.dtype = type_of(part);
    }
  }
  const auto is_empty = [](Index group) { return group < 1; };
  if (!made.groups.empty() && (made.groups.size() != 2 || std::ranges::any_of(made.groups, is_empty)))
    throw Unrunnable{"groups must be two sizes"};
  return made;
}

void read_quantizers(Role role, std::string_view value, Description& into) {
  // Before 2.3 the list is in quotes, both sources of a binary are "src", and a zero point may have no mask.
  const bool is_old = value.starts_with('\'');
  bool has_source = false;
  for (const std::string_view entry : is_old ? words_of(value, "'_") : entries_of(value)) {
    Parts parts = split(entry, ':');
    if (is_old && role == Role::zero_points && parts.size() == 2) parts.insert(parts.begin() + 1, "0");
    if (std::ranges::count(parts, "host_scalar") > 0) into.options["scalars"] = "host";
    const bool is_second = parts[0] == "src" && std::exchange(has_source, true);
    into.quantizers.push_back(quantizer_of(role, is_second ? "src1" : parts[0], std::span(parts).subspan(1)));
  }
}

void read_eltwise_post(const std::string& algorithm, const Parts& parts, Description& into) {
  const auto number = [&](std::size_t i, float otherwise) {
    return i < parts.size() ? real_of(parts[i]) : otherwise;
  };
  check_length(parts, 4, "a post-op");
  into.posts.push_back({eltwise_of(algorithm, number(1, 0), number(2, 0), into)});
  // 3.0 took this scale away, and gives this in its place.
  if (number(3, 1) != 1) into.posts.push_back({{"eltwise_linear", number(3, 1), 0}});
}

// TYPE:MASK:TAG:STRIDES. benchdnn parts those of a select by dots, and may add MASK.TAG for the condition. It
// never broadcasts the condition, and takes that tag for the operand's.
Memory post_operand(const std::string& algorithm, Parts parts) {
  const bool has_dots = algorithm == "binary_select" && !parts.empty() &&
                        (parts[0].find('.') != std::string_view::npos ||
                         (parts.size() == 2 && parts[1].find('.') != std::string_view::npos));
  std::string_view last_tag;
  if (has_dots) {
    check_length(parts, 2, "a post-op");
    if (parts.size() == 2 && parts[1].find('.') != std::string_view::npos)
      last_tag = parts[1].substr(parts[1].find('.') + 1);
    parts = split(parts[0], '.');
  }
  check_length(parts, 4, "a post-op");
  const auto part = [&](std::size_t i, std::string_view otherwise) {
    return i < parts.size() ? parts[i] : otherwise;
  };
  if (part(2, "") == "grouped") throw Unrunnable{"the language has no grouped memory"};
  return {.dtype = type_of(part(0, "f32")),
          .tag = std::string(last_tag.empty() ? part(2, "any") : last_tag),
          .strides = dims_of(part(3, "")),
          .mask = lower_case(part(1, "0"))};
}

void read_post(std::string_view entry, Description& into) {
  const Parts parts = split(entry, ':');
  const auto part = [&](std::size_t i, std::string_view otherwise) {
    return i < parts.size() ? parts[i] : otherwise;
  };
  std::string name = lower_case(parts[0]);
  if (is_among(name, "add sub mul div min max ge gt le lt eq ne select")) name.insert(0, "binary_");
  if (name == "sum") {
    check_length(parts, 4, "a post-op");
    dnn::Post sum{name, real_of(part(1, "1")), static_cast<float>(integer_of(part(2, "0")))};
    if (part(3, "undef") != "undef") sum.old_type = type_of(parts[3]);
    into.posts.push_back({sum});
  } else if (name == "prelu") {
    check_length(parts, 2, "a post-op");
    into.posts.push_back({{"binary_prelu"}, {.tag = "axb", .mask = lower_case(part(1, "0"))}});
  } else if (name.starts_with("binary_")) {
    into.posts.push_back({{name}, post_operand(name, {parts.begin() + 1, parts.end()})});
  } else if (name == "dw" || name.starts_with("dw_")) {
    // "dw:k3s1p1:TYPE", or before 2.6 "dw_k3s1p1:TYPE". The operand's mask holds the three numbers.
    const std::size_t type = name == "dw" ? 2 : 1;
    const std::string window = name == "dw" ? std::string(part(1, "")) : name.substr(3);
    const Parts numbers = words_of(window, "ksp");
    if (numbers.size() != 3 || into.primitive != "convolution") refuse_unknown("depthwise post-op", entry);
    into.posts.push_back(
        {{"dw"},
         {.dtype = type_of(part(type, "f32")),
          .mask = print(Shape{integer_of(numbers[0]), integer_of(numbers[1]), integer_of(numbers[2])})}});
  } else {
    read_eltwise_post(name.starts_with("eltwise_") ? name : "eltwise_" + name, parts, into);
  }
}

void read_posts(std::string_view list, Description& into) {
  for (const std::string_view entry : list.starts_with('\'') ? words_of(list, "';") : entries_of(list))
    read_post(entry, into);
}

void read_fpmath(std::string_view value, Description& into) {
  if (value.starts_with("fpmath_mode_")) value.remove_prefix(value.rfind('_') + 1);
  const std::size_t colon = value.find(':');
  into.options["fpmath"] = value.substr(0, colon);
  into.converts_integers = colon != value.npos && truth_of(value.substr(colon + 1));
}

void read_rounding(std::string_view list, Description& /*into*/) {
  for (const std::string_view entry : entries_of(list)) {
    if (!entry.ends_with(":environment")) throw Unrunnable{"the language has no stochastic rounding"};
  }
}

void read_output_scales(std::string_view value, Description& into) {
  into.quantizers.push_back(quantizer_of(Role::output_scales, "dst", split(value, ':')));
}

void read_determinism(std::string_view value, Description& into) {
  if (truth_of(value)) into.notes.emplace_back("it ran without attr-deterministic");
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
  using Text = std::string_view;
  static const std::map<std::string, void (*)(Text, Description&)> readers{
      {"acc", [](Text word, Description& d) { d.options["accumulation"] = word; }},
      {"deterministic", read_determinism},
      {"fpmath", read_fpmath},
      {"lda", [](Text size, Description& d) { d.options["lda"] = size; }},
      {"ldb", [](Text size, Description& d) { d.options["ldb"] = size; }},
      {"oscale", read_output_scales},
      {"post-ops", read_posts},
      {"precomputed-reductions",
       [](Text list, Description& d) { read_quantizers(Role::reductions, list, d); }},
      {"rnn-data-qparams", [](Text pair, Description& d) { d.options["data_qparams"] = pair; }},
      {"rounding", read_rounding},
      {"scales", [](Text list, Description& d) { read_quantizers(Role::scales, list, d); }},
      {"scratchpad", [](Text word, Description& d) { d.options["scratchpad"] = word; }},
      {"zero-points", [](Text list, Description& d) { read_quantizers(Role::zero_points, list, d); }}};
  const auto reader = readers.find(key);
  if (reader == readers.end()) throw Unrunnable{"the language has no attribute " + key.substr(0, 60)};
  reader->second(value, into);
}

}  // namespace layoutfuzz::imports
