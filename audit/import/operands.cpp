#include "audit/import/operands.hpp"

#include <algorithm>
#include <numeric>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/fields.hpp"
#include "core/problem/contract.hpp"
#include "harness/lowering/policies.hpp"
#include "harness/oracle/parts.hpp"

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
    if (unit > 2 * parts::most_array_elements / dims[axis])
      throw Unrunnable{"an operand with its gaps is larger than the limit of 2^32 elements"};
    reach = unit * dims[axis];
  }
  return strides;
}

// After a change of sizes, the nearest strides will do.
core::Layout with_strides(const core::Layout& dense, const Shape& strides, const Description& of) {
  const core::Layout made{dense.dims, nested(dense.dims, strides)};
  if (!made.matches({dense.dims, strides}) && !of.is_resized)
    throw Unrunnable{"the language has no view with the strides " + print(strides)};
  return made.tagged(dense.tag).value_or(made);
}

// The larger array of the same tag whose blocks have these strides.
core::Layout parent_of(const core::Layout& part, const Shape& strides) {
  const std::string order = lower_case(part.tag.substr(0, part.dims.size()));
  Shape dims = part.dims;
  for (std::size_t i = 1; i < order.size(); ++i) {
    const Index axis = order[i] - 'a', outer = strides[order[i - 1] - 'a'];
    const Index room = outer / std::max<Index>(strides[axis], 1) * part.block_of(axis);
    if (room >= dims[axis] + part.block_of(axis)) dims[axis] = room;
  }
  core::check_shape("an operand", dims);
  if (count(dims) > parts::most_array_elements)
    throw Unrunnable{"an operand with its gaps is larger than the limit of 2^32 elements"};
  core::Layout parent = core::Layout::from_tag(part.tag, dims);
  if (!core::Layout{part.dims, parent.strides, part.blocks}.matches({part.dims, strides, part.blocks}))
    throw Unrunnable{"the language has no blocked view with the strides " + print(strides)};
  return parent;
}

// The first elements of that array, or those one index or one block into a still larger one.
dnn::Desc part_of(core::Layout parent, const Shape& dims, const Memory& memory) {
  Shape offsets(dims.size(), 0);
  if (memory.has_offset) {
    const auto outermost = parent.tag.empty()
                               ? std::ranges::max_element(parent.strides) - parent.strides.begin()
                               : lower_case(parent.tag)[0] - 'a';
    parent.dims[outermost] += offsets[outermost] = parent.block_of(outermost);
    if (!parent.tag.empty()) parent = core::Layout::from_tag(parent.tag, parent.dims);
  }
  if (parent.dims == dims) return dnn::Desc::of(memory.dtype, parent);
  return {memory.dtype, dims, parent, {{dnn::Derivation::Kind::submemory, dims, offsets}}};
}

int mask_named(const std::string& word, const lowering::PolicyUse& use) {
  if (!word.empty() && is_digit(word[0])) return static_cast<int>(integer_of(word)) & ((1 << use.rank) - 1);
  if (const std::optional<int> mask = lowering::mask_of_policy(word, use)) return *mask;
  throw Unrunnable{"benchdnn has no policy " + word.substr(0, 60) + " for this operand"};
}

// The tag that the result has, or that it most likely gets.
Memory result_like(const Description& d, std::size_t rank) {
  const Memory &result = d.memory({"dst", "data", "src"}), &source = d.memory({"src", "data"});
  if (result.tag != "any") return result;
  const bool keeps_layout = d.primitive != "matmul" && d.primitive != "inner_product";
  return keeps_layout && rank > 1 ? source : Memory{};
}

void add_posts(const Description& from, dnn::Problem& problem) {
  const Shape result = problem.output().dims;
  for (const auto& [post, operand] : from.posts) {
    problem.posts.push_back(post);
    if (post.operands() == 0) continue;
    const Shape dims = masked(result, mask_named(operand.mask, {problem, Argument::post, result.size()}));
    // oneDNN lays an open operand out like the result, unless it is a vector.
    const Memory like = result_like(from, result.size());
    const bool is_vector = std::ranges::count(dims, 1) + 1 >= std::ssize(dims);
    problem.inputs.push_back(
        {Argument::post, input_desc(is_vector ? operand : laid_out_like(operand, like), dims, from)});
    // A line says nothing of the condition, and the docs allow only this one.
    if (post.is_select())
      problem.inputs.push_back(
          {Argument::post, input_desc(laid_out_like({.dtype = core::DType::s8}, like), result, from)});
  }
}

// The language applies the fpmath mode to integers just where a matmul of floats has integer weights.
void check_conversion(Description& from, const dnn::Problem& problem) {
  const bool decompresses = dnn::decompresses_weights(problem);
  if (from.converts_integers && from.is_product() && core::is_integer(problem.inputs[0].desc.dtype))
    throw Unrunnable{"the language applies no fpmath mode to an integer source"};
  if (decompresses && (!from.converts_integers || dnn::fpmath_of(problem) != problem.recipe.mode("fpmath")))
    from.notes.push_back("it ran with the fpmath mode " + std::string(dnn::fpmath_of(problem)) +
                         ", applied to its integer weights");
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
  attribute.mask = mask_named(quantizer.mask, {problem, made.argument, dims.size()});
  // oneDNN takes any mask over the channels of a convolution's weights for those of the result.
  if (argument == Argument::weights && from.primitive != "matmul" && attribute.mask != 0) {
    if (attribute.mask > 3) throw Unrunnable{"the language has no scales along a kernel"};
    attribute.mask = mask_named("per_oc", {problem, argument, dims.size()});
  }
  made.desc = dnn::Desc::of(quantizer.dtype, core::Layout::row_major({normalize(attribute, dims)}));
  problem.inputs.push_back(std::move(made));
}

}  // namespace

dnn::Desc input_desc(const Memory& memory, const Shape& dims, const Description& of) {
  if (dims.empty()) throw Unrunnable{"an operand has no dims"};
  core::check_shape("an operand", dims);
  if (count(dims) > parts::most_array_elements)
    throw Unrunnable{"shape " + print(dims) + " is larger than the limit of 2^32 elements"};
  auto [layout, places] = layout_of(memory.tag, dims, of.has_common_tags);
  const Shape own_dims = layout.dims;
  if (!memory.strides.empty() && count(dims) > 0) {
    if (memory.strides.size() != dims.size()) throw Unrunnable{"an operand has not a stride for each dim"};
    Shape strides;
    for (const Index place : places) strides.push_back(memory.strides[place]);
    layout = layout.blocks.empty() ? with_strides(layout, strides, of) : parent_of(layout, strides);
  }
  dnn::Desc desc = part_of(layout, own_dims, memory);
  if (!std::ranges::is_sorted(places))
    desc.derivations.push_back({dnn::Derivation::Kind::permute, desc.dims = dims, places});
  desc.compensation = memory.compensation;
  return desc;
}

dnn::Desc output_desc(const Memory& memory, const Shape& dims, const Description& of) {
  // A program cannot leave a source open. If the call did, the result gets what oneDNN chose along with it.
  const Memory* source = of.find({of.is_backward() ? "dst" : "src", "data"});
  const bool has_chosen_source = source != nullptr && source->is_chosen;
  const bool is_open = memory.tag == "any" || (memory.is_chosen && !has_chosen_source);
  if (!is_open || !memory.strides.empty() || memory.has_offset) return input_desc(memory, dims, of);
  // A sum reads the old result, which must lie somehow.
  if (std::ranges::any_of(of.posts, [](const Fused& fused) { return fused.post.is_sum(); }))
    return input_desc(laid_out_like(memory, result_like(of, dims.size())), dims, of);
  return {memory.dtype, input_desc({}, dims, of).dims};
}

Memory laid_out_like(Memory memory, const Memory& other) {
  if (memory.tag == "any" && memory.strides.empty()) memory.tag = other.tag;
  return memory;
}

Shape masked(const Shape& dims, Index mask) {
  Shape shape = dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    shape[axis] = (mask >> axis & 1) != 0 ? dims[axis] : 1;
  return shape;
}

void add_attributes(Description& from, dnn::Problem& problem) {
  add_posts(from, problem);
  for (const Quantizer& quantizer : from.quantizers) add_quantizer(quantizer, from, problem);
  for (const dnn::Mode& mode : dnn::modes()) {
    const std::string word = lower_case(from.option(std::string(mode.name)));
    if (!word.empty()) problem.recipe.set_mode(mode.name, word);
  }
  check_conversion(from, problem);
}

}  // namespace layoutfuzz::imports
