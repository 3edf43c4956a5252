#include <algorithm>
#include <unordered_map>

#include <oneapi/dnnl/dnnl_debug.h>

#include "core/onednn/names.hpp"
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

// A reshape that removes a padded dim leaves its block on an axis that is gone. That is no layout.
std::optional<Layout> sound_layout_of(const Md& md) {
  std::optional<Layout> layout = release::layout_of(md);
  const auto is_astray = [&](const Block& block) { return block.axis >= std::ssize(layout->dims); };
  return layout && std::ranges::any_of(layout->blocks, is_astray) ? std::nullopt : std::move(layout);
}

// oneDNN has f64 only on a GPU.
dnnl_data_type_t native_type(DType type) {
  return type == DType::f64 ? dnnl_data_type_undef : value_of(type_names(), core::name_of(type));
}

}  // namespace

int macro_of(Argument argument) {
  using enum Argument;
  static const std::map<Argument, int> macros{{src, DNNL_ARG_SRC},
                                              {src_1, DNNL_ARG_SRC_1},
                                              {weights, DNNL_ARG_WEIGHTS},
                                              {bias, DNNL_ARG_BIAS},
                                              {dw_weights, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS},
                                              {dw_bias, DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_BIAS},
                                              {dst, DNNL_ARG_DST},
                                              {mean, DNNL_ARG_MEAN},
                                              {variance, DNNL_ARG_VARIANCE},
                                              {scale, DNNL_ARG_SCALE},
                                              {shift, DNNL_ARG_SHIFT},
                                              {diff_src, DNNL_ARG_DIFF_SRC},
                                              {diff_dst, DNNL_ARG_DIFF_DST},
                                              {diff_weights, DNNL_ARG_DIFF_WEIGHTS},
                                              {diff_scale, DNNL_ARG_DIFF_SCALE},
                                              {diff_shift, DNNL_ARG_DIFF_SHIFT},
                                              {multiple_src, DNNL_ARG_MULTIPLE_SRC},
                                              {post, DNNL_ARG_SRC_1},
                                              {src_2, DNNL_ARG_SRC_2},
                                              {weights_layer, DNNL_ARG_WEIGHTS_LAYER},
                                              {weights_iter, DNNL_ARG_WEIGHTS_ITER},
                                              {weights_peephole, DNNL_ARG_WEIGHTS_PEEPHOLE},
                                              {weights_projection, DNNL_ARG_WEIGHTS_PROJECTION},
                                              {src_iter, DNNL_ARG_SRC_ITER},
                                              {src_iter_c, DNNL_ARG_SRC_ITER_C},
                                              {augru_attention, DNNL_ARG_AUGRU_ATTENTION},
                                              {dst_iter, DNNL_ARG_DST_ITER},
                                              {dst_iter_c, DNNL_ARG_DST_ITER_C},
                                              {diff_weights_layer, DNNL_ARG_DIFF_WEIGHTS_LAYER},
                                              {diff_weights_iter, DNNL_ARG_DIFF_WEIGHTS_ITER},
                                              {diff_weights_peephole, DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE},
                                              {diff_weights_projection, DNNL_ARG_DIFF_WEIGHTS_PROJECTION},
                                              {diff_src_iter, DNNL_ARG_DIFF_SRC_ITER},
                                              {diff_src_iter_c, DNNL_ARG_DIFF_SRC_ITER_C},
                                              {diff_augru_attention, DNNL_ARG_DIFF_AUGRU_ATTENTION},
                                              {diff_dst_iter, DNNL_ARG_DIFF_DST_ITER},
                                              {diff_dst_iter_c, DNNL_ARG_DIFF_DST_ITER_C},
                                              {diff_bias, DNNL_ARG_DIFF_BIAS}};
  return macros.at(argument);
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
  const dnnl_data_type_t type = native_type(desc.dtype);
  if (type == dnnl_data_type_undef) return nullptr;
  if (!desc.layout) return release::md_by_tag(desc.dims, type, dnnl_format_tag_any);
  Md md = layout_md(*desc.layout, type);
  for (const Derivation& derivation : desc.derivations) {
    if (md) md = release::md_derived(md, derivation);
  }
  return md && desc.compensation ? release::md_compensated(md, desc.compensation) : md;
}

Md with_runtime_dims(const Md& md, int mask) {
  std::optional<Layout> layout = release::layout_of(md);
  if (!layout || !layout->blocks.empty() || release::offset_of(md) != 0) return nullptr;
  const std::optional<Layout> dense = layout->tagged();
  Shape& dims = layout->dims;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if ((mask >> axis & 1) != 0) dims[axis] = DNNL_RUNTIME_DIM_VAL;
    if (layout->strides[axis] != 1) layout->strides[axis] = DNNL_RUNTIME_DIM_VAL;
  }
  const bool has_tag =
      dense && tags().contains(dense->tag) && dense->strides == release::layout_of(md)->strides;
  return has_tag ? release::md_by_tag(dims, release::type_of(md), tags().at(dense->tag))
                 : release::md_by_strides(dims, release::type_of(md), layout->strides);
}

std::optional<Place> place_of(const Desc& desc) {
  const Md md = desc.layout ? to_md(desc) : nullptr;
  std::optional<Layout> layout = md ? sound_layout_of(md) : std::nullopt;
  return layout ? std::optional(Place{std::move(*layout), release::offset_of(md)}) : std::nullopt;
}

MemoryForm resolved(const Desc& asked, Md answer) {
  MemoryForm form{asked, std::move(answer)};
  if (asked.layout) return form;
  // Bytes beyond the layout's own hold something that only oneDNN can compute, such as int8 compensation.
  const std::optional<Layout> layout = sound_layout_of(form.md);
  if (layout && release::offset_of(form.md) == 0 && layout->dims == asked.dims &&
      bytes_for(asked.dtype, layout->span()) == dnnl_memory_desc_get_size(form.md.get())) {
    form.layout = layout->tagged();
  }
  // s8 weights may also have to be halved, which only a comparison tells.
  if (form.layout && form.dtype == DType::s8) {
    const Md plain = to_md(form);
    if (!plain || dnnl_memory_desc_equal(plain.get(), form.md.get()) == 0) form.layout.reset();
  }
  return form;
}

bool same_form(const MemoryForm& a, const MemoryForm& b) {
  return dnnl_memory_desc_equal(a.md.get(), b.md.get()) != 0;
}

std::size_t bytes_of(const Md& md) {
  const std::optional<Layout> layout = release::layout_of(md);
  const std::size_t reach = layout ? bytes_for(dtype_named(dnnl_dt2str(release::type_of(md))),
                                               release::offset_of(md) + layout->span())
                                   : 0;
  return std::max(reach, dnnl_memory_desc_get_size(md.get()));
}

}  // namespace layoutfuzz::core::onednn
