// The core's own API as a state machine, with the reference as its model. RapidCheck draws a history of
// calls, and after each one every array must hold what the model says.
#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <rapidcheck/state.h>

#include <layoutfuzz/core/operators.hpp>
#include <layoutfuzz/reference/operators.hpp>

#include "core/faults/faults.hpp"
#include "draws.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

// Arrays go by numbers that are never given twice, so that shrinking can drop any call.
using Arrays = std::map<int, core::Array>;

struct Model {
  struct Storage {
    std::vector<double> values;
    core::DType type;
    Index capacity;  // in bytes
  };
  struct Handle {
    int storage;
    reference::View view;
  };

  std::map<int, Storage> storages;
  std::map<int, Handle> handles;
  int next = 0;

  const Handle& operator[](int array) const {
    RC_PRE(handles.contains(array));
    return handles.at(array);
  }
  const Storage& storage_of(int array) const { return storages.at((*this)[array].storage); }
  reference::Tensor read(int array) const { return gather(storage_of(array).values, (*this)[array].view); }

  void bind(int array, const Handle& handle) {
    RC_PRE(array >= next);
    handles[array] = handle;
    next = array + 1;
  }
  void make(int array, const Shape& shape, core::DType type, std::vector<double> values) {
    storages[array] = {std::move(values), type, static_cast<Index>(bytes_for(type, count(shape)))};
    bind(array, {array, reference::View::whole(shape)});
  }

  // The latest ones are the simplest choice, so that calls build on each other.
  int any(const std::function<bool(const Shape&)>& fits = {}) const {
    std::vector<int> arrays;
    for (const auto& [array, handle] : handles) {
      if (!fits || fits(handle.view.shape)) arrays.insert(arrays.begin(), array);
    }
    RC_PRE(!arrays.empty());
    return any_of(arrays);
  }
};

// Every type holds the whole numbers up to this, so results must be exact.
constexpr double greatest_exact = 127;

std::vector<double> small_values(int array, const Shape& shape) {
  std::vector<double> values(count(shape));
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = static_cast<double>((array + 5 * i + i / 13) % 13);
  return values;
}

class ApiCall : public rc::state::Command<Model, Arrays> {
 public:
  void checkPreconditions(const Model& model) const override { nextState(model); }

  void run(const Model& before, Arrays& arrays) const override {
    call(before, arrays);
    const Model after = nextState(before);
    for (const auto& [array, handle] : after.handles) {
      RC_ASSERT(arrays.at(array).shape() == handle.view.shape);
      RC_ASSERT(arrays.at(array).read() == after.read(array).values);
    }
  }

  void show(std::ostream& stream) const override { stream << text(); }

 private:
  virtual void call(const Model& before, Arrays& arrays) const = 0;
  virtual std::string text() const = 0;
};

struct MakeArray : ApiCall {
  int made;
  Shape shape;
  core::DType type = any_type();
  std::string tag;

  // Half of them are like an earlier array, so that the two can meet.
  explicit MakeArray(const Model& model)
      : made(model.next),
        shape(model.handles.empty() || any_from(0, 1) == 0 ? any_shape() : model[model.any()].view.shape),
        tag(any_tag(shape.size())) {}
  void apply(Model& model) const override { model.make(made, shape, type, small_values(made, shape)); }
  void call(const Model& /*before*/, Arrays& arrays) const override {
    arrays.emplace(made, core::Array::from(small_values(made, shape), shape, type, tag));
  }
  std::string text() const override {
    return fmt::format("a{} = Array::from({}, {}, {})", made, print(shape), name_of(type), tag);
  }
};

struct SliceArray : ApiCall {
  int made, x;
  Index axis, begin, end, step;

  explicit SliceArray(const Model& model)
      : made(model.next),
        x(model.any()),
        axis(any_from(0, std::ssize(model[x].view.shape) - 1)),
        begin(any_from(0, model[x].view.shape[axis] - 1)),
        end(any_from(begin + 1, model[x].view.shape[axis])),
        step(any_of({1, 1, 1, 2})) {}
  void apply(Model& model) const override {
    const Shape& shape = model[x].view.shape;
    RC_PRE(axis < std::ssize(shape));
    RC_PRE(end <= shape[axis]);
    model.bind(made, {model[x].storage, model[x].view.slice(axis, begin, end, step)});
  }
  void call(const Model& /*before*/, Arrays& arrays) const override {
    arrays.emplace(made, arrays.at(x).slice(axis, begin, end, step));
  }
  std::string text() const override {
    return fmt::format("a{} = a{}.slice({}, {}, {}, {})", made, x, axis, begin, end, step);
  }
};

struct ReshapeArray : ApiCall {
  int made, x;
  Shape shape;

  explicit ReshapeArray(const Model& model)
      : made(model.next), x(model.any()), shape(any_shape_like(model[x].view.shape)) {}
  void apply(Model& model) const override {
    RC_PRE(model[x].view.contiguous() && count(model[x].view.shape) == count(shape));
    model.bind(made, {model[x].storage, model[x].view.reshape(shape)});
  }
  void call(const Model& /*before*/, Arrays& arrays) const override {
    arrays.emplace(made, arrays.at(x).reshape(shape));
  }
  std::string text() const override { return fmt::format("a{} = a{}.reshape({})", made, x, print(shape)); }
};

// And fills it, since its elements are undefined until then.
struct ReuseArray : ApiCall {
  int made, x;
  core::DType type = any_type();
  Shape shape;

  explicit ReuseArray(const Model& model)
      : made(model.next),
        x(model.any()),
        shape(any_shape_like({std::max<Index>(model.storage_of(x).capacity / Index{8}, 1), any_from(1, 2)})) {
  }
  void apply(Model& model) const override {
    const int storage = model[x].storage;
    const Index capacity = model.storages.at(storage).capacity;
    RC_PRE(static_cast<Index>(bytes_for(type, count(shape))) <= capacity);
    std::erase_if(model.handles, [&](const auto& entry) { return entry.second.storage == storage; });
    model.storages[storage] = {small_values(made, shape), type, capacity};
    model.bind(made, {storage, reference::View::whole(shape)});
  }
  void call(const Model& /*before*/, Arrays& arrays) const override {
    const core::Array& reused = arrays.emplace(made, arrays.at(x).reuse(shape, type)).first->second;
    core::copy(core::Array::from(small_values(made, shape), shape, type)).into(reused);
  }
  std::string text() const override {
    return fmt::format("a{} = a{}.reuse({}, {})", made, x, print(shape), name_of(type));
  }
};

struct RelayArray : ApiCall {
  int x;
  Shape dims;
  std::string tag;

  explicit RelayArray(const Model& model)
      : x(model.any()),
        dims(any_shape_like(count(model[x].view.shape) == std::ssize(model.storage_of(x).values)
                                ? model[x].view.shape
                                : Shape{std::ssize(model.storage_of(x).values)})),
        tag(any_tag(dims.size())) {}
  void apply(Model& model) const override { RC_PRE(count(dims) == std::ssize(model.storage_of(x).values)); }
  void call(const Model& /*before*/, Arrays& arrays) const override { arrays.at(x).relayout(tag, dims); }
  std::string text() const override { return fmt::format("a{}.relayout({}, {})", x, tag, print(dims)); }
};

struct Formula {
  const char* name;
  Index least_inputs, most_inputs;
  core::Operation (*in_core)(const std::vector<core::Array>&);
  reference::Result (*in_reference)(const std::vector<reference::Tensor>&);
};

constexpr std::array formulas{
    Formula{"copy", 1, 1, [](const std::vector<core::Array>& x) { return core::copy(x[0]); },
            [](const std::vector<reference::Tensor>& x) { return reference::copy(x[0], x[0].shape); }},
    Formula{"sum", 1, 3, [](const std::vector<core::Array>& x) { return core::sum(x); },
            [](const std::vector<reference::Tensor>& x) {
              return reference::sum(x, std::vector<double>(x.size(), 1));
            }},
    Formula{"add", 2, 2, [](const std::vector<core::Array>& x) { return core::add(x[0], x[1]); },
            [](const std::vector<reference::Tensor>& x) {
              return reference::binary(reference::binary_functions()[0], x[0], x[1], x[0].shape);
            }},
};

// A copy, a sum or an addition: through oneDNN or fallback, into a new array or any that fits.
struct Compute : ApiCall {
  const Formula* formula = &formulas.at(any_from(0, std::ssize(formulas) - 1));
  bool falls_back = any_from(0, 2) == 2;
  bool makes_output = any_from(0, 3) == 0;
  core::Request request = makes_output ? core::Request::write : static_cast<core::Request>(any_from(0, 3));
  std::vector<int> inputs;
  int out;

  explicit Compute(const Model& model) : inputs{model.any()}, out(model.next) {
    const Shape& shape = model[inputs[0]].view.shape;
    for (Index n = any_from(formula->least_inputs, formula->most_inputs); std::ssize(inputs) < n;)
      inputs.push_back(model.any([&](const Shape& other) { return other == shape; }));
    if (request == core::Request::inplace) {
      out = inputs[0];
    } else if (!makes_output) {
      out = model.any([&](const Shape& other) { return takes(shape, other); });
    }
  }

  bool takes(const Shape& result, const Shape& output) const {
    return formula == formulas.data() ? count(result) == count(output) : result == output;
  }

  void apply(Model& model) const override {
    std::vector<reference::Tensor> operands;
    for (const int input : inputs) {
      operands.push_back(model.read(input));
      RC_PRE(operands.back().shape == operands[0].shape);
    }
    const reference::Tensor result = as_operand(formula->in_reference(operands));
    if (makes_output) model.make(out, result.shape, model.storage_of(inputs[0]).type, result.values);
    RC_PRE(takes(result.shape, model[out].view.shape));
    if (request == core::Request::null) return;
    std::vector<double>& values = model.storages.at(model[out].storage).values;
    const double* next = result.values.data();
    model[out].view.for_each([&](Index position) {
      values[position] = *next++ + (request == core::Request::add ? values[position] : 0);
    });
    RC_PRE(std::ranges::max(values) <= greatest_exact);
  }

  void call(const Model& /*before*/, Arrays& arrays) const override {
    std::vector<core::Array> operands;
    operands.reserve(inputs.size());
    for (const int input : inputs) operands.push_back(arrays.at(input));
    core::Operation operation = formula->in_core(operands);
    if (falls_back) operation.through_fallback();
    if (makes_output) {
      arrays.emplace(out, operation.result());
    } else {
      operation.into(arrays.at(out), request);
    }
  }

  std::string text() const override {
    const std::string operation = fmt::format("{}(a{}){}", formula->name, fmt::join(inputs, ", a"),
                                              falls_back ? ".through_fallback()" : "");
    return makes_output
               ? fmt::format("a{} = {}.result()", out, operation)
               : fmt::format("{}.into(a{}, {})", operation, out, request_names.at(static_cast<int>(request)));
  }
};

void core_follows_its_model() {
  Arrays arrays;
  rc::state::check(
      Model(), arrays,
      rc::state::gen::execOneOfWithArgs<MakeArray, SliceArray, SliceArray, ReshapeArray, ReuseArray,
                                        RelayArray, Compute, Compute, Compute, Compute>());
}

RC_GTEST_PROP(Histories, OfCallsAgreeWithTheReference, ()) { core_follows_its_model(); }

class HistoriesWithFault : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    core::injection.fault = std::ranges::find(core::faults(), GetParam(), &core::FaultInfo::name)->fault;
    // A fault may reach past a buffer, by as much as a wider type's offset. That must not harm this process.
    earlier_ = core::set_allocator([this](std::size_t bytes, std::size_t alignment) {
      const std::size_t room = 9 * bytes + 4096;
      core::Buffer buffer = earlier_(room, alignment);
      std::fill_n(buffer.get(), room, std::byte{0x55});
      return buffer;
    });
  }
  void TearDown() override {
    core::injection = {};
    core::set_allocator(earlier_);
  }

 private:
  core::Allocator earlier_;
};

TEST_P(HistoriesWithFault, ShowItAndShrinkToAFewCalls) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = 5000;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(core_follows_its_model, rc::detail::TestMetadata(), parameters);
  ASSERT_TRUE(result.is<rc::detail::FailureResult>());
  const std::string calls = result.get<rc::detail::FailureResult>().counterExample.at(0).second;
  RecordProperty("calls", calls);
  EXPECT_LE(std::ranges::count(calls, '\n'), 6) << calls;
  EXPECT_TRUE(core::injection.triggered);
}

INSTANTIATE_TEST_SUITE_P(Founding, HistoriesWithFault, testing::ValuesIn(founding_faults), test_name);

}  // namespace
}  // namespace layoutfuzz::test
