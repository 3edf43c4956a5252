#include "fuzz/generate/builder.hpp"

#include <algorithm>
#include <utility>

#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {
namespace {

constexpr Index recurring_problems = 400;

// Even, and small enough that no int8 kernel may saturate, as oneDNN's docs have it.
constexpr Domain int8_weights{-16, 16, 2};

// Swarm testing: each program leaves some features out, so that the others get room.
int swarm(Random& random, int usual) {
  return random.pick({0, usual, usual, usual, std::min(2 * usual, 95)});
}

Habits habits_of(Random& random, const Offer& offer) {
  Habits habits =
      offer.bare ? Habits{swarm(random, 22), swarm(random, 2), swarm(random, 3), swarm(random, 70), true}
                 : Habits{swarm(random, 42), swarm(random, 12), swarm(random, 12), swarm(random, 70), false};
  if (!offers(offer, Form::reuse)) habits.reuse = 0;
  if (!offer.relayout) habits.relayout = 0;
  return habits;
}

const Operator& any_of_family(Random& random, std::string_view family) {
  std::vector<const Operator*> members;
  for (const Operator& op : operators()) {
    if (op.family == family) members.push_back(&op);
  }
  return *(random.percent(30) ? members[0] : random.pick(members));
}

}  // namespace

Builder::Builder(const Offer& offer, std::uint64_t seed)
    : offer_(offer),
      chance_(seed, 1),
      problem_(seed, 2),
      past_(seed, 3),
      recurring_(chance_.percent(offer.bare ? 10 : 50)),
      mixed_types_(offer.mixed_types ? swarm(chance_, 35) : 0),
      posts_(offer.post_ops ? swarm(chance_, 28) : 0),
      overlap_(swarm(chance_, offer.bare ? 40 : 30)),
      history_(past_, offer, habits_of(chance_, offer)) {}

Index Builder::channels() {
  if (scale_ > 1 && problem_.percent(60))
    return problem_.percent(50) ? problem_.between(48, 320) : problem_.pick({64, 96, 128, 192, 256, 512});
  if (problem_.percent(12)) return problem_.between(1, 70);
  return problem_.pick(
      {1, 1, 2, 3, 3, 4, 4, 5, 7, 8, 8, 8, 9, 12, 15, 16, 16, 16, 17, 24, 31, 32, 32, 33, 48, 64, 65});
}

Index Builder::extent() {
  if (scale_ > 1 && problem_.percent(50)) return problem_.between(7, 64);
  return problem_.percent(10) ? problem_.between(6, 30) : problem_.pick({1, 1, 1, 2, 2, 2, 3, 3, 4, 5});
}

Index Builder::long_extent() {
  if (problem_.percent(40)) return problem_.between(70, 2200);
  const Index round = problem_.pick({128, 256, 512, 1024, 1024, 2048, 4096});
  return round + problem_.pick({-1, 0, 1, 1, 8});
}

Shape Builder::shape(Index least_rank, Index most_rank) {
  const bool is_image = least_rank > 2;
  least_rank = std::max(least_rank, static_cast<Index>(offer_.least_rank));
  most_rank = std::min(most_rank, static_cast<Index>(std::min(offer_.most_rank, max_rank)));
  if (least_rank > most_rank) throw NotOffered{"not offered: a rank that " + step_.op->name + " takes"};
  if (chance_.percent(offer_.bare ? 20 : 45) && scale_ == 1) {
    std::vector<const ArrayInfo*> arrays = history_.usable();
    std::erase_if(arrays, [&](const ArrayInfo* x) {
      const Index size = count(x->shape());
      return std::ssize(x->shape()) < least_rank || std::ssize(x->shape()) > most_rank || size == 0 ||
             size > 5000;
    });
    if (!arrays.empty()) {
      lead_ = chance_.percent(50) ? arrays.back() : chance_.pick(arrays);
      return lead_->shape();
    }
  }
  std::array weights{6, 16, 36, 34, 60, 36, 10, 1, 1, 1, 1, 1, 1};
  std::fill(weights.begin(), weights.begin() + least_rank, 0);
  std::fill(weights.begin() + most_rank + 1, weights.end(), 0);
  Shape dims(problem_.weighted(weights));
  if (dims.empty()) return dims;
  for (Index& dim : dims) dim = extent();
  const auto any_axis = [&] { return problem_.below(std::ssize(dims)); };
  Index kept = dims.size() == 1 || problem_.percent(20) ? any_axis() : 1;
  dims[kept] = channels();
  Index budget = offer_.bare ? problem_.pick({150, 400, 400, 1000, 3000})
                             : problem_.pick({60, 150, 150, 300, 300, 1200});
  if (problem_.percent(offer_.bare ? 6 : 2)) {
    dims[kept = any_axis()] = long_extent();
    budget = offer_.bare ? 16000 : 8000;
  }
  if (scale_ > 1) budget = std::max(budget, 2500 * scale_);
  while (count(dims) > std::max(budget, dims[kept])) {
    if (const Index axis = any_axis(); axis != kept) dims[axis] = (dims[axis] + 1) / 2;
  }
  // Only the batch and the channels of an image may be empty.
  if (problem_.percent(2) && offer_.empty_arrays) dims[is_image ? problem_.below(2) : any_axis()] = 0;
  return dims;
}

DType Builder::any_type(Types types) {
  const int integers = types == Types::any ? 1 : 0;
  std::array weights{50, 5, 12, 7, 6 * integers, 12 * integers, 12 * integers};
  for (std::size_t type = 0; type < weights.size(); ++type) {
    if (!offers(offer_, static_cast<DType>(type))) weights[type] = 0;
  }
  if (weights == decltype(weights){}) return problem_.pick(offer_.dtypes);
  // Many CPUs or primitives have no kernels for these.
  if (offer_.bare) {
    for (const auto& [type, divisor] : {std::pair{DType::bf16, 3}, {DType::f16, 4}, {DType::s32, 2}})
      weights[static_cast<std::size_t>(type)] /= divisor;
  }
  return static_cast<DType>(problem_.weighted(weights));
}

DType Builder::offered_or(DType type, DType otherwise) const {
  return offer_.mixed_types && offers(offer_, type) ? type : otherwise;
}

std::string Builder::offered_or_row_major(std::string tag) const {
  return offers_layout(offer_, tag) ? std::move(tag) : row_major_tag(tag_rank(tag));
}

void Builder::types(Types types) {
  dtype_ = any_type(conventional_ ? types : Types::any);
  if (lead_ != nullptr && (types == Types::any || !conventional_ || !is_integer(lead_->dtype)))
    dtype_ = lead_->dtype;
}

bool Builder::product_types(bool int8_allowed) {
  types(Types::floats);
  int8_allowed = int8_allowed && offer_.mixed_types && offers(offer_, DType::s8);
  if (int8_allowed && problem_.percent(35) && (lead_ == nullptr || is_integer(lead_->dtype)))
    dtype_ = offered_or(problem_.pick({DType::u8, DType::s8}), DType::s8);
  int8_product_ = int8_allowed && size_of(dtype_) == 1;
  return int8_product_;
}

// The one layout of a conventional step.
std::optional<std::string> Builder::step_layout(const Shape& shape) {
  if (!conventional_) return std::nullopt;
  if (!layout_) {
    const bool usual = shape.size() > 1 && past_.percent(55);
    const std::string block = channel_block_tag(shape.size(), past_.pick({8, 16}));
    layout_ = !usual                                          ? history_.layout(shape)
              : past_.percent(size_of(dtype_) == 1 ? 85 : 45) ? channels_last_tag(shape.size())
                                                              : block;
    // oneDNN's matrices are plain.
    if (offer_.bare && is_blocked(*layout_) && (step_.op->name == "matmul" || shape.size() == 2) &&
        past_.percent(85)) {
      layout_ = row_major_tag(shape.size());
      if (past_.percent(35)) std::swap(layout_->back(), (*layout_)[shape.size() - 2]);
    }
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
  if (!wish.writable && chance_.percent(offer_.bare ? 8 : 25)) {
    std::vector<const ArrayInfo*> arrays = history_.usable();
    if (!arrays.empty() && !offer_.bare && chance_.percent(overlap_)) {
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

void Builder::data(const Shape& shape, std::optional<Domain> domain) {
  const bool own_type = !step_.inputs.empty() && !conventional_ && chance_.percent(mixed_types_);
  const bool own_layout = !step_.inputs.empty() && chance_.percent(offer_.bare ? 15 : 0);
  input({shape, own_type ? any_type(Types::any) : dtype_, domain,
         own_layout ? std::nullopt : step_layout(shape)},
        true);
}

void Builder::weights(const Shape& shape) {
  Wish wish{shape, int8_product_ ? DType::s8 : dtype_};
  if (!conventional_ && chance_.percent(mixed_types_ / 2)) wish.dtype = any_type(Types::any);
  if (wish.dtype == DType::s8 && (offer_.bare || chance_.percent(75))) wish.domain = int8_weights;
  const bool packed = offer_.bare && chance_.percent(step_.op->name == "matmul" ? 20 : 70);
  if (packed) step_.set_word("weights", "any");
  if (conventional_ && offer_.bare && chance_.percent(80)) {
    wish.layout = row_major_tag(shape.size());
    if (!packed && chance_.percent(50)) std::swap(wish.layout->back(), (*wish.layout)[shape.size() - 2]);
    wish.layout = offered_or_row_major(*wish.layout);
  }
  input(wish, false);
}

void Builder::parameter(const Shape& shape, std::optional<Domain> domain) {
  Wish wish{shape, dtype_ == DType::f64 ? dtype_ : offered_or(DType::f32, dtype_), domain};
  if (int8_product_ ? chance_.percent(40) : !conventional_ && chance_.percent(mixed_types_))
    wish.dtype = any_type(Types::any);
  if (conventional_ && offer_.bare) {
    wish.layout = "";
    wish.whole = chance_.percent(50);
  }
  input(wish, false);
}

Shape Builder::broadcast_from(const Shape& shape) {
  if (!offer_.broadcasting) return shape;
  Shape from = shape;
  const std::size_t pattern = problem_.weighted({22, 15, 23, 10, 30});
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    // All of it, one number, one a channel, one a column, or any axes.
    const std::array stays{true, false, axis == 1, axis + 1 == from.size(), problem_.percent(50)};
    if (!stays[pattern]) from[axis] = 1;
  }
  while (from.size() > offer_.least_rank && from[0] == 1 && problem_.percent(20)) from.erase(from.begin());
  return from;
}

std::vector<double> Builder::unary_parameters(const Operator& op) {
  std::vector<double> parameters = default_parameters(op.name);
  if (problem_.percent(60)) std::generate(parameters.begin(), parameters.end(), [&] { return factor(); });
  if (op.name.starts_with("clip")) std::sort(parameters.begin(), parameters.end());
  return parameters;
}

void Builder::add_posts(const Shape& result, Fusions fusions) {
  if (!conventional_) fusions = all_fusions;
  const std::array weights{fusions.sum && !step_.out.empty() ? 35 : 0, fusions.unary ? 30 : 0,
                           fusions.binary ? 40 : 0};
  if (weights == std::array{0, 0, 0}) return;
  std::size_t left =
      1 + (offer_.bare ? problem_.weighted({56, 24, 12, 4, 2, 2}) : problem_.weighted({60, 25, 15}));
  if (!fusions.unary && !fusions.binary && problem_.percent(70)) left = 1;
  for (; left > 0; --left) {
    const std::size_t kind = problem_.weighted(weights);
    if (kind == 0) {
      step_.posts.push_back({"sum", {problem_.percent(50) ? 1 : factor()}});
    } else if (kind == 1) {
      const Operator& op = any_of_family(problem_, "eltwise");
      if (op.name == "sqrt" || op.name == "log" || op.name == "exp")
        step_.posts.push_back({"clip", {0.5, 6}});
      step_.posts.push_back({op.name, unary_parameters(op)});
    } else {
      const Operator& op = any_of_family(problem_, "binary");
      Wish wish{broadcast_from(result),
                chance_.percent(mixed_types_) ? any_type(Types::any) : offered_or(DType::f32, dtype_)};
      if (op.name == "div") wish.domain = Domain{1, 12};
      if (chance_.percent(70)) wish.layout = wish.shape == result ? step_layout(result) : "";
      step_.posts.push_back({op.name, {}, operand(wish, false).name});
    }
  }
}

const ArrayInfo& Builder::output(const Wish& wish, int in_place) {
  if (!chance_.percent(overlap_) || (offer_.bare && in_place < 0)) return operand(wish, true);
  const std::string& name = offer_.bare ? step_.inputs[in_place] : chance_.pick(step_.inputs);
  const ArrayInfo& x = *history_.checker().find(name);
  const ArrayInfo* out = &x;
  if (offers(offer_, Form::reshape) && x.shape() != wish.shape && count(x.shape()) == count(wish.shape) &&
      x.view.contiguous()) {
    out = history_.append(make_step("reshape", {x.name}).set("shape", wish.shape));
  }
  const Wish alike{.shape = wish.shape, .dtype = x.dtype, .writable = true};
  if (offer_.overlap != Overlap::none && history_.fits(*out, alike) && (offer_.bare || chance_.percent(65))) {
    if (chance_.percent(70) && offers(offer_, Request::inplace)) step_.request = Request::inplace;
    return *out;
  }
  out = offer_.bare ? nullptr : history_.alias(x, alike);
  return out != nullptr ? *out : operand(wish, true);
}

Request Builder::any_request(bool may_add) {
  std::array weights{66, 0, may_add ? 29 : 0, offer_.bare ? 0 : 5};
  for (std::size_t request = 0; request < weights.size(); ++request) {
    if (!offers(offer_, static_cast<Request>(request))) weights[request] = 0;
  }
  if (weights == decltype(weights){}) throw NotOffered{"not offered: a request that suits the output"};
  return static_cast<Request>(chance_.weighted(weights));
}

void Builder::finish(const Shape& result, Fusions fusions, int in_place) {
  Wish wish{.shape = result, .dtype = dtype_, .layout = step_layout(result), .writable = true};
  const bool converts = int8_product_ || step_.op->name == "copy" || fusions.sum;
  if (int8_product_ ||
      chance_.percent(conventional_ ? (converts && dtype_ != DType::f32 ? mixed_types_ : 2) : mixed_types_)) {
    wish.dtype = offered_or(
        int8_product_ ? problem_.pick({DType::s32, DType::f32, DType::s8, DType::u8}) : any_type(Types::any),
        dtype_);
  }
  if (chance_.percent(step_.op->name == "copy" ? 70 : offer_.bare ? 10 : 0)) wish.layout.reset();
  // oneDNN wants the rows of a product contiguous. A single row or column may be so in any order.
  if (offer_.bare && step_.op->name == "matmul" &&
      chance_.percent(std::min(result.back(), result[result.size() - 2]) > 1 ? 80 : 30))
    wish.layout = "";

  if (chance_.percent(58) && !offer_.requests.empty()) {
    step_.out = output(wish, in_place).name;
    const bool may_add = !conventional_ || !offer_.bare || fusions.sum;
    if (step_.request == Request::write) step_.request = any_request(may_add);
  } else {
    if (wish.dtype != history_.checker().find(step_.inputs[0])->dtype)
      step_.set_word("dtype", name_of(wish.dtype));
    const std::string tag = wish.layout ? *wish.layout : history_.layout(result);
    if (!result.empty() && chance_.percent(35) && !offer_.layouts.empty())
      step_.set_word("layout", tag.empty() ? row_major_tag(result.size()) : tag);
    if (step_.op->key("shape") != nullptr && (step_.op->name != "copy" || result != wishes_[0].shape))
      step_.set("shape", result);
  }
  if (chance_.percent(conventional_ ? posts_ * 3 / 2 : posts_ / 3)) add_posts(result, fusions);
  if (!offer_.bare && chance_.percent(12)) step_.set("fallback", 1);
  const ArrayInfo& out = *history_.append(step_);
  written_.push_back({step_, wishes_});
  if (chance_.percent(12)) history_.append(make_step("read", {out.name}));
}

void Builder::finish_weights(const Shape& result) {
  // Fast kernels want weights in layouts of their own, which only a new result is sure to have.
  if (!offer_.bare || !conventional_ || chance_.percent(30)) {
    layout_ = history_.layout(result);
    return finish(result);
  }
  if (step_.op->key("shape") != nullptr) step_.set("shape", result);
  history_.append(step_);
}

bool Builder::attempt(const std::function<void()>& write) {
  const std::size_t steps = history_.program().steps.size(), written = written_.size();
  try {
    write();
    return true;
  } catch (NotOffered& refusal) {
    refused_ = std::move(refusal.reason);
    history_.take_back(steps);
    written_.resize(written);
    return false;
  }
}

void Builder::begin(const Operator& op) {
  step_ = {.op = &op};
  wishes_.clear();
  problem_ =
      recurring_ ? Random(chance_.below(recurring_problems), hash_of(op.name)) : Random(chance_.next());
  past_ = Random(chance_.next());
  conventional_ = chance_.percent(offer_.bare ? 90 : 35);
  scale_ = offer_.bare ? std::array{1, 6, 24}[chance_.weighted({195, 4, 1})] : 1;
  int8_product_ = false;
  lead_ = nullptr;
  layout_.reset();
  twin_seed_ =
      conventional_ && chance_.percent(offer_.bare ? 75 : 20) ? std::optional(chance_.next()) : std::nullopt;
}

void Builder::repeat() {
  if (written_.empty()) return;
  auto [step, wishes] = chance_.pick(written_);
  const auto array = [&](const std::string& name) -> const ArrayInfo& {
    return *history_.checker().find(name);
  };
  const std::vector<std::string> used = std::as_const(step).uses();
  if (!std::all_of(used.begin(), used.end(), [&](const std::string& name) { return array(name).live; }))
    return;
  if (step.request == Request::inplace) step.request = Request::write;

  const Index changed = chance_.below(std::ssize(step.inputs));
  const ArrayInfo& x = array(step.inputs[changed]);
  const bool refills = !x.read_only && offers(offer_, Request::write);
  const std::size_t change = chance_.weighted({30, refills ? 25 : 0, offer_.relayout ? 15 : 0, 30});
  if (change == 1) history_.refill(x, wishes[changed].domain);
  if (change == 2) history_.relayout(x);
  if (change == 3) {
    for (auto& [key, value] : step.keys) {
      if (key.starts_with("scale")) value.numbers[chance_.below(std::ssize(value.numbers))] = factor();
    }
    if (!step.posts.empty() && chance_.percent(50))
      step.posts.erase(step.posts.begin() + chance_.below(std::ssize(step.posts)));
    if (!offer_.bare && offer_.post_ops && chance_.percent(50))
      step.posts.push_back({"linear", {factor(), factor()}});
  }
  for (Index i = 0; i < std::ssize(wishes); ++i) {
    if (!offer_.bare) wishes[i].layout.reset();
    const bool replaced = (change == 0 && i == changed) || (!(change == 1 && i == changed) &&
                                                            !history_.fits(array(step.inputs[i]), wishes[i]));
    if (replaced) step.inputs[i] = history_.make(wishes[i]).name;
  }
  history_.append(std::move(step));
}

void Builder::interlude() {
  const std::vector<const ArrayInfo*> arrays = history_.usable();
  if (arrays.empty()) return;
  const ArrayInfo& x = *chance_.pick(arrays);
  switch (chance_.weighted({offer_.relayout ? 35 : 0, 40, offers(offer_, Form::reuse) ? 15 : 0, 10})) {
    case 0:
      history_.relayout(x);
      break;
    case 1:
      history_.append(make_step("read", {x.name}));
      break;
    case 2:
      history_.reuse(x, {history_.refactored(x.root().shape()), x.dtype});
      break;
    default:
      history_.append(make_step("drop", {x.name}));
  }
}

}  // namespace layoutfuzz
