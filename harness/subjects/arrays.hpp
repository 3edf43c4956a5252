#pragma once

#include <optional>
#include <vector>

#include <layoutfuzz/core/operation.hpp>
#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz::subjects {

inline core::DType core_type(DType type) { return static_cast<core::DType>(type); }

Raw raw_of(const core::Memory& memory);

/// What both built-in subjects have: a program's arrays as the core's, in guarded buffers.
class ArraySubject : public Subject {
 public:
  /// With `aligned`, buffers get the alignment that the core asks for. Without, they end at their guard.
  explicit ArraySubject(bool aligned);
  ArraySubject(const ArraySubject&) = delete;
  ~ArraySubject() override;

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override;
  std::optional<Raw> inspect(const ArrayInfo& array) override;
  void clear() override { arrays_.clear(); }

 protected:
  const core::Array& operator[](const ArrayInfo& array) const { return *arrays_[array.id]; }
  void keep(const ArrayInfo& array, const core::Array& value);

  /// Runs a view, `reuse`, `relayout` or `drop`.
  void arrange(const Call& call);

  /// The core's operation for a step that computes, post-ops included.
  core::Operation operation_of(const Call& call) const;

 private:
  std::vector<std::optional<core::Array>> arrays_;
  core::Allocator earlier_allocator_;
};

/// The core's operation for a step, without its post-ops. `shape` is that of its result.
core::Operation bind_step(const Step& step, const std::vector<core::Array>& inputs, const Shape& shape);

/// The core's functions of the same names as the language's.
core::Unary unary_named(std::string_view name);
core::Binary binary_named(std::string_view name);

std::unique_ptr<Subject> make_core(const std::string& fault);
std::unique_ptr<Subject> make_onednn();

}  // namespace layoutfuzz::subjects
