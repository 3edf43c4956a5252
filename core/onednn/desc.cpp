#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_map>

#include <oneapi/dnnl/dnnl_debug.h>

#include "core/onednn/release.hpp"

namespace layoutfuzz::core::onednn {
namespace {

const std::unordered_map<std::string, dnnl_format_tag_t>& tags() {
  static const auto table = [] {
    std::unordered_map<std::string, dnnl_format_tag_t> found;
    for (int value = dnnl_format_tag_any + 1; value < dnnl_format_tag_last; ++value) {
      const auto tag = static_cast<dnnl_format_tag_t>(value);
      found.emplace(dnnl_fmt_tag2str(tag), tag);
    }
    return found;
  }();
  return table;
}

Md layout_md(const Layout& layout, dnnl_data_type_t type) {
  if (layout.dims.empty()) return nullptr;
  if (const auto tag = tags().find(layout.tag); tag != tags().end())
    return release::md_by_tag(layout.dims, type, tag->second);
  if (!layout.blocks.empty()) return nullptr;
  for (std::size_t axis = 0; axis < layout.dims.size(); ++axis) {
    if (layout.strides[axis] == 0 && layout.dims[axis] > 1) return nullptr;
  }
  return release::md_by_strides(layout.dims, type, layout.strides);
}

}  // namespace

dnnl_data_type_t native_type(DType type) {
  static constexpr std::array types{dnnl_f32, dnnl_data_type_undef, dnnl_bf16, dnnl_f16, dnnl_s32, dnnl_s8,
                                    dnnl_u8};
  return types[static_cast<std::size_t>(type)];
}

std::vector<std::string> listed_tags() {
  std::vector<std::string> names;
  for (const auto& entry : tags()) names.push_back(entry.first);
  std::sort(names.begin(), names.end());
  return names;
}

bool can_describe(const Layout& layout) {
  if (!layout.tag.empty()) return layout.blocks.empty() || tags().contains(layout.tag);
  return layout_md(layout, dnnl_f32) != nullptr;
}

Md to_md(const Desc& desc) {
  if (desc.chosen) return desc.chosen;
  const dnnl_data_type_t type = native_type(desc.dtype);
  if (type == dnnl_data_type_undef) return nullptr;
  if (!desc.layout) return release::md_by_tag(desc.dims, type, dnnl_format_tag_any);
  Md md = layout_md(*desc.layout, type);
  for (const Derivation& derivation : desc.derivations) {
    if (md) md = release::md_derived(md, derivation);
  }
  return md;
}

Desc resolved(const Desc& asked, Md answer) {
  Desc desc{asked.dtype, asked.dims};
  // Bytes beyond the layout's own hold something that only oneDNN can compute, such as int8 compensation.
  const std::optional<Layout> layout = release::layout_of(answer);
  if (layout && release::offset_of(answer) == 0 && layout->dims == asked.dims &&
      layout->span() * size_of(asked.dtype) == dnnl_memory_desc_get_size(answer.get())) {
    desc.layout = layout->tagged();
  }
  desc.chosen = std::move(answer);
  return desc;
}

bool same_form(const Desc& a, const Desc& b) {
  return dnnl_memory_desc_equal(to_md(a).get(), to_md(b).get()) != 0;
}

std::size_t bytes_of(const Md& md) {
  const std::optional<Layout> layout = release::layout_of(md);
  const std::size_t reach =
      layout ? (release::offset_of(md) + layout->span()) * dnnl_data_type_size(release::type_of(md)) : 0;
  return std::max(reach, dnnl_memory_desc_get_size(md.get()));
}

Buffer allocate_for(const Desc& desc) {
  if (desc.layout) return Memory::allocate(*desc.layout, desc.dtype).owner;
  const std::size_t bytes = bytes_of(desc.chosen);
  Buffer buffer = allocate(bytes);
  std::memset(buffer.get(), 0, bytes);
  return buffer;
}

}  // namespace layoutfuzz::core::onednn
