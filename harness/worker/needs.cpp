#include "harness/worker/needs.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/support/files.hpp"
#include "harness/support/isas.hpp"

namespace layoutfuzz {
namespace {

// A later release may have further sets of a family.
bool may_name_an_isa(const std::string& word) {
  const auto is_related = [&](const InstructionSet& set) { return word.starts_with(set.name.substr(0, 3)); };
  return word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos &&
         std::ranges::any_of(instruction_sets, is_related);
}

}  // namespace

Needs read_needs(const std::string& source, std::string_view text) {
  Needs needs;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const std::size_t hash = line.find('#');
    if (hash == std::string_view::npos) continue;
    std::string comment(line.substr(hash + 1));
    for (char& c : comment) c = c == '=' ? ' ' : lowered(c);
    const std::size_t colon = comment.find(':');
    std::istringstream key(comment.substr(0, colon)), words(comment.substr(colon + 1));
    if (std::string word; colon == std::string::npos || !(key >> word) || word != "needs" || key >> word)
      continue;
    for (std::string flag; words >> flag;) {
      std::string value;
      words >> value;
      const int threads = number_in<int>(value).value_or(0);
      if (flag == "--isa" && may_name_an_isa(value)) {
        needs.isa = value;
      } else if (flag == "--threads" && threads > 0) {
        needs.threads = threads;
      } else {
        throw BadInput(fmt::format("{}:{}: needs: '{:.40} {:.40}' is not --isa NAME or --threads N", source,
                                   number, flag, value));
      }
    }
  }
  return needs;
}

std::string print(const Needs& needs) {
  const std::string flags = (may_name_an_isa(needs.isa) ? " --isa " + needs.isa : "") +
                            (needs.threads > 0 ? fmt::format(" --threads {}", needs.threads) : "");
  return flags.empty() ? "" : "# needs:" + flags + "\n";
}

}  // namespace layoutfuzz
