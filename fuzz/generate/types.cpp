// The part of the builder that draws types.
#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

DType Builder::any_type(Types types) {
  auto weights = profile_.types.weights;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const auto type = static_cast<DType>(index);
    if (!offers(offer_, type) || (types == Types::floats && is_integer(type))) weights[index] = 0;
  }
  if (weights == decltype(weights){}) return problem_.pick(offer_.dtypes);
  return static_cast<DType>(problem_.weighted(weights));
}

DType Builder::offered_or(DType type, DType otherwise) const {
  return offer_.mixed_types && offers(offer_, type) ? type : otherwise;
}

void Builder::types() {
  Types types = step_.op->usage.types;
  if (types == Types::mostly_floats)
    types = problem_.percent(profile_.types.mostly_floats) ? Types::floats : Types::any;
  dtype_ = any_type(conventional_ ? types : Types::any);
  if (lead_ != nullptr && (types == Types::any || !conventional_ || !is_integer(lead_->dtype)))
    dtype_ = lead_->dtype;
}

bool Builder::product_types(bool int8_allowed) {
  types();
  int8_allowed = int8_allowed && offer_.mixed_types && offers(offer_, DType::s8);
  if (int8_allowed && problem_.percent(profile_.types.int8_product) &&
      (lead_ == nullptr || is_integer(lead_->dtype)))
    dtype_ = offered_or(problem_.pick({DType::u8, DType::s8}), DType::s8);
  int8_product_ = int8_allowed && size_of(dtype_) == 1;
  return int8_product_;
}

}  // namespace layoutfuzz
