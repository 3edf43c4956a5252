#include "fuzz/mutate/mutators.hpp"

#include <algorithm>
#include <utility>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/generate.hpp"
#include "fuzz/generate/keys.hpp"
#include "fuzz/generate/values.hpp"
#include "fuzz/mutate/mutate.hpp"
#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"
#include "triage/reduce/passes.hpp"

namespace layoutfuzz {
namespace {

using Site = Mutator::Site;

bool any_step(const Step& /*step*/) { return true; }
bool has_keys(const Step& step) { return std::ranges::any_of(step.op->keys, &Key::is_drawn); }
bool has_inputs(const Step& step) { return !step.inputs.empty(); }
bool has_out(const Step& step) { return !std::ranges::all_of(step.results, &Destination::is_new); }
bool is_array(const Step& step) { return step.op->form == Form::array; }
bool computes(const Step& step) { return step.op->computes(); }
bool has_body(const Step& step) { return step.graph && !step.graph->steps.empty(); }

bool lacks_results(const Step& step) { return step.op->computes() && step.results.size() < step.op->results; }
bool has_attributes(const Step& step) { return !step.attributes.empty(); }
bool takes_attributes(const Step& step) { return !step.op->usage.quantizers.empty(); }

bool has_relatives(const Step& step) {
  return std::any_of(operators().begin(), operators().end(),
                     [&](const Operator& op) { return &op != step.op && op.family == step.op->family; });
}

void change_key(Site& site) {
  Step& step = site.step();
  const ArrayInfo* result =
      site.checker.find(step.result().empty() && !step.inputs.empty() ? step.inputs[0] : step.result());
  std::vector<Key> keys = step.op->keys;
  std::erase_if(keys, [](const Key& key) { return key.name == "spelling"; });
  redraw_key(step, site.random.pick(keys), result != nullptr ? result->shape() : Shape(), site.offer,
             site.random);
}

template <class Draw>
void redraw_dim(Site& site, Draw draw) {
  Shape shape = site.array.shape();
  if (shape.empty()) return;
  Index& dim = shape[site.random.below(std::ssize(shape))];
  dim = std::max<Index>(0, draw(dim));
  resize(site.program, site.array.name, shape);
}

void change_dim(Site& site) {
  redraw_dim(site, [&](Index dim) {
    return site.random.pick<Index>({1, 1, dim - 1, dim + 1, dim * 2, dim / 2, dim + 8, 8, 16, 17});
  });
}

// Kernels change their blocking at multiples of a vector, of an unrolled loop and of a cache.
void cross_threshold(Site& site) {
  redraw_dim(site, [&](Index dim) {
    const Index block = site.random.pick({4, 8, 8, 16, 16, 24, 32, 48, 64, 128, 256, 1024});
    return (dim / block + site.random.between(dim < block ? 1 : 0, 1)) * block + site.random.between(-1, 1);
  });
}

// The array becomes a slice of a larger one.
void embed(Site& site) {
  Step& array = site.step();
  Shape shape = array.integers("shape");
  if (shape.empty()) return;
  Random& random = site.random;
  const Index axis = random.below(std::ssize(shape)), length = shape[axis];
  const Index block = array.has("layout") ? blocks_of(array.word("layout"), shape.size())[axis] : 1;
  const Index begin = block * random.pick({0, 1, 1, 3}), step = random.percent(20) ? 2 : 1,
              end = begin + length * step;
  Step slice = make_step("slice", {"parent"});
  slice.set("axis", Shape{axis}).set("begin", Shape{begin}).set("end", Shape{end}).set("step", Shape{step});
  if (step == 1 && site.offer.single_kernels && random.percent(50)) slice.set_word("via", "pointer");
  slice.results = std::exchange(array.results, {{"parent"}});
  shape[axis] = end + (begin == 0 ? block : 0);
  array.set("shape", shape);
  site.program.steps.insert(site.program.steps.begin() + static_cast<Index>(site.place) + 1,
                            std::move(slice));
}

// The array becomes windows of a longer one, which overlap or have gaps.
void unfold_from(Site& site) {
  Step& array = site.step();
  Shape shape = array.integers("shape");
  if (shape.size() < 2 || count(shape) == 0) return;
  const Index size = shape.back(), axis = site.random.below(std::ssize(shape) - 1);
  const auto step = site.random.pick<Index>({1, 2, size, size + 1});
  Step windows = make_step("unfold", {"parent"});
  windows.set("axis", Shape{axis}).set("size", Shape{size}).set("step", Shape{step});
  windows.results = std::exchange(array.results, {{"parent"}});
  shape.pop_back();
  shape[axis] = (shape[axis] - 1) * step + std::max(size, step);
  array.set("shape", shape).keys.erase("layout");
  site.program.steps.insert(site.program.steps.begin() + static_cast<Index>(site.place) + 1,
                            std::move(windows));
}

void change_values(Site& site) {
  Step& array = site.step();
  for (const char* key : {"values", "range", "multiple", "divisor", "exponents"}) array.keys.erase(key);
  draw_unusual_values(site.random, site.checker.find(array.result())->dtype, array);
}

void change_operand(Site& site) { *site.random.pick(site.step().uses()) = site.array.name; }

void change_request(Site& site) {
  site.step().request = static_cast<Request>(site.random.below(std::ssize(request_names)));
}

void change_operator(Site& site) {
  Step& step = site.step();
  std::vector<const Operator*> alike;
  for (const Operator& op : operators()) {
    if (op.family == step.op->family && offers(site.offer, op)) alike.push_back(&op);
  }
  if (!alike.empty()) step.op = site.random.pick(alike);
  std::erase_if(step.keys, [&](const auto& key) { return step.op->key(key.first) == nullptr; });
}

void add_post_op(Site& site) {
  const std::string& operand = site.array.name;
  site.step().posts.push_back(site.random.pick<PostOp>({{"sum", {2}},
                                                        {"relu", {0}},
                                                        {"linear", {2, 1}},
                                                        {"add", {}, operand},
                                                        {"mul", {}, operand},
                                                        {"prelu", {}, operand}}));
}

// With an array of one element, which the repair gives the shape that the mask needs.
void add_attribute(Site& site) {
  const Operator::Quantizer row = site.random.pick(site.step().op->usage.quantizers);
  Step array = make_step("array").set("shape", Shape{1}).bind("attribute");
  if (row.role == Attribute::Role::zero_points) array.set_word("dtype", "s32").set("range", {1, 7});
  if (row.role != Attribute::Role::zero_points) array.set("exponents", {-2, 2});
  if (row.role == Attribute::Role::mx_scales) array.set_word("dtype", "e8m0");
  const int mask = row.masks.empty() ? static_cast<int>(site.random.below(8)) : site.random.pick(row.masks);
  site.step().attributes.push_back({row.role, row.target, array.result(), mask});
  site.program.steps.insert(site.program.steps.begin() + static_cast<Index>(site.place), std::move(array));
}

void change_blocks(Site& site) {
  Attribute& attribute = site.step().attributes[site.random.below(std::ssize(site.step().attributes))];
  if (site.random.percent(50)) {
    attribute.mask ^= 1 << site.random.below(4);
    return attribute.groups.clear();
  }
  attribute.groups.resize(2, 1);
  attribute.groups[site.random.below(2)] = site.random.pick({1, 2, 16, 32, 64});
}

// Asks for one more result, in a new array or in any that there is. The reducer's passes take one away.
void add_result(Site& site) {
  Step& step = site.step();
  Destination added{"result", true,
                    static_cast<std::size_t>(site.random.below(static_cast<Index>(step.op->results)))};
  while (std::ranges::count(step.results, added.place, &Destination::place) > 0)
    added.place = (added.place + 1) % step.op->results;
  if (site.random.percent(40)) added = {site.array.name, false, added.place};
  step.results.insert(std::ranges::upper_bound(step.results, added.place, {}, &Destination::place), added);
}

void repeat_step(Site& site) {
  Step again = site.step();
  for (Destination& one : again.results) one.name += one.is_new ? "_again" : "";
  site.program.steps.push_back(std::move(again));
}

// Takes any candidate of one of the reducer's passes.
void simplify(Site& site) {
  const Program original = site.program;
  site.random.pick(passes())(original, site.place, [&](Program candidate) {
    site.program = std::move(candidate);
    return site.random.percent(50);
  });
}

void go_on(Site& site) {
  const Program start = excerpt(site.program, site.random);
  site.program = continued(start, site.offer, site.random.next());
}

void splice_with_new(Site& site) {
  const Program fresh = generate(site.offer, site.random.next(), 0);
  site.program = splice(site.program, fresh, site.random.next(), site.offer);
}

// Any other edit of one step, on one of a graph's.
void edit_graph(Site& site) {
  const Program whole = site.program;
  const OpenedCall opened(whole, site.place);
  const Checker checker = checker_after(opened.program, opened.program.steps.size());
  const auto place = static_cast<std::size_t>(
      site.random.between(static_cast<Index>(opened.first), std::ssize(opened.program.steps) - 2));
  std::vector<const ArrayInfo*> arrays;
  for (const ArrayInfo& array : checker.arrays()) {
    const auto step = static_cast<std::size_t>(array.step);
    if (step + site.step().graph->parameters.size() >= opened.first && step <= place)
      arrays.push_back(&array);
  }
  std::vector<const Mutator*> suited;
  for (const Mutator& mutator : mutators()) {
    if (mutator.suits != any_step && mutator.suits(opened.program.steps[place]))
      suited.insert(suited.end(), mutator.weight, &mutator);
  }
  if (suited.empty()) return;
  Site inner{opened.program, checker, place, *site.random.pick(arrays), site.offer, site.random};
  site.random.pick(suited)->edit(inner);
  const std::optional<Program> valid = repaired(std::move(inner.program), mutation_limits);
  site.program = (valid ? opened.closed(*valid) : std::nullopt).value_or(whole);
}

void toggle_constant(Site& site) {
  Graph graph = *site.step().graph;
  if (graph.parameters.empty()) return;
  const std::string name = site.random.pick(graph.parameters);
  if (std::erase(graph.constants, name) == 0) graph.constants.push_back(name);
  replace_graph(site.program, site.place, std::move(graph));
}

}  // namespace

std::span<const Mutator> mutators() {
  static const Mutator table[] = {
      {"key", 28, has_keys, change_key},
      {"dim", 14, any_step, change_dim},
      {"threshold", 10, any_step, cross_threshold},
      {"embed", 8, is_array, embed},
      {"windows", 3, is_array, unfold_from},
      {"values", 4, is_array, change_values},
      {"operand", 10, has_inputs, change_operand},
      {"request", 4, has_out, change_request},
      {"result", 12, lacks_results, add_result},
      {"operator", 4, has_relatives, change_operator},
      {"post-op", 6, computes, add_post_op},
      {"attribute", 5, takes_attributes, add_attribute},
      {"blocks", 4, has_attributes, change_blocks},
      {"graph", 24, has_body, edit_graph},
      {"constant", 3, has_body, toggle_constant},
      {"repeat", 8, any_step, repeat_step},
      {"simplify", 8, any_step, simplify},
      {"continue", 8, any_step, go_on},
      {"splice", 9, any_step, splice_with_new},
  };
  return table;
}

}  // namespace layoutfuzz
