#pragma once

#include "audit/record/writer.hpp"

namespace layoutfuzz::record {

/// The lines of a program that make an array for each parameter, under its name, with its tensor's strides,
/// offset and overlap. `notes` is told if an offset is too large to keep.
std::string arrays_for(const std::vector<Writer::Parameter>& parameters, std::vector<std::string>& notes);

}  // namespace layoutfuzz::record
