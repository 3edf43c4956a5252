// A primitive's line in the log of any release from 1.0 on.
#include <algorithm>

#include "audit/import/fields.hpp"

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
void read_extras(std::span<const std::string_view> extras, Memory& memory, Description& noted) {
  constexpr Index for_signed_source = 1, for_zero_point = 8, halved = 2;
  for (const std::string_view extra : extras) {
    const auto after = [&](std::size_t letters) {
      return static_cast<int>(integer_of(extra.substr(letters)));
    };
    if (extra.starts_with('f')) {
      // Its packed weights have sums of their own, which come with the packing.
      if (noted.primitive == "rnn") continue;
      if ((after(1) & ~(for_signed_source | for_zero_point | halved)) != 0)
        refuse_unknown("flags of a memory", extra);
      // The earliest releases print no mask.
      if ((after(1) & for_signed_source) != 0) memory.compensation.for_signed_source = 1;
      if ((after(1) & for_zero_point) != 0) memory.compensation.for_zero_point = 1;
    } else if (extra.starts_with("s8m")) {
      memory.compensation.for_signed_source = after(3);
    } else if (extra.starts_with("zpm")) {
      memory.compensation.for_zero_point = after(3);
    } else if (extra.starts_with("sa")) {
      if (real_of(extra.substr(2)) != 1 && noted.primitive == "reorder")
        noted.notes.emplace_back("it ran without halving the weights");
    } else if (!extra.empty()) {
      if (!is_digit(extra[0]) || !memory.strides.empty()) refuse_unknown("part of a memory", extra);
      memory.strides = dims_of(extra);
    }
  }
}

// Empty for a layout that only the library knows.
std::string tag_in(std::string_view format, std::string_view tag) {
  if (format == "blocked") return tag == "*" ? "abx" : std::string(tag);
  if (format == "any") return "any";
  if (format == "sparse") throw Unrunnable{"the language has no sparse memory"};
  if (!is_among(format, "opaque wino rnn_packed")) refuse_unknown("memory format", format);
  return "";
}

// NAME:TYPE:MARKS:FORMAT:TAG:EXTRAS. An operand that the problem lacks is not added, and nor is the
// workspace, which the primitive dictates.
void read_memory(std::string_view word, Description& into) {
  Memory memory;
  if (const std::size_t at = word.find("_mask"); at != word.npos) {
    memory.mask = word.substr(at + 5);
    word = word.substr(0, at);
  }
  Parts parts = split(word, ':');
  if (!parts.empty()) separate_type(parts);
  if (parts.size() < 5) throw Unrunnable{"'" + std::string(word.substr(0, 60)) + "' is no memory descriptor"};
  if (parts[1] == "undef" || parts[0] == "ws") return;
  memory.name = parts[0];
  memory.dtype = type_of(parts[1]);
  memory.tag = tag_in(parts[3], parts[4]);
  // `p` says that a block is padded, which follows from the tag.
  const std::string_view marks = parts[2];
  if (marks.find('o') != marks.npos) throw Unrunnable{"the language has no padding before a dim"};
  if (marks.find_first_not_of("ap0") != marks.npos) refuse_unknown("mark of a memory", marks);
  memory.has_offset = marks.find('0') != marks.npos;
  read_extras(std::span(parts).subspan(5), memory, into);
  // The mark `a` came with the field for strides. Before that, a product's blocked layouts are taken for the
  // library's choice.
  const bool has_marks = parts.size() > 5 && !parts[5].starts_with('f');
  memory.is_chosen = marks.find('a') != marks.npos ||
                     (!has_marks && into.is_product() && memory.tag != lower_case(memory.tag));
  if (memory.name != "src" && into.find({memory.name}) != nullptr)
    throw Unrunnable{"the line describes " + memory.name.substr(0, 60) + " twice"};
  into.memories.push_back(std::move(memory));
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

// Only M differs from one call of a model to the next, which named sizes can say.
void name_gemm_sizes(Description& d) {
  const Shape a = d.shape(0), b = d.shape(1);
  if (d.shapes.size() != 2 || a.size() != 2 || b.size() != 2 || a[1] != b[0])
    throw Unrunnable{"the line has not the dims of two matrices that multiply"};
  for (const auto& [name, size] : {std::pair{"m", a[0]}, {"k", a[1]}, {"n", b[1]}})
    d.sizes[name] = static_cast<double>(size);
  d.shapes.clear();
}

}  // namespace

Description read_primitive(std::string_view fields) {
  Parts parts = split(fields, ',');
  if (parts.size() == 7) parts.insert(parts.begin() + 5, "");  // 1.0 has no attributes
  if (parts.size() != 8) throw Unrunnable{"the line is cut short"};
  check_engine(parts[0]);
  Description read{std::string(parts[1]), std::string(parts[3]), std::string(parts[2])};
  if (read.primitive.ends_with("_v2")) read.primitive.resize(read.primitive.size() - 3);
  if (read.primitive == "logsoftmax") {
    read.primitive = "softmax";
    read.options["alg"] = "softmax_log";
  }
  // oneDNN's own primitives of these names run only on a GPU, and have other fields than the graphs here.
  if (is_among(read.primitive, "attention gated_mlp")) refuse_unknown("primitive", read.primitive);
  check_primitive(read.primitive);
  read.options["scratchpad"] = "library";
  for (const std::string_view word : words_of(parts[4])) read_memory(word, read);
  read_attributes(parts[5], read);
  for (const std::string_view word : words_of(parts[6])) {
    const std::size_t colon = word.find(':');
    read.options.emplace(word.substr(0, colon), word.substr(colon + 1));
  }
  read_sizes(parts[7], read);
  if (read.primitive == "gemm_api") name_gemm_sizes(read);
  return read;
}

}  // namespace layoutfuzz::imports
