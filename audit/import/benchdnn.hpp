// What benchdnn's drivers and options are. Their names come without dashes.
#pragma once

#include <string>
#include <string_view>

namespace layoutfuzz::imports {

bool is_driver(std::string_view name);

/// As "binary, bnorm, ...".
std::string driver_names();

/// Today's name for an option that has had several.
std::string option_named(std::string name);

/// Whether it is an attribute, or an option that says what some driver runs.
bool describes_a_problem(std::string_view option);

/// Whether it only says how benchdnn measures, checks or reports.
bool has_no_bearing(std::string_view option);

bool outlasts_reset(std::string_view option);

}  // namespace layoutfuzz::imports
