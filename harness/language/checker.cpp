#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/attributes.hpp"
#include "harness/language/palette_array.hpp"
#include "harness/oracle/parts.hpp"
#include "harness/oracle/tight.hpp"

namespace layoutfuzz {
namespace {

using reference::View;

constexpr std::size_t max_post_ops = 32;

// The first so many multiply-adds of a step count in full even in the tight loop. Lower limits than this are
// there to keep the subject quick too.
constexpr double work_in_full = 1e8;

[[noreturn]] void fail(const Step& step, const std::string& cause) { Signature{step}.fail(cause); }

double elements(const Shape& shape) { return static_cast<double>(count(shape)); }

Shape checked_shape(const Step& step, Shape shape, Index most = parts::most_array_elements) {
  // A dim of 0 does not excuse the others, since strides are still made of them.
  double size = 1;
  for (const Index dim : shape) size *= static_cast<double>(std::max<Index>(dim, 1));
  if (size > static_cast<double>(most))
    fail(step,
         fmt::format("shape {} is larger than the limit of 2^{} elements", print(shape), std::ilogb(most)));
  return shape;
}

// Of a view that may repeat elements, and so costs the program no memory for them.
Shape repeating_shape(const Step& step, Shape shape) {
  return checked_shape(step, std::move(shape), max_elements);
}

void check_layout(const Step& step, const Shape& dims) {
  const std::string& tag = step.word("layout");
  if (!tag.empty() && tag_rank(tag) != dims.size()) {
    fail(step, fmt::format("layout {} has {} dims, but shape {} has {}", tag, tag_rank(tag), print(dims),
                           dims.size()));
  }
}

DType dtype_or(const Step& step, DType otherwise) {
  return step.has("dtype") ? static_cast<DType>(step.choice("dtype")) : otherwise;
}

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

View strided_view(const Step& step, const ArrayInfo& x) {
  const Index offset = step.integer("offset");
  View view{repeating_shape(step, step.integers("shape")), step.integers("strides"), x.view.offset + offset};
  if (view.strides.size() != view.shape.size())
    fail(step, fmt::format("strides needs a number for each axis of {}", print(view.shape)));
  if (!x.view.contiguous()) fail(step, fmt::format("'{}' is not contiguous", x.name));
  if (const Index needed = offset + view.extent(); needed > count(x.shape())) {
    throw InvalidProgram(step.line,
                         fmt::format("as_strided: the view needs {} elements, but '{}' has {}", needed,
                                     x.name, count(x.shape())),
                         Misfit{x.name, {needed}});
  }
  // Nothing limits the strides of an empty view, and further views would multiply them.
  return count(view.shape) == 0 ? view.reshape(view.shape) : view;
}

View view_of(const Step& step, const ArrayInfo& x) {
  Signature s{step};
  s.shapes.push_back(x.shape());
  const auto about = [&] { return fmt::format("'{}' has shape {}", x.name, print(x.shape())); };
  switch (step.op->form) {
    case Form::slice: {
      const Index axis = s.axis(), begin = step.integer("begin"), end = step.integer("end");
      if (begin > end || end > x.shape()[axis])
        s.fail(fmt::format("{}, so axis {} has no range {} to {}", about(), axis, begin, end));
      if (step.word("via") == "submemory" && step.integer("step") != 1) s.fail("via=submemory needs step=1");
      return x.view.slice(axis, begin, end, step.integer("step"));
    }
    case Form::at:
      if (step.integer("index") >= x.shape()[s.axis()])
        s.fail(fmt::format("{}, so axis {} has no index {}", about(), s.axis(), step.integer("index")));
      return x.view.at(s.axis(), step.integer("index"));
    case Form::permute: {
      const Shape order = step.integers("order");
      Shape axes(x.shape().size());
      std::iota(axes.begin(), axes.end(), 0);
      if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()))
        s.fail(about() + ", and order must name each axis once");
      return x.view.permute(order);
    }
    case Form::expand:
      s.expect_broadcasts(0, repeating_shape(step, step.integers("shape")));
      return x.view.expand(step.integers("shape"));
    case Form::unfold: {
      if (step.integer("size") > x.shape()[s.axis()])
        s.fail(fmt::format("{}, so axis {} has no window of {}", about(), s.axis(), step.integer("size")));
      s.expect_rank(0, 1, max_rank - 1);
      View view = x.view.unfold(s.axis(), step.integer("size"), step.integer("step"));
      repeating_shape(step, view.shape);
      return view;
    }
    case Form::as_strided:
      return strided_view(step, x);
    case Form::bitcast:
      if (const DType dtype = dtype_or(step, x.dtype); format_of(dtype).bits != format_of(x.dtype).bits)
        s.fail(fmt::format("'{}' is {}, which has not the width of {}", x.name, name_of(x.dtype),
                           name_of(dtype)));
      return x.view;
    default: {
      const Shape shape = checked_shape(step, step.integers("shape"));
      if (count(shape) != count(x.shape()))
        s.fail(fmt::format("{}, which has not the count of {}", about(), print(shape)));
      if (!x.view.contiguous()) s.fail(fmt::format("'{}' is not contiguous", x.name));
      return x.view.reshape(shape);
    }
  }
}

void check_posts(const Call& call, const Shape& shape) {
  const Step& step = call.step;
  if (step.posts.size() > max_post_ops) fail(step, "more than the limit of 32 post-ops");
  for (const PostOp& post : step.posts) {
    if (post.name != "sum" && post.parameters.size() == 2 &&
        find_operator(post.name)->traits.ordered_parameters && post.parameters[0] > post.parameters[1])
      fail(step, "post: " + post.name + "'s alpha is above its beta");
    if (post.name == "sum" && call.makes_output()) fail(step, "post=sum needs out=");
    const DType own = post.old_type ? call.output->dtype : DType::f32;
    if (post.old_type && post.old_type != own && !(is_int8(own) && is_int8(*post.old_type)))
      fail(step, fmt::format("post: sum cannot read {} as {}; only s8 and u8 stand for each other",
                             name_of(own), name_of(*post.old_type)));
  }
  for (const ArrayInfo* operand : call.post_operands) {
    const Shape fitted = fitted_to_broadcast(operand->shape(), shape);
    if (fitted == operand->shape()) continue;
    throw InvalidProgram(step.line,
                         fmt::format("post: '{}' has shape {}, which does not broadcast to {}", operand->name,
                                     print(operand->shape()), print(shape)),
                         Misfit{operand->name, fitted});
  }
}

// The results that exist already. `shapes` has one for each of the step's.
void check_outputs(const Call& call, const std::vector<Shape>& shapes) {
  const Step& step = call.step;
  for (const char* key : {"dtype", "layout", "shape"}) {
    if (call.output != nullptr && step.has(key))
      fail(step, fmt::format("{}= is for a new array, so it cannot go with out=", key));
  }
  bool is_in_place = false;
  const ArrayInfo* first = nullptr;
  for (std::size_t i = 0; i < call.results.size(); ++i) {
    if (call.makes(i)) continue;
    const ArrayInfo& out = *call.results[i];
    if (i < shapes.size() && out.shape() != shapes[i]) {
      throw InvalidProgram(step.line,
                           fmt::format("{}: the result has shape {}, but '{}' has {}", step.op->name,
                                       print(shapes[i]), out.name, print(out.shape())),
                           Misfit{out.name, shapes[i]});
    }
    if (out.read_only) {
      fail(step,
           fmt::format("'{}' is read-only: it comes of an expanded view, or of windows that may overlap",
                       out.name));
    }
    for (const ArrayInfo* other : std::span(call.results).first(i)) {
      if (other != nullptr && share_elements(*other, out))
        fail(step, fmt::format("the results '{}' and '{}' share elements", other->name, out.name));
    }
    is_in_place = is_in_place || std::ranges::any_of(call.inputs, [&](const ArrayInfo* input) {
                    return input->storage == out.storage && input->view.same_elements(out.view);
                  });
    if (first == nullptr) first = &out;
  }
  if (step.request == Request::inplace && !is_in_place) {
    fail(step,
         fmt::format("req=inplace, but '{}' does not cover exactly the elements of an input", first->name));
  }
}

void check_inputs(const Step& step) {
  const Operator& op = *step.op;
  const std::size_t places = step.inputs.empty() ? 0 : step.place_of_input(step.inputs.size() - 1) + 1;
  for (std::size_t place = 0; step.omitted != 0 && place < op.operands.size(); ++place) {
    if (!op.operands[place].is_optional && !step.input_at(place))
      fail(step, "needs " + op.operands[place].name + "=");
  }
  if (places < op.least_inputs || places > op.most_inputs) {
    const std::string range = op.least_inputs == op.most_inputs ? "" : fmt::format(" to {}", op.most_inputs);
    fail(step, fmt::format("takes {}{} arrays, not {}", op.least_inputs, range, places));
  }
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
