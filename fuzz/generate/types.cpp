// The part of the builder that draws types.
#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

DType Builder::any_type(Types types) {
  auto weights = profile_.types.weights;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const auto type = static_cast<DType>(index);
    if (!offers(offer_, type) || (types == Types::floats && is_integer(type))) weights[index] = 0;
  }
  if (weights == decltype(weights){}) return types_.pick(offer_.dtypes);
  return static_cast<DType>(types_.weighted(weights));
}

DType Builder::offered_or(DType type, DType otherwise) const {
  return offer_.mixed_types && offers(offer_, type) ? type : otherwise;
}

DType Builder::index_type() {
  std::vector<DType> types = offer_.mixed_types ? offer_.dtypes : std::vector{dtype_};
  std::erase_if(types, [](DType type) { return !is_integer(type); });
  if (types.empty()) throw NotOffered{"not offered: an integer type for indices"};
  const DType any = types_.pick(types);
  return types_.percent(profile_.operands.narrow_indices) ? any : offered_or(DType::s32, any);
}

void Builder::types() {
  Types types = step_.op->usage.types;
  if (types == Types::mostly_floats)
    types = types_.percent(profile_.types.mostly_floats) ? Types::floats : Types::any;
  dtype_ = any_type(conventional_ ? types : Types::any);
  if (lead_ != nullptr && (types == Types::any || !conventional_ || !is_integer(lead_->dtype)))
    dtype_ = lead_->dtype;
  if (step_.op->traits.gives_indices && !types_.percent(profile_.operands.narrow_indices))
    result_type_ = offered_or(DType::s32, dtype_);
}

void Builder::set_types(DType data, DType result) {
  dtype_ = data;
  result_type_ = result;
}

void Builder::copy_types() {
  types();
  if (!types_.percent(profile_.types.tiny_copy)) return;
  using enum DType;
  const DType tiny = offered_or(types_.pick({s4, s4, u4, u4, f8_e4m3, f8_e5m2, f4_e2m1, e8m0}), dtype_);
  if (lead_ != nullptr || types_.percent(50)) {
    result_type_ = tiny;
  } else {
    dtype_ = tiny;
    result_type_ = offered_or(types_.pick({f32, f32, f32, bf16, s8, tiny, tiny}), tiny);
  }
}

bool Builder::product_types() {
  using enum DType;
  types();
  const Profile::Types& chances = profile_.types;
  const Operator::Traits& traits = step_.op->traits;
  if (!offer_.mixed_types) return false;
  if (traits.quantized_inputs == 0) {
    // Of the gradients, only a convolution's have a tiny type.
    if (step_.op->key("stride") != nullptr && lead_ == nullptr && types_.percent(chances.tiny_floats / 4))
      dtype_ = offered_or(types_.pick({f8_e4m3, f8_e5m2}), dtype_);
    return false;
  }
  if (offers(offer_, s8) && types_.percent(chances.int8_product) &&
      (lead_ == nullptr || is_integer(lead_->dtype)))
    dtype_ = offered_or(types_.pick({u8, s8}), s8);
  int8_product_ = offers(offer_, s8) && is_int8(dtype_);
  if (int8_product_) {
    weights_type_ = traits.on_matrices && types_.percent(chances.other_weights)
                        ? offered_or(types_.pick({u8, s4, u4}), s8)
                        : s8;
    result_type_ = offered_or(types_.pick({s32, f32, s8, u8}), dtype_);
  } else if (traits.on_matrices && types_.percent(chances.decompression)) {
    weights_type_ = offered_or(types_.pick({s8, s8, s8, u8, u8, s4, s4, u4, u4, f8_e4m3, f4_e2m1}), dtype_);
  } else if (lead_ == nullptr &&
             types_.percent(traits.on_matrices ? chances.tiny_floats : chances.tiny_floats / 4)) {
    dtype_ = offered_or(types_.pick({f8_e4m3, f8_e4m3, f8_e5m2, f8_e5m2, f4_e2m1, f32, f32}), dtype_);
    result_type_ = offered_or(
        dtype_ == f32 ? types_.pick({f8_e4m3, f4_e2m1}) : types_.pick({f32, f32, bf16, dtype_, dtype_}),
        dtype_);
  }
  return size_of(weights_type_.value_or(dtype_)) == 1 || is_tiny_float(result_type());
}

}  // namespace layoutfuzz
