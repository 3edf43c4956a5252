// The part of the builder that writes what comes between new steps: repeats and interludes.
#include <algorithm>
#include <utility>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

void Builder::change_attributes(Step& step) {
  for (auto& [key, value] : step.keys) {
    if (step.op->key(key)->is_factor) value.numbers[chance_.below(std::ssize(value.numbers))] = factor();
  }
  if (!step.posts.empty() && chance_.percent(profile_.repeats.drops_post))
    step.posts.erase(step.posts.begin() + chance_.below(std::ssize(step.posts)));
  if (offer_.post_ops && chance_.percent(profile_.repeats.adds_post))
    step.posts.push_back({"linear", {factor(), factor()}});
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

  enum class Change { other_input, refilled_input, relaid_input, other_attributes };
  const Profile::Repeats& chances = profile_.repeats;
  std::vector<std::string*> names;
  for (std::string& input : step.inputs) names.push_back(&input);
  for (Attribute& attribute : step.attributes) names.push_back(&attribute.operand);
  const Index changed = chance_.below(std::ssize(names));
  const ArrayInfo& x = array(*names[changed]);
  const bool refills = !x.read_only && offers(offer_, Request::write);
  const auto change = static_cast<Change>(
      chance_.weighted({chances.other_input, refills ? chances.refilled_input : 0,
                        offer_.relayout ? chances.relaid_input : 0, chances.other_attributes}));
  if (change == Change::refilled_input) history_.refill(x, wishes[changed].domain);
  if (change == Change::relaid_input) history_.relayout(x);
  if (change == Change::other_attributes) change_attributes(step);
  for (Index i = 0; i < std::ssize(wishes); ++i) {
    if (!chances.keeps_layouts) wishes[i].layout.reset();
    if (i == changed && change == Change::refilled_input) continue;
    if ((i == changed && change == Change::other_input) || !history_.fits(array(*names[i]), wishes[i]))
      *names[i] = history_.make(wishes[i]).name;
  }
  history_.append(std::move(step));
}

void Builder::repeat_resized(std::size_t input, const Shape& shape) {
  Step step = written_.back().step;
  if (step.request == Request::inplace) step.request = Request::write;
  Misfit misfit{step.inputs[input], shape};
  for (std::size_t left = step.uses().size(); left > 0; --left) {
    const std::string other =
        history_.make(history_.like(*history_.checker().find(misfit.name), misfit.wanted)).name;
    for (std::string* name : step.uses()) *name = *name == misfit.name ? other : *name;
    try {
      history_.append(step);
      return;
    } catch (const InvalidProgram& error) {
      if (!error.misfit) break;
      misfit = *error.misfit;
    }
  }
  throw NotOffered{"the step does not fit another size"};
}

void Builder::interlude() {
  const std::vector<const ArrayInfo*> arrays = history_.usable();
  if (arrays.empty()) return;
  const ArrayInfo& x = *chance_.pick(arrays);
  const Profile::Interludes& weights = profile_.interludes;
  switch (chance_.weighted({offer_.relayout ? weights.relayout : 0, weights.read,
                            offers(offer_, Form::reuse) ? weights.reuse : 0, weights.drop})) {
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
