#pragma once

#include <string>
#include <string_view>

namespace layoutfuzz {

/// The conditions that a program asks for in a comment, as in "# needs: --isa avx2 --threads 4".
struct Needs {
  std::string isa;  ///< empty if it does not say
  int threads = 0;  ///< 0 if it does not say
};

/// Of a program's text. Throws `BadInput` as "source:line: cause".
Needs read_needs(const std::string& source, std::string_view text);

/// That comment, with its newline. Empty if it would say nothing.
std::string print(const Needs& needs);

}  // namespace layoutfuzz
