// The part of the builder that picks the output and the request, and ends a step.
#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

Wish Builder::output_wish(const Shape& result, Fusions fusions) {
  const Profile::Outputs& chances = profile_.outputs;
  const Operator::Traits& traits = step_.op->traits;
  Wish wish{.shape = result, .dtype = dtype_, .layout = step_layout(result), .writable = true};
  const bool converts = (traits.converts || fusions.sum) && dtype_ != DType::f32;
  if (result_type_) {
    wish.dtype = *result_type_;
  } else if (chance_.percent(conventional_ && !converts ? chances.own_type : mixed_types_)) {
    wish.dtype = offered_or(any_type(Types::any), dtype_);
  }
  if (chance_.percent(traits.converts ? chances.own_layout_of_copy : chances.own_layout)) wish.layout.reset();
  if (traits.on_matrices) {
    const bool is_vector = std::min(result.back(), result[result.size() - 2]) <= 1;
    if (chance_.percent(is_vector ? chances.row_major_vector : chances.row_major_matrix)) wish.layout = "";
  }
  return wish;
}

const ArrayInfo& Builder::output(const Wish& wish) {
  const bool aliases = profile_.operands.aliases;
  const int in_place = step_.op->usage.in_place;
  if (!chance_.percent(overlap_) || (!aliases && in_place < 0)) return operand(wish, true);
  const ArrayInfo& x =
      *history_.checker().find(aliases ? chance_.pick(step_.inputs) : step_.inputs.at(in_place));
  const ArrayInfo* out = &x;
  if (offers(offer_, Form::reshape) && x.shape() != wish.shape && count(x.shape()) == count(wish.shape) &&
      x.view.contiguous()) {
    out = history_.append(make_step("reshape", {x.name}).set("shape", wish.shape));
  }
  const Wish alike{.shape = wish.shape, .dtype = x.dtype, .writable = true};
  if (offer_.overlap != Overlap::none && history_.fits(*out, alike) &&
      chance_.percent(profile_.outputs.is_input)) {
    if (chance_.percent(profile_.outputs.says_inplace) && offers(offer_, Request::inplace))
      step_.request = Request::inplace;
    return history_.perhaps_bitcast(*out);
  }
  out = aliases ? history_.alias(x, alike) : nullptr;
  return out != nullptr ? *out : operand(wish, true);
}

// Sends a result of the step into an array that exists already.
void Builder::write_result_into(std::size_t result, const Wish& wish) {
  std::vector<const ArrayInfo*> others;
  for (const Destination& one : step_.results) {
    if (!one.is_new) others.push_back(history_.checker().find(one.name));
  }
  const bool is_beside =
      !others.empty() && profile_.operands.aliases && chance_.percent(profile_.outputs.beside_result);
  const ArrayInfo* out = is_beside ? history_.alias(*others[0], wish) : nullptr;
  const auto is_shared = [&](const ArrayInfo* other) { return share_elements(*other, *out); };
  if (out == nullptr || std::ranges::any_of(others, is_shared)) out = &output(wish);
  if (std::ranges::any_of(others, is_shared)) throw NotOffered{"two results share elements"};
  step_.results[result] = {out->name, false, step_.results[result].place};
}

Request Builder::any_request(bool may_add) {
  auto weights = profile_.outputs.requests;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const auto request = static_cast<Request>(index);
    if (!offers(offer_, request) || (request == Request::add && !may_add) ||
        (request == Request::null && std::ranges::any_of(step_.results, &Destination::is_new)))
      weights[index] = 0;
  }
  if (weights == decltype(weights){}) throw NotOffered{"not offered: a request that suits the output"};
  return static_cast<Request>(chance_.weighted(weights));
}

// Sets the keys of a step that makes a new array.
void Builder::describe_result(const Wish& wish) {
  if (wish.dtype != step_.op->result_type(history_.checker().find(step_.inputs[0])->dtype))
    step_.set_word("dtype", name_of(wish.dtype));
  const std::string tag = wish.layout ? *wish.layout : history_.layout(wish.shape);
  if (!wish.shape.empty() && chance_.percent(profile_.outputs.named_layout) && !offer_.layouts.empty())
    step_.set_word("layout", tag.empty() ? row_major_tag(wish.shape.size()) : tag);
  if (step_.op->key("shape") != nullptr && (!step_.op->traits.converts || wish.shape != wishes_[0].shape))
    step_.set("shape", wish.shape);
}

void Builder::finish_some(const std::vector<Shape>& results) {
  const Operator& op = *step_.op;
  for (std::size_t place = 0; op.results > 1 && offers(offer_, Extension::results) && place < op.results;
       ++place) {
    if ((place == 0 && op.traits.needs_first_result) || problem_.percent(profile_.outputs.each_result))
      step_.results.push_back({"", true, place});
  }
  if (step_.results.empty()) step_.bind("");
  // All but an operator's first result are statistics, or gradients of parameters.
  if (step_.place_of_result(0) > 0 && conventional_) result_type_ = parameter_type();
  for (std::size_t i = 1; i < step_.results.size(); ++i) {
    if (!chance_.percent(profile_.outputs.existing) || offer_.requests.empty()) continue;
    Wish wish{.shape = results[step_.place_of_result(i)], .dtype = parameter_type(), .writable = true};
    if (!conventional_ && chance_.percent(mixed_types_)) wish.dtype = any_type(Types::any);
    keep_plain(wish);
    write_result_into(i, wish);
  }
  finish(results[step_.place_of_result(0)]);
}

void Builder::finish_some(const std::vector<std::optional<Wish>>& results) {
  for (std::size_t place = 0; offers(offer_, Extension::results) && place < results.size(); ++place) {
    if (results[place] && problem_.percent(profile_.outputs.each_result))
      step_.results.push_back({"", true, place});
  }
  if (step_.results.empty()) step_.bind("");
  for (std::size_t i = 1; i < step_.results.size() && !offer_.requests.empty(); ++i) {
    Wish wish = *results[step_.place_of_result(i)];
    wish.writable = true;
    if (!conventional_) wish.layout.reset();
    // A step says nothing of the type of a later result that is new.
    if (wish.dtype != parameter_type() || chance_.percent(profile_.outputs.existing / 2))
      write_result_into(i, wish);
  }
  const Wish& first = *results[step_.place_of_result(0)];
  result_type_ = first.dtype;
  layout_ = first.layout->empty() ? "" : offered_or_row_major(*first.layout);
  finish(first.shape);
}

void Builder::finish(const Shape& result) {
  Fusions fusions = step_.op->usage.fuses;
  const Fusions more = step_.op->usage.may_fuse;
  if ((more.sum || more.unary || more.binary) && fusions_.percent(profile_.posts.may_fuse))
    fusions = {fusions.sum || more.sum, fusions.unary || more.unary, fusions.binary || more.binary};
  finish(result, fusions);
}

void Builder::finish(const Shape& result, Fusions fusions) {
  problem_ = Random(fusions_.next());
  const Wish wish = output_wish(result, fusions);
  if (step_.results.empty()) step_.bind("");
  if (chance_.percent(profile_.outputs.existing) && !offer_.requests.empty()) {
    write_result_into(0, wish);
  } else {
    describe_result(wish);
  }
  if (step_.request == Request::write && !std::ranges::all_of(step_.results, &Destination::is_new))
    step_.request = any_request(!conventional_ || profile_.outputs.adds_unfused || fusions.sum);
  if (chance_.percent(conventional_ ? posts_ * 3 / 2 : posts_ / 3)) add_posts(result, fusions);
  if (offers(offer_, Extension::attributes))
    add_attributes(step_.out().empty() ? wish : history_.like(*history_.checker().find(step_.out()), result));
  if (offers(offer_, Extension::modes)) add_modes();
  if (chance_.percent(profile_.steps.fallback)) step_.set("fallback", 1);
  const ArrayInfo& out = *history_.append(step_);
  written_.push_back({std::move(step_), std::move(wishes_), result});
  if (chance_.percent(profile_.steps.read)) history_.append(make_step("read", {out.name}));
}

void Builder::finish_weights(const Shape& result) {
  if (step_.op->results > 1 && offers(offer_, Extension::results) &&
      problem_.percent(profile_.outputs.each_result)) {
    step_.results = {{"", true, 0}, {"", true, 1}};
    Wish of_bias{
        .shape = {result[0]}, .dtype = problem_.percent(70) ? parameter_type() : dtype_, .writable = true};
    keep_plain(of_bias);
    if (chance_.percent(profile_.outputs.existing) && !offer_.requests.empty()) write_result_into(1, of_bias);
  }
  if (!conventional_ || chance_.percent(profile_.outputs.placed_weights)) {
    layout_ = history_.layout(result);
    return finish(result);
  }
  if (step_.op->key("shape") != nullptr) step_.set("shape", result);
  history_.append(step_);
}

}  // namespace layoutfuzz
