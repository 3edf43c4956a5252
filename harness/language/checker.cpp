#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/attributes.hpp"
#include "harness/language/palette_array.hpp"
#include "harness/language/step_rules.hpp"
#include "harness/oracle/parts.hpp"
#include "harness/oracle/tight.hpp"

namespace layoutfuzz {
namespace {

using namespace step_rules;
using reference::View;

// The first so many multiply-adds of a step count in full even in the tight loop. Lower limits than this are
// there to keep the subject quick too.
constexpr double work_in_full = 1e8;

double elements(const Shape& shape) { return static_cast<double>(count(shape)); }

double stored_bytes(const Shape& dims, const std::string& tag, DType dtype) {
  return padded_count(tag, dims) * static_cast<double>(format_of(dtype).bits) / 8;
}

// The reference keeps a double for each element; the subject and the oracle each keep the bytes.
double memory_of(const Shape& dims, const std::string& tag, DType dtype) {
  return 8 * elements(dims) + 2 * stored_bytes(dims, tag, dtype);
}

// What a storage lacks of that, which a palette array needs once it is written or read out.
double memory_to_unpack(const StorageInfo& storage) {
  if (count(storage.dims) < parts::least_uncopied_elements) return 0;
  return std::max(memory_of(storage.dims, storage.layout, storage.dtype) - storage.memory, 0.0);
}

// A subject may copy each input. The one that takes the largest arrays only packs weights.
double staged_memory(const Call& call) {
  double bytes = 0;
  for (const ArrayInfo* x : call.inputs) {
    if (count(x->shape()) <= max_elements) {
      bytes += 4 * elements(x->shape());
    } else if (x != call.inputs[0] && call.step.has("weights")) {
      bytes += stored_bytes(x->shape(), "", x->dtype);
    }
  }
  return bytes;
}

// With `is_chosen`, an empty tag leaves the layout to the subject.
StorageInfo new_storage(const Shape& shape, DType dtype, const std::string& tag, bool is_chosen) {
  StorageInfo storage{dtype, shape, is_row_major(tag) ? "" : tag, is_chosen && tag.empty()};
  storage.capacity = bytes_for(dtype, count(shape));
  storage.memory = memory_of(shape, tag, dtype);
  return storage;
}

}  // namespace

bool Call::reads_output(std::size_t result) const {
  return request_for(result) == Request::add ||
         (result == 0 && std::ranges::count(step.posts, "sum", &PostOp::name) > 0);
}

std::vector<const ArrayInfo*> Call::operands() const {
  std::vector<const ArrayInfo*> all;
  all.reserve(inputs.size() + post_operands.size() + attribute_operands.size() + results.size());
  all.insert(all.end(), inputs.begin(), inputs.end());
  all.insert(all.end(), post_operands.begin(), post_operands.end());
  all.insert(all.end(), attribute_operands.begin(), attribute_operands.end());
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    if (!makes(i)) all.push_back(results[i]);
  }
  return all;
}

const ArrayInfo* Checker::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &arrays_[found->second];
}

bool Checker::is_defined(const ArrayInfo& array) const {
  const std::vector<bool>& defined = storage(array).defined;
  bool all = true;
  if (!defined.empty()) array.view.for_each([&](Index position) { all = all && defined[position]; });
  return all;
}

const ArrayInfo& Checker::look_up(const Step& step, const std::string& name) const {
  const ArrayInfo* array = find(name);
  if (array == nullptr) fail(step, fmt::format("no array is named '{}'", name));
  if (!array->live)
    fail(step, fmt::format("'{}' has ended: it was dropped, or its storage was reused", name));
  return *array;
}

void Checker::check_form(const Step& step) const {
  const Operator& op = *step.op;
  check_inputs(step);
  for (const Key& key : op.keys) {
    if (key.required && !step.has(key.name)) fail(step, "needs " + key.name + "=");
  }
  const bool has_results = op.computes() || op.form <= Form::reuse;
  if (has_results && step.results.empty())
    fail(step, op.computes() ? "needs a name for its result, or out=" : "needs a name for its result");
  if (!has_results && !op.is_call() && !step.results.empty()) fail(step, "has no result to name");
  for (auto one = step.results.begin(); one != step.results.end(); ++one) {
    if (one->place >= op.results)
      fail(step, op.results == 1 ? "has only one result" : fmt::format("has only {} results", op.results));
    if (one != step.results.begin() && one->place == one[-1].place)
      fail(step, "has both a name for its result and out=");
    if (one->is_new && (find(one->name) != nullptr ||
                        std::ranges::count(step.results.begin(), one, one->name, &Destination::name) > 0))
      fail(step, fmt::format("'{}' is already bound, and a name is bound once", one->name));
  }
  const auto made = std::ranges::count(step.results, true, &Destination::is_new);
  if (step.request != Request::write && made == std::ssize(step.results)) fail(step, "req= needs out=");
  if (step.request == Request::null && made > 0) fail(step, "req=null needs out= for every result");
}

void Checker::charge(const Step& step, double work, double lasting, double passing) {
  // The step's share of the oracle's look at all that is live.
  const std::size_t arrays = steps_per_sweep(arrays_.size()) == 1 ? arrays_.size() : live_arrays_;
  work +=
      (memory_ / 64 + 50 * static_cast<double>(arrays)) / static_cast<double>(steps_per_sweep(live_arrays_));
  if (memory_ + lasting + passing > limits_.memory) {
    fail(step,
         fmt::format("the program needs more than the limit of {:g} MiB of memory; --max-memory raises it",
                     limits_.memory / 0x1p20));
  }
  if (work_ + work > limits_.work) {
    fail(step, fmt::format("the program needs more than the limit of {:g} operations; --max-work raises it",
                           limits_.work));
  }
  work_ += work;
  memory_ += lasting;
}

const ArrayInfo* Checker::bind(const std::string& name, ArrayInfo array) {
  array.name = name;
  array.id = static_cast<int>(arrays_.size());
  array.step = steps_;
  ++storages_[array.storage].handles;
  ++live_arrays_;
  const ArrayInfo& bound = arrays_.emplace_back(std::move(array));
  names_.emplace(bound.name, bound.id);
  return &bound;
}

void Checker::end(ArrayInfo& array) {
  array.live = false;
  --live_arrays_;
  StorageInfo& storage = storages_[array.storage];
  if (--storage.handles == 0) memory_ -= storage.memory;
}

const ArrayInfo* Checker::add_storage(const std::string& name, StorageInfo storage) {
  const StorageInfo& added = storages_.emplace_back(std::move(storage));
  return bind(name, {.storage = static_cast<int>(storages_.size()) - 1,
                     .dtype = added.dtype,
                     .view = View::whole(added.dims)});
}

const ArrayInfo* Checker::add_reuse(const Step& step, const ArrayInfo& x) {
  const Shape shape = checked_shape(step, step.integers("shape"));
  const DType dtype = dtype_or(step, x.dtype);
  StorageInfo& storage = storages_[x.storage];
  const Index bytes = bytes_for(dtype, count(shape));
  if (bytes > storage.capacity) {
    fail(step, fmt::format("{} of {} needs {} bytes, but the storage of '{}' has {}", print(shape),
                           name_of(dtype), bytes, x.name, storage.capacity));
  }
  const double memory = std::max(storage.memory, memory_of(shape, "", dtype));
  charge(step, elements(shape), memory - storage.memory, 0);
  live_arrays_ -= storage.handles;
  for (auto array = arrays_.rbegin(); storage.handles > 0; ++array) {
    if (array->storage == x.storage && std::exchange(array->live, false)) --storage.handles;
  }
  storage = {dtype,
             shape,
             "",
             false,
             true,
             storage.retyped || dtype != storage.dtype,
             storage.capacity,
             std::vector<bool>(count(shape)),
             0,
             memory};
  return bind(step.result(), {.storage = x.storage, .dtype = dtype, .view = View::whole(shape)});
}

void Checker::add_relayout(const Step& step, const ArrayInfo& x) {
  StorageInfo& storage = storages_[x.storage];
  const Shape dims = relayout_dims(step, x);
  checked_shape(step, dims);
  if (count(dims) != count(storage.dims))
    fail(step,
         fmt::format("shape {} has not the count of the storage, {}", print(dims), print(storage.dims)));
  check_layout(step, dims);
  const std::string& tag = step.word("layout");
  const double memory = memory_of(dims, tag, x.dtype);
  charge(step, padded_count(tag, dims), memory - storage.memory, storage.memory);
  storage.dims = dims;
  storage.layout = is_row_major(tag) ? "" : tag;
  storage.chosen = false;
  storage.memory = memory;
}

void Checker::add_computation(Call& call) {
  const Step& step = call.step;
  Signature signature{step};
  signature.shapes.reserve(call.inputs.size());
  double read = 0;
  for (const ArrayInfo* input : call.inputs) {
    signature.shapes.push_back(input->shape());
    read += elements(input->shape());
  }
  for (const Destination& one : step.results)
    call.results.push_back(one.is_new ? nullptr : &look_up(step, one.name));
  for (std::size_t i = 0; i < step.attributes.size(); ++i) {
    if (step.attributes[i].is_written()) call.results.push_back(call.attribute_operands[i]);
  }
  call.output = call.results[0];
  if (step.has("shape")) signature.target = checked_shape(step, step.integers("shape"));
  if (call.output != nullptr) signature.target = call.output->shape();
  if (step.integer("fallback") > 1) fail(step, "fallback must be 0 or 1");
  std::vector<Shape> shapes = step.op->shape(signature);
  for (std::size_t i = 0; i < step.results.size(); ++i)
    shapes[i] = checked_shape(step, std::move(shapes[step.place_of_result(i)]));
  shapes.resize(step.results.size());
  const Shape& shape = shapes[0];
  if (step.has("shape") && call.makes_output() && shape != signature.target) {
    throw InvalidProgram(step.line,
                         fmt::format("{}: the result has shape {}, not {}", step.op->name, print(shape),
                                     print(*signature.target)),
                         Misfit{step.result(), shape});
  }
  if (const int index = step.op->traits.index_input; index >= 0 && !is_integer(call.inputs[index]->dtype)) {
    fail(step, fmt::format("'{}' has type {}, but indices are integers", step.inputs[index],
                           name_of(call.inputs[index]->dtype)));
  }
  check_posts(call, shape);
  check_outputs(call, shapes);
  const DType dtype = call.output != nullptr ? call.output->dtype
                                             : dtype_or(step, step.op->result_type(call.inputs[0]->dtype));
  check_attributes(call, shape, dtype);
  check_defined(call);

  signature.target = shape;
  const double cost = step.op->cost ? step.op->cost(signature) : 1;
  double work = read + elements(shape) * (cost + static_cast<double>(step.posts.size()));
  // The reference copies the inputs and keeps a value and a bound for each result; the subject stages both.
  double passing = 12 * read + 28 * elements(shape);
  // A scale and a zero point for each element, its value with them, and their sizes.
  if (!step.attributes.empty()) passing += 56 * read + 32 * elements(shape);
  double spared = 0;
  if (tight::takes(call, shape)) {
    spared = std::max(elements(shape) * cost - work_in_full, 0.0) * (1 - 1 / tight::speedup);
    work -= spared;
    passing = staged_memory(call) + (step.attributes.empty() ? 44 : 60) * elements(shape) +
              tight::memory_for(call, shape);
  }
  // `dtype` and `layout` are the first result's. The later ones are statistics and gradients of parameters.
  std::vector<StorageInfo> made;
  double lasting = 0;
  if (call.makes_output()) check_layout(step, shape);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (i > 0) passing += 28 * elements(shapes[i]);
    if (!call.makes(i)) continue;
    made.push_back(new_storage(shapes[i], i == 0 || dtype == DType::f64 ? dtype : DType::f32,
                               i == 0 ? step.word("layout") : "", true));
    work += padded_count(made.back().layout, shapes[i]);
    lasting += made.back().memory;
  }
  double unpacked = 0;
  for (const ArrayInfo* result : call.results)
    unpacked += result != nullptr ? memory_to_unpack(storage(*result)) : 0;
  lasting += unpacked;
  const bool fits = memory_ + lasting + passing <= limits_.memory && work_ + work <= limits_.work;
  if (const std::optional<parts::Plan> plan = fits ? std::nullopt : parts::plan_for(call, shape, dtype)) {
    // The subject holds the result, and a copy of it in bytes or in doubles.
    const double bytes = stored_bytes(shape, step.word("layout"), dtype);
    const double copy = count(shape) <= max_elements ? 8 * elements(shape) : bytes;
    charge(step, plan->work, 0, (made.empty() ? 0 : bytes) + copy + staged_memory(call) + plan->memory);
    // Only a last step is compared in parts. What it would cost otherwise leaves no room for another.
    work_ += std::max(work - plan->work, 0.0);
    memory_ += lasting + passing;
  } else {
    charge(step, work, lasting, passing);
  }
  for (const ArrayInfo* result : call.results) {
    if (unpacked > 0 && result != nullptr)
      storages_[result->storage].memory += memory_to_unpack(storage(*result));
  }
  spared_ += spared;
  for (std::size_t i = 0, next = 0; i < call.results.size(); ++i) {
    if (call.makes(i)) call.results[i] = add_storage(step.results[i].name, std::move(made[next++]));
    if (step.request != Request::null) define(*call.results[i]);
  }
  call.output = call.results[0];
}

void Checker::check_defined(const Call& call) const {
  std::vector<const ArrayInfo*> operands = call.operands();
  if (call.step.op->traits.ignores_contents) operands.erase(operands.begin());
  for (const ArrayInfo* operand : operands) {
    if (is_defined(*operand)) continue;
    const auto result = std::ranges::find(call.results, operand);
    const bool is_replaced =
        result != call.results.end() && !call.reads_output(result - call.results.begin());
    if (is_replaced && std::ranges::count(operands, operand) == 1) continue;
    fail(call.step,
         fmt::format("'{}' has elements that were not written since its storage was reused", operand->name));
  }
}

void Checker::define(const ArrayInfo& array) {
  for (Constant& one : constants_) one.is_written = one.is_written || share_elements(*one.array, array);
  std::vector<bool>& defined = storages_[array.storage].defined;
  if (defined.empty()) return;
  array.view.for_each([&](Index position) { defined[position] = true; });
  if (std::find(defined.begin(), defined.end(), false) == defined.end()) defined.clear();
}

Call Checker::add(const Step& step) {
  Call call = resolve(step);
  ++steps_;
  return call;
}

Call Checker::resolve(const Step& step) {
  check_form(step);
  Call call{step};
  call.inputs.reserve(step.inputs.size());
  for (const std::string& name : step.inputs) call.inputs.push_back(&look_up(step, name));
  for (const PostOp& post : step.posts) {
    if (!post.operand.empty()) call.post_operands.push_back(&look_up(step, post.operand));
    if (!post.condition.empty()) call.post_operands.push_back(&look_up(step, post.condition));
  }
  for (const Attribute& attribute : step.attributes)
    call.attribute_operands.push_back(&look_up(step, attribute.operand));
  const Form form = step.op->form;
  const auto check_limits = [&] {
    if (memory_ > limits_.memory || work_ > limits_.work) charge(step, 0, 0, 0);
  };
  check_limits();
  if (form == Form::compute) {
    add_computation(call);
  } else if (form == Form::call) {
    add_call(call);
    check_limits();
  } else if (form == Form::array) {
    const Shape shape = checked_shape(step, step.integers("shape"));
    check_fill(step, dtype_or(step, DType::f32));
    check_layout(step, shape);
    StorageInfo storage = new_storage(shape, dtype_or(step, DType::f32), step.word("layout"), false);
    const bool is_lean =
        count(shape) >= parts::least_uncopied_elements && palette_fill(step, storage.dtype, 0) != nullptr;
    if (is_lean) storage.memory = elements(shape) + stored_bytes(shape, storage.layout, storage.dtype);
    charge(step, padded_count(storage.layout, shape), storage.memory,
           is_lean && count(shape) > max_elements ? 0 : 8 * elements(shape));
    call.output = add_storage(step.result(), std::move(storage));
  } else if (const ArrayInfo& x = *call.inputs[0]; step.op->is_view()) {
    View view = view_of(step, x);
    const bool read_only = x.read_only || form == Form::expand || view.may_overlap_itself();
    charge(step, 0, 0, 0);
    call.output = bind(step.result(), {.storage = x.storage,
                                       .dtype = dtype_or(step, x.dtype),
                                       .view = std::move(view),
                                       .parent = &x,
                                       .read_only = read_only});
  } else if (form == Form::reuse) {
    call.output = add_reuse(step, x);
  } else if (form == Form::relayout) {
    add_relayout(step, x);
  } else if (form == Form::read) {
    const double unpacked = memory_to_unpack(storage(x));
    charge(step, elements(x.shape()), unpacked, 16 * elements(x.shape()));
    storages_[x.storage].memory += unpacked;
  } else {
    end(arrays_[x.id]);
  }
  if (form <= Form::reuse) call.results = {call.output};
  return call;
}

const ArrayInfo& ArrayInfo::root() const { return parent == nullptr ? *this : parent->root(); }

bool ArrayInfo::is_whole() const { return view.same_elements(root().view); }

bool share_elements(const ArrayInfo& a, const ArrayInfo& b) {
  if (a.storage != b.storage) return false;
  std::vector<bool> in_a(count(a.root().shape()), false);
  a.view.for_each([&](Index position) { in_a[position] = true; });
  bool shared = false;
  b.view.for_each([&](Index position) { shared = shared || in_a[position]; });
  return shared;
}

Shape relayout_dims(const Step& step, const ArrayInfo& x) {
  if (step.has("shape")) return step.integers("shape");
  return x.is_whole() ? x.shape() : x.root().shape();
}

double validate(const Program& program, Limits limits) {
  Checker checker(limits);
  for (const Step& step : program.steps) checker.add(step);
  return checker.work();
}

}  // namespace layoutfuzz
