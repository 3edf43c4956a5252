#pragma once

#include <string>
#include <vector>

#include "harness/subjects/onednn/repro/print.hpp"

namespace layoutfuzz::repro::benchdnn {
// How benchdnn's flags and descriptors spell operands. What they cannot spell throws `std::runtime_error`.

using Operand = ReproducerInput::Operand;
using Operands = std::vector<const Operand*>;

/// Throws "benchdnn has no `what`".
[[noreturn]] void lacks(const std::string& what);

std::string type_of(const Operand& x);
std::string dims_of(const Operand& x);
std::string tag_of(const Operand& x);

/// Whether only strides can say how it lies.
bool has_no_tag(const Operand& x);

/// Empty for an open layout.
std::string strides_of(const Operand& x);

/// A bit for each dim of the output along which `x` is not broadcast, those of 1 left out.
int mask_of(const Operand& x);

/// That part of each operand, with colons between.
std::string each(const Operands& operands, std::string (*part)(const Operand&));

/// For a driver that has one flag for several operands. An open layout goes with any.
std::string shared(const Operands& operands, std::string (*part)(const Operand&));

/// As "ih3iw5" for the letter i, of the dims from `first` on.
std::string spatial(char letter, const Shape& dims, std::size_t first = 0);

/// As "mb2ic4ih3iw5".
std::string image_of(const Operand& x);

/// Whether benchdnn surely takes all of a call's tags. By default it refuses those that oneDNN's C++ API
/// lacks.
bool has_usual_tags(const ReproducerInput& call);

}  // namespace layoutfuzz::repro::benchdnn
