// A primitive's line in the log of any release from 1.0 on.
#include <algorithm>

#include "fuzz/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

using Parts = std::vector<std::string_view>;

// Before 3.6 an underscore joins a memory's name and its type, and both may have one of their own.
void separate_type(Parts& parts) {
  const std::string_view first = parts[0];
  for (std::size_t at = 0; (at = first.find('_', at)) != first.npos; ++at) {
    const std::string_view type = first.substr(at + 1);
    if (!names_a_type(type) && type != "undef") continue;
    parts[0] = type;
    parts.insert(parts.begin(), first.substr(0, at));
    return;
  }
}

// What follows the tag: the strides from 3.2 on, then flags with the masks of compensation.
void read_extras(std::span<const std::string_view> extras, Memory& memory) {
  constexpr Index for_signed_source = 1, for_zero_point = 8, halved = 2;
  for (const std::string_view extra : extras) {
    const auto after = [&](std::size_t letters) {
      return static_cast<int>(integer_of(extra.substr(letters)));
    };
    if (extra.starts_with('f')) {
      if ((after(1) & ~(for_signed_source | for_zero_point | halved)) != 0) memory.tag.clear();
      if ((after(1) & for_signed_source) != 0) memory.compensation.for_signed_source = 1;
      if ((after(1) & for_zero_point) != 0) memory.compensation.for_zero_point = 1;
    } else if (extra.starts_with("s8m")) {
      memory.compensation.for_signed_source = after(3);
    } else if (extra.starts_with("zpm")) {
      memory.compensation.for_zero_point = after(3);
    } else if (!extra.empty() && extra[0] >= '0' && extra[0] <= '9') {
      memory.strides = dims_of(extra);
    }
  }
}

// NAME:TYPE:MARKS:FORMAT:TAG:EXTRAS. Nothing for an operand that the problem lacks.
std::optional<Memory> memory_of(std::string_view word) {
  Memory memory;
  if (const std::size_t at = word.find("_mask"); at != word.npos) {
    memory.mask = word.substr(at + 5);
    word = word.substr(0, at);
  }
  Parts parts = split(word, ':');
  if (!parts.empty()) separate_type(parts);
  if (parts.size() < 5) throw Unrunnable{"'" + std::string(word.substr(0, 60)) + "' is no memory descriptor"};
  if (parts[1] == "undef" || parts[0] == "ws") return std::nullopt;
  if (parts[3] == "sparse") throw Unrunnable{"the language has no sparse memory"};
  memory.name = parts[0];
  memory.dtype = type_of(parts[1]);
  memory.tag = parts[3] == "any" ? "any" : parts[3] != "blocked" ? "" : parts[4] == "*" ? "abx" : parts[4];
  memory.has_offset = parts[2].find('0') != std::string_view::npos;
  read_extras(std::span(parts).subspan(5), memory);
  // The mark came with the field for strides. Before that, any blocked layout is taken for the library's
  // choice.
  const bool has_marks = parts.size() > 5 && !parts[5].starts_with('f');
  memory.is_chosen =
      has_marks ? parts[2].find('a') != std::string_view::npos : memory.tag != lower_case(memory.tag);
  return memory;
}

// They are parted by spaces, or before 2.3 by semicolons outside quotes.
void read_attributes(std::string_view field, Description& into) {
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at <= field.size(); ++at) {
    const bool is_end = at == field.size();
    if (!is_end && field[at] == '\'') is_quoted = !is_quoted;
    if (!is_end && (is_quoted || (field[at] != ' ' && field[at] != ';'))) continue;
    const std::string_view word = field.substr(start, at - start);
    const std::size_t colon = std::min(word.find(':'), word.size());
    if (!word.empty())
      read_attribute(word.substr(0, colon), word.substr(std::min(colon + 1, word.size())), into);
    start = at + 1;
  }
}

}  // namespace

Description read_primitive(std::string_view fields) {
  Parts parts = split(fields, ',');
  if (parts.size() == 7) parts.insert(parts.begin() + 5, "");  // 1.0 has no attributes
  if (parts.size() != 8) throw Unrunnable{"the line is cut short"};
  if (parts[0].find("gpu") != std::string_view::npos) throw Unrunnable{"it ran on a GPU"};
  Description read{std::string(parts[1]), std::string(parts[3]), std::string(parts[2])};
  if (read.primitive == "gemm_api")
    throw Unrunnable{"it is a call of the BLAS-like functions, and no primitive"};
  if (read.primitive == "rnn") throw Unrunnable{"the language has no recurrent networks"};
  if (read.primitive.ends_with("_v2")) read.primitive.resize(read.primitive.size() - 3);
  read.options["scratchpad"] = "library";
  for (const std::string_view word : words_of(parts[4])) {
    if (std::optional<Memory> memory = memory_of(word)) read.memories.push_back(std::move(*memory));
  }
  if (read.primitive == "reorder" && parts[4].find(":sa") != std::string_view::npos)
    read.notes.emplace_back("it ran without halving the weights");
  read_attributes(parts[5], read);
  for (const std::string_view word : words_of(parts[6])) {
    const std::size_t colon = word.find(':');
    read.options[std::string(word.substr(0, colon))] = word.substr(colon + 1);
  }
  if (read.primitive == "logsoftmax") {
    read.primitive = "softmax";
    read.options["alg"] = "softmax_log";
  }
  read_sizes(parts[7], read);
  return read;
}

}  // namespace layoutfuzz::imports
