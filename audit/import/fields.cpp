#include "audit/import/fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace layoutfuzz::imports {
namespace {

constexpr Index largest_number = Index{1} << 30;

[[noreturn]] void refuse(std::string_view text, const char* what) {
  throw Unrunnable{"'" + std::string(text.substr(0, 60)) + "' is no " + what};
}

void read_named_sizes(std::string_view text, Description& into) {
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of('_'), text.size()));
    const std::size_t letters = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
    const std::string name(text.substr(0, letters));
    if (letters == 0 || letters == text.npos) refuse(text, "size");
    text.remove_prefix(letters);
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc()) refuse(text, "size");
    // 1.x prints a dim that only a run is told as the least integer.
    if (value < -0x1p62) value = unknown_dim;
    if (!(std::fabs(value) <= largest_number)) throw Unrunnable{name + " is past the limit of 2^30"};
    into.sizes[name] = value;
    text.remove_prefix(end - text.begin());
  }
}

}  // namespace

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(words_of(list), word) > 0;
}

std::string mended(std::string_view text) {
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
    if (text.starts_with(mark)) text.remove_prefix(mark.size());
  }
  std::string clean;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("**")) {
      ++i;
    } else if (rest.starts_with("\x1b[")) {
      i += std::min(rest.find_first_not_of("0123456789;?", 2), rest.size());
    } else if (text[i] != '\0' && !rest.starts_with("\\_") && !rest.starts_with("\\*")) {
      clean += text[i];
    }
  }
  return clean;
}

void refuse_unknown(std::string_view what, std::string_view text) {
  throw Unrunnable{"the reader knows no " + std::string(what) + " '" + std::string(text.substr(0, 60)) + "'"};
}

void check_engine(std::string_view engine) {
  if (engine.find("gpu") != engine.npos) throw Unrunnable{"it ran on a GPU"};
  if (engine != "cpu" && !engine.starts_with("cpu:")) refuse_unknown("engine", engine);
}

bool truth_of(std::string_view text) {
  if (!is_among(lower_case(text), "true 1 false 0")) refuse(text, "truth value");
  return is_among(lower_case(text), "true 1");
}

Index integer_of(std::string_view text) {
  Index value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) refuse(text, "whole number");
  if (error != std::errc() || value > largest_number || value < -largest_number)
    throw Unrunnable{std::string(text.substr(0, 60)) + " is past the limit of 2^30"};
  return value;
}

float real_of(std::string_view text) {
  const double value = number_in<double>(text).value_or(NAN);
  if (std::isnan(value)) refuse(text, "number");
  constexpr double most = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(value, -most, most));
}

Shape dims_of(std::string_view text, char separator) {
  Shape dims;
  for (const std::string_view part : split(text, separator)) {
    dims.push_back(part == "*" ? unknown_dim : integer_of(part));
    if ((dims.back() < 0 && part != "*") || dims.size() > max_rank) refuse(text, "shape");
  }
  return dims;
}

bool names_a_type(std::string_view text) {
  return std::any_of(core::dtypes().begin(), core::dtypes().end(),
                     [&](core::DType type) { return core::name_of(type) == text; });
}

core::DType type_of(std::string_view text) {
  if (!names_a_type(text)) throw Unrunnable{"the language has no type " + std::string(text.substr(0, 60))};
  return dnn::dtype_named(text);
}

void read_sizes(std::string_view text, Description& into) {
  if (text.empty()) throw Unrunnable{"the line has no sizes"};
  if (text[0] >= 'a' && text[0] <= 'z') return read_named_sizes(text, into);
  for (const std::string_view part : words_of(text, ": ")) into.shapes.push_back(dims_of(part));
}

}  // namespace layoutfuzz::imports
