#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <oneapi/dnnl/dnnl.h>

#include <layoutfuzz/core/memory.hpp>

namespace layoutfuzz::core::onednn {

/// A oneDNN memory descriptor, in the form that the linked release takes it. Null for none.
#if DNNL_VERSION_MAJOR < 3
using Md = std::shared_ptr<const dnnl_memory_desc_t>;
#else
using Md = std::shared_ptr<const dnnl_memory_desc>;
#endif

/// One of oneDNN's ways to make a descriptor from another.
struct Derivation {
  enum class Kind { submemory, permute, reshape };
  Kind kind = Kind::reshape;
  Shape dims;       ///< of the result
  Shape arguments;  ///< the offsets of a sub-memory, or where a permutation sends each axis
};

/// An operand as a primitive is told of it.
struct Desc {
  DType dtype = DType::f32;
  Shape dims;
  std::optional<Layout> layout;         ///< before the derivations; none leaves the choice to oneDNN
  std::vector<Derivation> derivations;  ///< applied in order
  Md chosen;                            ///< what oneDNN chose; `layout` says the same where it can

  static Desc of(const Memory& memory) { return {memory.dtype, memory.layout.dims, memory.layout}; }
};

/// Whether the linked release has a descriptor for this layout.
bool can_describe(const Layout& layout);

/// Null if oneDNN refuses the type, the layout or a derivation.
Md to_md(const Desc& desc);

/// `asked`, which left the layout open, with the answer of a primitive descriptor.
Desc resolved(const Desc& asked, Md answer);

bool same_form(const Desc& a, const Desc& b);

/// The bytes that a buffer for `md` needs, its offset included.
std::size_t bytes_of(const Md& md);

/// A buffer for something that oneDNN chose, with its padding zero.
Buffer allocate_for(const Desc& desc);

dnnl_data_type_t native_type(DType type);

/// Every tag that the linked release lists.
std::vector<std::string> listed_tags();

}  // namespace layoutfuzz::core::onednn
