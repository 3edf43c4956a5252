// The part of the builder that runs a step again with one thing changed. A cache whose key lacks that thing
// then serves the wrong entry.
#include <algorithm>
#include <utility>

#include "fuzz/generate/builder.hpp"
#include "fuzz/generate/keys.hpp"

namespace layoutfuzz {
namespace {

constexpr Index most_fitted_elements = 60'000;

// In the order of `Profile::Repeats::changes`.
enum class Change {
  other_input,
  refilled_input,
  relaid_input,
  aliased_input,
  key,
  post_op,
  blocks,
  request,
  op
};

// Those of its family that take the same inputs.
std::vector<const Operator*> relatives_of(const Operator& own, const Offer& offer) {
  std::vector<const Operator*> relatives;
  for (const Operator& op : operators()) {
    if (&op != &own && op.family == own.family && op.usage.domains.empty() && offers(offer, op))
      relatives.push_back(&op);
  }
  return relatives;
}

}  // namespace

void Builder::change_post_op(Step& step) {
  if (step.posts.empty() || chance_.percent(profile_.repeats.adds_post)) {
    if (offer_.post_ops) step.posts.push_back({"linear", {factor(), factor()}});
    return;
  }
  const auto post = step.posts.begin() + chance_.below(std::ssize(step.posts));
  const Operator* op = find_operator(post->name);
  const std::vector<const Operator*> relatives =
      op != nullptr ? relatives_of(*op, offer_) : std::vector<const Operator*>();
  const std::size_t how = chance_.weighted({post->parameters.empty() ? 0 : 5, relatives.empty() ? 0 : 2,
                                            step.posts.size() > 1 ? 2 : 0, post->operand.empty() ? 0 : 2, 1});
  if (how == 0) {
    post->parameters[chance_.below(std::ssize(post->parameters))] += chance_.pick({-1, 1, 2, 5});
  } else if (how == 1) {
    post->name = chance_.pick(relatives)->name;
    if (post->operand.empty()) post->parameters = default_parameters(post->name);
  } else if (how == 2) {
    std::iter_swap(post, post == step.posts.begin() ? post + 1 : post - 1);
  } else if (how == 3) {
    const ArrayInfo& x = *history_.checker().find(post->operand);
    Wish wish = history_.like(x, chance_.percent(50) ? x.shape() : broadcast_from(x.shape()));
    wish.layout.reset();
    wish.whole = false;
    post->operand = history_.make(wish).name;
  } else {
    step.posts.erase(post);
  }
}

void Builder::change_blocks(Step& step) {
  const auto attribute = step.attributes.begin() + chance_.below(std::ssize(step.attributes));
  if (chance_.percent(30)) {
    step.attributes.erase(attribute);
  } else if (!attribute->groups.empty()) {
    Index& group = attribute->groups[chance_.below(std::ssize(attribute->groups))];
    group = chance_.percent(50) ? 2 * group : (group + 1) / 2;
  } else {
    attribute->mask = chance_.pick({0, 1, 2, 3, 4}) ^ (chance_.percent(50) ? attribute->mask : 0);
  }
}

void Builder::repeat() {
  if (written_.empty()) return;
  auto [step, wishes, result] =
      chance_.percent(profile_.repeats.of_latest) ? written_.back() : chance_.pick(written_);
  const auto array = [&](const std::string& name) -> const ArrayInfo& {
    return *history_.checker().find(name);
  };
  const std::vector<std::string> used = std::as_const(step).uses();
  if (!std::all_of(used.begin(), used.end(), [&](const std::string& name) { return array(name).live; }))
    return;
  if (step.request == Request::inplace) step.request = Request::write;

  std::vector<std::string*> names;
  for (std::string& input : step.inputs) names.push_back(&input);
  for (Attribute& attribute : step.attributes) names.push_back(&attribute.operand);
  const Index changed = chance_.below(std::ssize(names));
  const ArrayInfo& x = array(*names[changed]);
  const std::vector<const Operator*> relatives = relatives_of(*step.op, offer_);
  auto weights = profile_.repeats.changes;
  const auto only_if = [&](Change change, bool possible) {
    if (!possible) weights[static_cast<std::size_t>(change)] = 0;
  };
  only_if(Change::refilled_input, !x.read_only && offers(offer_, Request::write));
  only_if(Change::relaid_input, offer_.relayout);
  only_if(Change::blocks, !step.attributes.empty());
  only_if(Change::request, !step.out().empty());
  only_if(Change::op, !relatives.empty());
  const auto change = static_cast<Change>(chance_.weighted(weights));

  if (change == Change::refilled_input) history_.refill(x, wishes[changed].domain);
  if (change == Change::relaid_input) history_.relayout(x);
  if (change == Change::aliased_input) {
    if (const ArrayInfo* alias = history_.alias(x, wishes[changed])) *names[changed] = alias->name;
  }
  for (Index i = 0; i < std::ssize(wishes); ++i) {
    if (!profile_.repeats.keeps_layouts) wishes[i].layout.reset();
    if (i == changed && change == Change::refilled_input) continue;
    if ((i == changed && change == Change::other_input) || !history_.fits(array(*names[i]), wishes[i]))
      *names[i] = history_.make(wishes[i]).name;
  }
  if (change == Change::key) {
    std::vector<const Key*> keys;
    for (const Key& key : step.op->keys) {
      // Every operator has the same few last keys, which would drown its own.
      const bool is_own = &key < step.op->key("dtype") && !key.is_mode;
      if (key.name != "implementation" && key.name != "spelling")
        keys.insert(keys.end(), is_own ? 5 : 1, &key);
    }
    redraw_key(step, *chance_.pick(keys), result, offer_, chance_);
  }
  if (change == Change::post_op) change_post_op(step);
  if (change == Change::blocks) change_blocks(step);
  if (change == Change::request) step.request = step.request == Request::add ? Request::write : Request::add;
  if (change == Change::op) {
    step.op = chance_.pick(relatives);
    std::erase_if(step.keys, [op = step.op](const auto& key) { return op->key(key.first) == nullptr; });
  }
  append_fitted(std::move(step), std::nullopt);
}

void Builder::repeat_resized(std::size_t input, const Shape& shape) {
  Step step = written_.back().step;
  if (step.request == Request::inplace) step.request = Request::write;
  const Misfit misfit{step.inputs[input], shape};
  append_fitted(std::move(step), misfit);
}

void Builder::append_fitted(Step step, std::optional<Misfit> misfit) {
  for (std::size_t left = step.uses().size() + 1; left > 0; --left) {
    if (misfit) {
      const ArrayInfo* x = history_.checker().find(misfit->name);  // null for a new result
      if (x == nullptr || count(misfit->wanted) > most_fitted_elements) break;
      const std::string other = history_.make(history_.like(*x, misfit->wanted)).name;
      for (std::string* name : step.uses()) *name = *name == misfit->name ? other : *name;
    }
    try {
      // Only the parser knows the range of each number.
      Step named = step;
      for (Destination& one : named.results) one.name = "x";
      if (!step.graph) parse(print(named));
      const ArrayInfo* result = history_.append(step);
      if (result != nullptr && count(result->shape()) > most_fitted_elements) break;
      return;
    } catch (const InvalidProgram& error) {
      if (!error.misfit) break;
      misfit = error.misfit;
    }
  }
  throw NotOffered{"the changed step is not valid, or too large"};
}

}  // namespace layoutfuzz
