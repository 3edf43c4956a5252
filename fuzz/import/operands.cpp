#include "fuzz/import/operands.hpp"

#include <algorithm>
#include <numeric>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

using dnn::Argument;
using Role = dnn::Attribute::Role;

// benchdnn's `x` stands for the axes that a tag does not name.
std::string without_x(std::string tag, std::size_t rank) {
  const std::size_t at = tag.find('x');
  if (at == std::string::npos) return tag;
  std::string order, named = lower_case(tag.substr(0, tag_rank(tag)));
  for (const char letter : tag.substr(0, tag_rank(tag))) {
    for (const char axis : row_major_tag(rank)) {
      if (letter == 'x' && named.find(axis) == std::string::npos) order += axis;
      if (letter == axis || letter == axis - 'a' + 'A') order += letter;
    }
  }
  return order + tag.substr(tag_rank(tag));
}

// A log spells a tag from the strides, so dims of 1 may stand elsewhere than in the tag that oneDNN lists.
std::optional<core::Layout> listed_as(const core::Layout& layout, std::span<const std::string> tags) {
  if (std::binary_search(tags.begin(), tags.end(), layout.tag)) return layout;
  std::optional<core::Layout> alike;
  for (const std::string& listed : tags) {
    if (!listed.ends_with(std::string_view(layout.tag).substr(layout.dims.size()))) continue;
    core::Layout candidate = core::Layout::from_tag(listed, layout.dims);
    if (!candidate.matches(layout)) continue;
    if (candidate.strides == layout.strides) return candidate;
    if (!alike) alike = std::move(candidate);
  }
  return alike;
}

// The layout in which axis `i` is that layout's axis `places[i]`.
core::Layout permuted(const core::Layout& layout, const Shape& places) {
  Shape dims;
  for (const Index place : places) dims.push_back(layout.dims[place]);
  std::string tag = layout.tag;
  for (char& letter : tag) {
    const char first = letter >= 'a' ? 'a' : 'A';
    if (letter > '9')
      letter = static_cast<char>(first + std::ranges::find(places, letter - first) - places.begin());
  }
  return core::Layout::from_tag(tag, dims);
}

// A layout that has a listed tag, and where each of its axes goes to give the wanted one. No tag names the
// weights of most deconvolutions, which are a convolution's with two axes exchanged.
std::pair<core::Layout, Shape> layout_of(const std::string& given, const Shape& dims, bool has_common_tags) {
  constexpr std::size_t most_permuted_rank = 6;
  if (given.empty()) throw Unrunnable{"the language has no such opaque layout"};
  const std::string tag = given == "any" ? row_major_tag(dims.size()) : without_x(given, dims.size());
  const core::Layout layout = core::Layout::from_tag(canonical_tag(tag).value_or(tag), dims);
  Shape places(dims.size());
  std::iota(places.begin(), places.end(), 0);
  if (layout.blocks.empty()) return {layout, places};
  for (const auto tags : {has_common_tags ? common_blocked_tags : blocked_tags, blocked_tags}) {
    do {
      if (const auto found = listed_as(permuted(layout, places), tags(dims.size()))) return {*found, places};
    } while (dims.size() <= most_permuted_rank && std::next_permutation(places.begin(), places.end()));
  }
  throw Unrunnable{"the language has no tag " + tag};
}

// The nearest strides that a view of one array can have: each is a multiple of the next, and clears its axis.
Shape nested(const Shape& dims, Shape strides) {
  Shape order(dims.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {},
                           [&](Index axis) { return static_cast<std::uint64_t>(strides[axis] - 1); });
  Index unit = 1, reach = 1;
  for (const Index axis : order) {
    if (dims[axis] <= 1) {
      strides[axis] = reach;
      continue;
    }
    unit = strides[axis] = (std::max(strides[axis], reach) + unit - 1) / unit * unit;
    if (unit > max_elements || (reach = unit * dims[axis]) > 2 * max_elements)
      throw Unrunnable{"an operand with its gaps is larger than the limit of 2^27 elements"};
  }
  return strides;
}

core::Layout with_strides(const core::Layout& dense, const Shape& strides, Description& noted) {
  if (strides.size() != dense.dims.size()) throw Unrunnable{"an operand has not a stride for each dim"};
  if (!dense.blocks.empty()) {
    noted.notes.emplace_back("a blocked operand ran without its gaps");
    return dense;
  }
  const core::Layout made{dense.dims, nested(dense.dims, strides)};
  if (!made.matches({dense.dims, strides}) && !noted.is_resized)
    noted.notes.emplace_back("an operand's strides ran as " + print(made.strides));
  return made.tagged(dense.tag).value_or(made);
}

// The same elements, one index or one block into a larger array.
dnn::Desc at_an_offset(core::DType dtype, const core::Layout& layout) {
  const auto outermost = layout.tag.empty()
                             ? std::ranges::max_element(layout.strides) - layout.strides.begin()
                             : lower_case(layout.tag)[0] - 'a';
  core::Layout parent = layout;
  Shape offsets(layout.dims.size(), 0);
  parent.dims[outermost] += offsets[outermost] = layout.block_of(outermost);
  if (!layout.tag.empty()) parent = core::Layout::from_tag(layout.tag, parent.dims);
  return {dtype, layout.dims, parent, {{dnn::Derivation::Kind::submemory, layout.dims, offsets}}};
}

int mask_named(const std::string& word, std::size_t rank, int per_channel) {
  const int every = (1 << rank) - 1, last_two = every & ~(every >> 2);
  const std::map<std::string, int> policies{
      {"common", 0},    {"host_scalar", 0}, {"per_oc", per_channel}, {"per_ocic", last_two},
      {"per_dim_0", 1}, {"per_dim_1", 2},   {"per_dim_01", 3},       {"per_dim_2", 4},
      {"per_dim_3", 8}, {"per_dim_23", 12}, {"per_dim_023", 13},     {"per_tensor", every},
      {"mx", every}};
  return (policies.contains(word) ? policies.at(word) : static_cast<int>(integer_of(word))) & every;
}

int channel_mask(const Description& of, std::size_t rank) {
  return of.primitive == "matmul" ? 1 << (rank - 1) : 2;
}

void add_posts(Description& from, dnn::Problem& problem) {
  const dnn::Desc result = problem.output();
  for (auto [post, operand] : from.posts) {
    problem.posts.push_back(post);
    if (post.operands() == 0) continue;
    const Shape dims = masked(result.dims, operand.mask, from);
    if (operand.tag == "any" && dims == result.dims && result.layout && !result.layout->tag.empty())
      operand.tag = result.layout->tag;
    problem.inputs.push_back({Argument::post, input_desc(operand, dims, from)});
    // A line says nothing of the condition, and the docs allow only this one.
    if (post.is_select())
      problem.inputs.push_back({Argument::post, input_desc({.dtype = core::DType::s8}, result.dims, from)});
  }
}

// The argument that a line's word names, with its number in a list of sources.
std::pair<Argument, int> argument_of(const std::string& word, const dnn::Problem& problem) {
  if (word == "wei" || word == "dst") return {word == "wei" ? Argument::weights : Argument::dst, 0};
  if (!word.starts_with("src") && !word.starts_with("msrc"))
    throw Unrunnable{"the language has no scales or zero points of " + word.substr(0, 60)};
  const Index number = integer_of(word.substr(word.find('c') + 1));
  const dnn::Kind& kind = *problem.recipe.kind;
  if (number < 0 || number >= std::ssize(problem.inputs) ||
      (kind.inputs[0] != Argument::multiple_src && number >= std::ssize(kind.inputs)))
    throw Unrunnable{"scales or zero points are about an operand that the problem lacks"};
  return {kind.input(number), kind.inputs[0] == Argument::multiple_src ? static_cast<int>(number) : 0};
}

// The language wants groups only where they are needed, and then along both of the last two axes.
Index normalize(dnn::Attribute& attribute, const Shape& dims) {
  Shape& groups = attribute.groups;
  if (attribute.mask == 0 || dims.size() < 2 || (groups == Shape{1, 1} && attribute.role != Role::reductions))
    groups.clear();
  Index elements = 1;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    Index group = 1;
    if (!groups.empty() && axis + 2 >= dims.size()) {
      Index& own = groups[axis + 2 - dims.size()];
      if ((attribute.mask >> axis & 1) == 0) own = std::max<Index>(dims[axis], 1);
      attribute.mask |= 1 << axis;
      group = own;
    }
    if ((attribute.mask >> axis & 1) != 0) elements *= dims[axis] / group;
  }
  return elements;
}

void add_quantizer(const Quantizer& quantizer, const Description& from, dnn::Problem& problem) {
  auto [argument, source] = argument_of(quantizer.argument, problem);
  dnn::Operand made{argument, {}, dnn::Attribute{quantizer.role, 0, quantizer.groups, source}};
  dnn::Attribute& attribute = *made.attribute;
  if (problem.recipe.kind->quantization == dnn::Kind::Quantization::of_result && argument == Argument::src &&
      quantizer.role == Role::scales) {
    made.argument = Argument::dst;
    attribute.role = Role::output_scales;
  }
  const Shape dims = problem.target_of(made).desc.dims;
  attribute.mask = mask_named(quantizer.mask, dims.size(), channel_mask(from, dims.size()));
  // Any mask of a convolution's weights means one for each channel of the result.
  if (argument == Argument::weights && from.primitive != "matmul" && attribute.mask != 0)
    attribute.mask = problem.recipe.has("stride") && dims.size() > problem.output().dims.size() ? 3 : 1;
  made.desc = dnn::Desc::of(quantizer.dtype, core::Layout::row_major({normalize(attribute, dims)}));
  problem.inputs.push_back(std::move(made));
}

}  // namespace

dnn::Desc input_desc(const Memory& memory, const Shape& dims, Description& noted) {
  if (dims.empty()) throw Unrunnable{"an operand has no dims"};
  core::check_shape("an operand", dims);
  if (count(dims) > max_elements)
    throw Unrunnable{"shape " + print(dims) + " is larger than the limit of 2^27 elements"};
  auto [layout, places] = layout_of(memory.tag, dims, noted.has_common_tags);
  if (!memory.strides.empty() && count(dims) > 0) layout = with_strides(layout, memory.strides, noted);
  dnn::Desc desc =
      memory.has_offset ? at_an_offset(memory.dtype, layout) : dnn::Desc::of(memory.dtype, layout);
  if (!std::ranges::is_sorted(places))
    desc.derivations.push_back({dnn::Derivation::Kind::permute, desc.dims = dims, places});
  desc.compensation = memory.compensation;
  return desc;
}

dnn::Desc output_desc(const Memory& memory, const Shape& dims, Description& noted) {
  const dnn::Desc desc = input_desc(memory, dims, noted);
  return memory.tag == "any" && memory.strides.empty() && !memory.has_offset ? dnn::Desc{memory.dtype, dims}
                                                                             : desc;
}

Shape masked(const Shape& dims, const std::string& mask, const Description& of) {
  const int bits = mask_named(mask, dims.size(), channel_mask(of, dims.size()));
  Shape shape = dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    shape[axis] = (bits >> axis & 1) != 0 ? dims[axis] : 1;
  return shape;
}

void add_attributes(Description& from, dnn::Problem& problem) {
  add_posts(from, problem);
  for (const Quantizer& quantizer : from.quantizers) add_quantizer(quantizer, from, problem);
  for (const dnn::Mode& mode : dnn::modes()) {
    const std::string word = lower_case(from.option(std::string(mode.name)));
    if (!word.empty()) problem.recipe.set_mode(mode.name, word);
  }
}

}  // namespace layoutfuzz::imports
