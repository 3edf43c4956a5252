// The parts of a line that logs and benchdnn spell alike. Each throws `Unrunnable` for text that is none.
#pragma once

#include <layoutfuzz/harness/lines.hpp>

#include "audit/import/description.hpp"
#include "core/problem/split.hpp"

namespace layoutfuzz::imports {

using dnn::split;

/// Stands for a dim that a line gives as `*`.
inline constexpr Index unknown_dim = -1;

/// Whether it is one of the words of a list, which has spaces between them.
bool is_among(std::string_view word, std::string_view list);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Without a byte-order mark, Markdown's bold and escapes, a terminal's colours, and zero bytes.
std::string mended(std::string_view text);

/// Throws, and names the field that is not understood.
[[noreturn]] void refuse_unknown(std::string_view what, std::string_view text);

/// Throws for any engine but a CPU.
void check_engine(std::string_view engine);

bool truth_of(std::string_view text);

/// At most 2^30 either way, so that no formula over a few of them overflows.
Index integer_of(std::string_view text);
float real_of(std::string_view text);
Shape dims_of(std::string_view text, char separator = 'x');
core::DType type_of(std::string_view text);
bool names_a_type(std::string_view text);

/// Reads "2x3:3x4" into the shapes, or "mb2_ic3oc4" into the sizes.
void read_sizes(std::string_view text, Description& into);

/// `name` is that of an attribute in any release, as "attr-post-ops" or "post_ops".
void read_attribute(std::string_view name, std::string_view value, Description& into);

/// The name that the language's release of oneDNN has for an eltwise algorithm, with its parameters.
dnn::Post eltwise_of(std::string algorithm, float alpha, float beta, Description& noted);

}  // namespace layoutfuzz::imports
