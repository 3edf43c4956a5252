#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <oneapi/dnnl/dnnl.h>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// A oneDNN memory descriptor, in the form that the linked release takes it. Null for none.
#if DNNL_VERSION_MAJOR < 3
using Md = std::shared_ptr<const dnnl_memory_desc_t>;
#else
using Md = std::shared_ptr<const dnnl_memory_desc>;
#endif

/// An operand as a primitive has it. Where oneDNN chose, `layout` says the same as `md` if it can.
struct MemoryForm : Desc {
  Md md;
};

/// Whether the linked release has a descriptor for this layout.
bool can_describe(const Layout& layout);

/// Null if oneDNN refuses the type, the layout or a derivation.
Md to_md(const Desc& desc);

/// `md` without the dims of that mask, and without the strides that may depend on them. Null for blocks or an
/// offset.
Md with_runtime_dims(const Md& md, int mask);

/// Nothing where `to_md` gives null, or a descriptor that is no layout.
std::optional<Place> place_of(const Desc& desc);

/// `asked`, with the answer of a primitive descriptor.
MemoryForm resolved(const Desc& asked, Md answer);

bool same_form(const MemoryForm& a, const MemoryForm& b);

/// The bytes that a buffer for `md` needs, its offset included.
std::size_t bytes_of(const Md& md);

/// Its DNNL_ARG_*: of the first source of a list, and of any post-op without its number.
int macro_of(Argument argument);

/// Every tag that the linked release lists.
std::vector<std::string> listed_tags();

}  // namespace layoutfuzz::core::onednn
