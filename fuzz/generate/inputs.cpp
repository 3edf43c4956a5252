// The part of the builder that finds or makes the inputs of a step.
#include <utility>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {
namespace {

// Even, and small enough that no int8 kernel may saturate, as oneDNN's docs have it.
constexpr Domain int8_weights{-16, 16, 2};

void fill_range(Wish& wish) {
  if (!is_int8(wish.dtype)) return;
  wish.domain = wish.dtype == DType::s8 ? Domain{-128, 127} : Domain{0, 255};
  wish.fills_domain = true;
}

std::string plain_tag(std::size_t rank, bool transposed) {
  std::string tag = row_major_tag(rank);
  if (transposed && rank > 1) std::swap(tag[rank - 1], tag[rank - 2]);
  return tag;
}

}  // namespace

std::string Builder::offered_or_row_major(std::string tag) const {
  return offers_layout(offer_, tag) ? std::move(tag) : row_major_tag(tag_rank(tag));
}

// The one layout of a conventional step.
std::optional<std::string> Builder::step_layout(const Shape& shape) {
  if (!conventional_) return std::nullopt;
  if (!layout_) {
    const Profile::Layouts& chances = profile_.layouts;
    const bool usual = shape.size() > 1 && past_.percent(chances.usual);
    const std::string block = channel_block_tag(shape.size(), past_.pick({8, 16}));
    const int channels_last =
        is_int8(dtype_) ? chances.usual_is_channels_last_in_int8 : chances.usual_is_channels_last;
    layout_ = !usual                         ? history_.layout(shape)
              : past_.percent(channels_last) ? channels_last_tag(shape.size())
                                             : block;
    if (is_blocked(*layout_) && (step_.op->traits.on_matrices || shape.size() == 2) &&
        past_.percent(chances.plain_matrix))
      layout_ = plain_tag(shape.size(), past_.percent(chances.transposed_matrix));
    layout_ = offered_or_row_major(*layout_);
  }
  return tag_rank(*layout_) == shape.size() ? *layout_ : "";
}

const ArrayInfo& Builder::operand(const Wish& wish, bool is_data) {
  if (lead_ != nullptr && history_.fits(*lead_, wish) && step_.inputs.empty()) {
    const StorageInfo& storage = history_.checker().storage(*lead_);
    if (storage.dims.size() == wish.shape.size()) layout_ = storage.layout;
    return *lead_;
  }
  if (!wish.writable && chance_.percent(profile_.operands.existing)) {
    std::vector<const ArrayInfo*> arrays = history_.usable();
    if (!arrays.empty() && profile_.operands.aliases && chance_.percent(overlap_)) {
      if (const ArrayInfo* alias = history_.alias(*chance_.pick(arrays), wish)) return *alias;
    }
    std::erase_if(arrays, [&](const ArrayInfo* x) { return !history_.fits(*x, wish); });
    if (!arrays.empty()) return *chance_.pick(arrays);
  }
  past_ = Random(is_data && twin_seed_ ? *twin_seed_ : chance_.next());
  return history_.make(wish);
}

void Builder::input(const Wish& wish, bool is_data) {
  step_.inputs.push_back(operand(wish, is_data).name);
  wishes_.push_back(wish);
}

void Builder::data(const Shape& shape) {
  const bool own_type = !step_.inputs.empty() && !conventional_ && chance_.percent(mixed_types_);
  const bool own_layout = !step_.inputs.empty() && chance_.percent(profile_.operands.own_layout);
  Wish wish{shape, own_type ? any_type(Types::any) : dtype_,
            step_.op->domain(step_.place_of_input(step_.inputs.size())),
            own_layout ? std::nullopt : step_layout(shape)};
  if (int8_product_ && chance_.percent(profile_.types.full_range)) fill_range(wish);
  input(wish, true);
}

void Builder::input_at(std::size_t place, Wish wish) {
  for (std::size_t left = step_.inputs.empty() ? 0 : step_.place_of_input(step_.inputs.size() - 1) + 1;
       left < place; ++left)
    step_.omitted |= 1U << left;
  if (!conventional_ && chance_.percent(mixed_types_ / 4)) wish.dtype = any_type(Types::floats);
  if (wish.layout && !wish.layout->empty()) wish.layout = offered_or_row_major(*wish.layout);
  if (!conventional_ && chance_.percent(50)) wish.layout.reset();
  input(wish, false);
}

void Builder::attribute(Attribute attribute, const Wish& wish) {
  attribute.operand = operand(wish, false).name;
  step_.attributes.push_back(std::move(attribute));
  wishes_.push_back(wish);
}

Wish Builder::condition_wish(const Shape& shape) {
  return {
      shape,
      conventional_ || !chance_.percent(mixed_types_) ? offered_or(DType::s8, dtype_) : any_type(Types::any),
      chance_.percent(profile_.operands.boolean_condition) ? Domain{0, 1} : Domain{-2, 2},
      step_layout(shape)};
}

void Builder::condition(const Shape& shape) { input(condition_wish(shape), false); }

void Builder::mask(const Shape& shape) {
  input({.shape = shape, .dtype = dtype_, .layout = step_layout(shape), .masks = chance_.percent(70)}, false);
}

void Builder::indices(const Shape& shape, Index length, bool differ) {
  const std::array<std::optional<Domain>, 3> domains{Domain{0, std::max<Index>(length - 1, 0)},
                                                     Domain{-length, 2 * length}, std::nullopt};
  input({.shape = shape,
         .dtype = index_type(),
         .domain = domains[differ ? 0 : chance_.weighted(profile_.operands.indices)],
         .layout = step_layout(shape),
         .whole = differ,
         .fills_domain = true},
        false);
}

void Builder::weights(const Shape& shape) {
  const Profile::Operands& chances = profile_.operands;
  Wish wish{shape, weights_type_.value_or(dtype_)};
  if (!conventional_ && chance_.percent(mixed_types_ / 2)) wish.dtype = any_type(Types::any);
  const bool may_saturate = int8_product_ && is_int8(wish.dtype);
  if (may_saturate && chance_.percent(profile_.types.small_int8_weights)) {
    wish.domain = int8_weights;
  } else if (may_saturate || chance_.percent(profile_.types.full_range)) {
    fill_range(wish);
  }
  const bool packed =
      chance_.percent(step_.op->traits.on_matrices ? chances.packed_matrix : chances.packed_weights);
  if (packed) step_.set_word("weights", "any");
  if (conventional_ && chance_.percent(chances.plain_weights))
    wish.layout =
        offered_or_row_major(plain_tag(shape.size(), !packed && chance_.percent(chances.transposed_weights)));
  input(wish, false);
}

// For a parameter or its gradient, where kernels take those only so.
void Builder::keep_plain(Wish& wish) {
  if (!conventional_ || !profile_.operands.plain_parameters) return;
  wish.layout = "";
  wish.whole = chance_.percent(profile_.operands.whole_parameter);
}

void Builder::parameter(const Shape& shape) {
  Wish wish{shape, parameter_type(), step_.op->domain(step_.place_of_input(step_.inputs.size()))};
  if (int8_product_ ? chance_.percent(profile_.types.int8_bias_of_any_type)
                    : !conventional_ && chance_.percent(mixed_types_))
    wish.dtype = any_type(Types::any);
  if (step_.op->usage.narrow_parameters && size_of(dtype_) == 2) {
    if (wishes_.size() > 1) wish.dtype = wishes_.back().dtype;
    if (wishes_.size() == 1 && problem_.percent(50)) wish.dtype = dtype_;
  }
  keep_plain(wish);
  input(wish, false);
}

}  // namespace layoutfuzz
