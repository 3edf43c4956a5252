#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace layoutfuzz::repro {

/// How oneDNN's C++ API spells one kind of primitive. Parameters are patterns, in which `{src}`, `{alpha}`
/// and the like stand for parts of a transcript.
struct Kind {
  std::string_view name;
  std::string_view type;          ///< its class in 3.x
  std::string_view parameters;    ///< of its primitive descriptor in 3.x, after the engine
  std::string_view forward;       ///< the kind of a gradient's hint
  std::string_view parameters_2;  ///< of its operation descriptor in 2.6, if they differ
  std::string_view type_2;        ///< its class in 2.6, if that differs
};

/// Throws `std::invalid_argument` if there is none of that name.
const Kind& kind_named(std::string_view name);

/// The alpha and beta with which an eltwise algorithm means the same in every release.
std::pair<float, float> eltwise_parameters(std::string_view algorithm, float alpha, float beta);

}  // namespace layoutfuzz::repro
