#pragma once

#include <string>
#include <string_view>

namespace layoutfuzz::markdown {

/// Any text as one line that shows as it is, in a table too.
std::string escaped(std::string_view text);

/// Any text as a block of code that nothing in it can end.
std::string fenced(std::string_view language, std::string_view text);

}  // namespace layoutfuzz::markdown
