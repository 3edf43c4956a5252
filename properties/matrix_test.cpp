// Every kind of array in every place of every operator, under every write request.
#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/probe.hpp>

#include "fixtures.hpp"
#include "harness/subjects/builtin.hpp"

namespace layoutfuzz::test {
namespace {

// An operator with the shapes of its operands.
struct Row {
  std::string name;
  std::string op;
  std::vector<Shape> inputs;
  std::string keys;
  Shape target;           // for an operator whose inputs do not settle the shape of its result
  bool positive = false;  // its inputs must be

  friend void PrintTo(const Row& row, std::ostream* out) { *out << row.name; }
};

const Shape image{2, 8, 2, 3}, square{8, 8, 2, 2}, matrix{8, 8}, channels{8};

// These get each kind of input with each kind of output.
const std::vector<Row> full_rows{
    {"copy", "copy", {image}},
    {"copy_to_other_dims", "copy", {image}, "", {3, 8, 2, 2}},
    {"sum", "sum", {image, image}, "scales=2,-1"},
    {"add", "add", {image, image}},
    {"fallback_copy", "copy", {image}, "fallback=1"},
    {"fallback_sum", "sum", {image, image}, "fallback=1"},
    {"fallback_add", "add", {image, image}, "fallback=1"},
    {"fallback_flip", "flip", {image}, "axis=1"},
};

// These get each kind in one place at a time. Each family has a row whose result can replace an input.
const std::vector<Row> other_rows{
    {"flatten", "flatten", {image}},
    {"flatten_matrix", "flatten", {matrix}},
    {"concat", "concat", {image, image}},
    {"concat_one", "concat", {image}},
    {"shuffle", "shuffle", {image}, "groups=2"},
    {"resample", "resample", {image}, "mode=linear", {2, 8, 4, 2}},
    {"resample_alike", "resample", {image}, "", image},
    {"pad", "pad", {{2, 8, 3}}, "before=0x8x1 after=0x8x0 mode=wrap"},
    {"pad_nothing", "pad", {matrix}, "before=0x0 after=0x0"},
    {"fill", "fill", {image}, "value=3"},
    {"gather", "gather", {{2, 8, 3}, {1, 8, 3}}, "axis=2"},
    {"scatter", "scatter", {{2, 8, 3}, {1, 8, 3}, {2, 8, 3}}, "axis=2 mode=add"},
    {"argmax", "argmax", {image}, "axis=2"},
    {"argmax_unit_dim", "argmax", {{1, 8, 2, 3}}, "axis=0"},
    {"adaptive_pool", "adaptive_pool", {image}, "", {2, 8, 3, 2}},
    {"adaptive_pool_alike", "adaptive_pool", {image}, "mode=avg", image},
    {"broadcast", "sub", {{1, 8, 1, 3}, image}},
    {"prelu", "prelu", {image, {1, 8, 1, 3}}},
    {"relu", "relu", {image}},
    {"relu_grad", "relu_grad", {image, image}},
    {"cumsum", "cumsum", {image}, "axis=1"},
    {"reduce", "reduce", {image}, "axes=2"},
    {"reduce_unit_dim", "reduce", {{1, 8, 2, 3}}, "axes=0"},
    {"conv", "conv", {image, square, channels}, "pad_end=1"},
    {"deconv", "deconv", {image, square, channels}, "pad_end=1"},
    {"conv_grad_data", "conv_grad_data", {image, square}, "pad_end=1", image},
    {"conv_grad_weights", "conv_grad_weights", {square, square}, "pad_end=1", square},
    {"matmul", "matmul", {{2, 8, 2, 2}, {2, 8, 2, 2}, {1, 8, 1, 2}}},
    {"dense", "dense", {{2, 8, 2, 2}, square, channels}},
    {"dense_matrix", "dense", {matrix, matrix}},
    {"dense_grad_data", "dense_grad_data", {matrix, square}},
    {"dense_grad_weights", "dense_grad_weights", {square, matrix}},
    {"pool", "pool", {image}, "kernel=2 pad_end=1"},
    {"pool_grad", "pool_grad", {image, image}, "mode=avg kernel=2 pad_end=1"},
    {"softmax", "softmax", {image}, "axis=1"},
    {"safe_softmax", "safe_softmax", {image}, "axis=1"},
    {"softmax_grad", "softmax_grad", {image, image}, "axis=1"},
    {"batch_norm", "batch_norm", {image, channels, channels, channels, channels}, "", {}, true},
    {"batch_norm_grad", "batch_norm_grad", {image, image, channels, channels, channels}, "", {}, true},
    {"layer_norm", "layer_norm", {{2, 8, 2, 8}, channels, channels}},
    {"layer_norm_grad", "layer_norm_grad", {matrix, matrix, channels, channels, channels}, "", {}, true},
    {"group_norm", "group_norm", {image, channels, channels}, "groups=2"},
    {"lrn", "lrn", {image}, "size=3"},
    {"lrn_grad", "lrn_grad", {image, image}, "size=3"},
    {"prelu_grad", "prelu_grad", {image, {1, 8, 1, 3}, image}},
    {"resample_grad", "resample_grad", {image}, "mode=linear", image},
    {"group_norm_grad", "group_norm_grad", {image, image, channels, {2, 4}, {2, 4}}, "groups=4", {}, true},
    {"deconv_grad_data", "deconv_grad_data", {image, square}, "pad_end=1", image},
    {"deconv_grad_weights", "deconv_grad_weights", {square, square}, "pad_end=1", square},
    {"conv_depthwise", "conv_depthwise", {image, {8, 8, 1, 1}, {8, 1, 3, 3}}},
    {"select", "select", {image, {1, 8, 1, 3}, image}},
    {"rms_norm", "rms_norm", {{2, 8, 2, 8}, channels}},
    {"attention", "attention", {square, square, square, {1, 8, 1, 2}}, "scale=0.01"},
    {"gated_mlp", "gated_mlp", {matrix, matrix, matrix, matrix}},
    {"gemm", "gemm", {matrix, matrix}},
    {"rnn",
     "rnn",
     {{1, 8, 8}, {1, 2, 8, 1, 8}, {1, 2, 8, 1, 8}, {1, 2, 1, 8}},
     "activation=relu direction=sum"},
    {"rnn_grad",
     "rnn_grad",
     {{1, 8, 8}, {1, 2, 8, 1, 8}, {1, 2, 8, 1, 8}, {1, 2, 1, 8}, {1, 8, 8}},
     "activation=relu direction=sum"},
};

// The same row with one more spatial dim, if its operator has those.
Row at_rank_5(Row row) {
  if (row.op == "attention" || row.op == "conv_depthwise" || row.op.starts_with("rnn")) return row;
  const auto deepen = [](Shape& shape) {
    if (shape.size() == 4) shape.insert(shape.begin() + 2, Index{shape[2]});
  };
  std::for_each(row.inputs.begin(), row.inputs.end(), deepen);
  deepen(row.target);
  return row;
}

// The steps that make the inputs, then the operator's up to its output.
std::string up_to_output(const Row& row, const std::vector<const Fixture*>& inputs,
                         const std::string& result) {
  std::string text, step = result + row.op;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_index = static_cast<int>(i) == find_operator(row.op)->traits.index_input;
    const std::string name = fmt::format(fmt::runtime(is_index ? "bits{}" : "in{}"), i);
    text += inputs[i]->steps(name, row.inputs[i], row.positive);
    if (is_index) text += fmt::format("in{} = bitcast {} dtype=s32\n", i, name);
    step += fmt::format(" in{}", i);
  }
  return text + step + " " + row.keys;
}

std::string into_new_array(const Row& row, const std::vector<const Fixture*>& inputs) {
  return up_to_output(row, inputs, "out = ") + (row.target.empty() ? "" : " shape=" + print(row.target));
}

std::vector<const Fixture*> all_plain(const Row& row) { return {row.inputs.size(), fixtures().data()}; }

Shape result_shape(const Row& row) {
  Checker checker;
  for (const Step& step : parse(into_new_array(row, all_plain(row))).steps) checker.add(step);
  return checker.find("out")->shape();
}

// The last input that the result can replace.
std::optional<std::size_t> replaceable(const Row& row) {
  const auto found = std::find(row.inputs.rbegin(), row.inputs.rend(), result_shape(row));
  return found == row.inputs.rend() ? std::nullopt
                                    : std::optional<std::size_t>(row.inputs.rend() - found - 1);
}

// The core, which also notes whether the operands of its latest step lay in blocks.
class Watched final : public Subject {
 public:
  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    return core_->make(array, layout, values);
  }
  Skip apply(const Call& call) override {
    operands.clear();
    for (const ArrayInfo* array : call.operands())
      operands.push_back({array->shape(), !core_->inspect(*array).value().blocks.empty()});
    return core_->apply(call);
  }
  std::optional<std::vector<double>> read(const ArrayInfo& array) override { return core_->read(array); }
  std::optional<Raw> inspect(const ArrayInfo& array) override { return core_->inspect(array); }
  void clear() override { core_->clear(); }

  struct Operand {
    Shape shape;
    bool blocked;
  };
  std::vector<Operand> operands;

 private:
  std::unique_ptr<Subject> core_ = builtin_subjects()[0].create("");
};

class Matrix : public testing::TestWithParam<Row> {
 protected:
  // Without an output, the result is a new array.
  void check(std::vector<const Fixture*> operands, const Fixture* output, Request request = Request::write) {
    const bool deep = std::any_of(operands.begin(), operands.end(), std::mem_fn(&Fixture::needs_rank_5)) ||
                      (output != nullptr && output->needs_rank_5());
    const Row& row = deep ? deep_row_ : GetParam();
    if (output == nullptr) return expect_passes(into_new_array(row, operands), operands);
    std::string text;
    if (request == Request::inplace) {
      operands[replaced_.value()] = output;
      text = up_to_output(row, operands, "") + fmt::format(" out=in{}", *replaced_);
    } else {
      text = output->steps("out", deep ? deep_shape_ : shape_, false) + up_to_output(row, operands, "") +
             " out=out";
    }
    operands.push_back(output);
    expect_passes(fmt::format("{} req={}", text, request_names[static_cast<int>(request)]), operands);
  }

  void check_requests(const std::vector<const Fixture*>& inputs, const Fixture& output) {
    if (!output.is_writable()) return;
    for (const Request request : {Request::write, Request::add, Request::null})
      check(inputs, &output, request);
    if (replaced_) check(inputs, &output, Request::inplace);
  }

 private:
  void expect_passes(const std::string& text, const std::vector<const Fixture*>& operands) {
    // Thousands of cases that fail alike would bury the first.
    if (HasFailure() || !done_.insert(text).second) return;
    SCOPED_TRACE("\n" + text);
    const Outcome outcome = run(parse(text), subject_, {done_.size() % 4 == 0 ? Guard::start : Guard::end});
    ASSERT_FALSE(outcome.failure) << name_of(outcome.failure->kind) << " in step " << outcome.failure->step
                                  << ", " << outcome.failure->kernel << ": " << outcome.failure->message;
    const StepRecord& record = outcome.records.back();
    EXPECT_EQ(record.skipped, "");
    EXPECT_FALSE(record.unchecked);
    if (GetParam().name.starts_with("fallback") && !text.ends_with("null")) {
      EXPECT_EQ(record.kernel, plain_kernel);
    }
    ASSERT_EQ(record.kinds.size(), operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      EXPECT_EQ(subject_.operands[i].blocked, operands[i]->blocked) << operands[i]->name;
      // The fixtures are f32, so indices are their bits.
      if (static_cast<int>(i) == find_operator(GetParam().op)->traits.index_input) continue;
      EXPECT_EQ(record.kinds[i], operands[i]->kind_at(subject_.operands[i].shape)) << operands[i]->name;
    }
  }

  Watched subject_;
  std::set<std::string> done_;
  Row deep_row_ = at_rank_5(GetParam());
  Shape shape_ = result_shape(GetParam());
  Shape deep_shape_ = result_shape(deep_row_);
  std::optional<std::size_t> replaced_ = replaceable(GetParam());
};

class FullMatrix : public Matrix {};

TEST_P(FullMatrix, EachInputKindWithEachOutputKindUnderEachRequest) {
  for (const Fixture& input : fixtures()) {
    const std::vector<const Fixture*> inputs(GetParam().inputs.size(), &input);
    check(inputs, nullptr);
    for (const Fixture& other : fixtures()) {
      check_requests(inputs, other);
      if (inputs.size() == 2) check({&input, &other}, nullptr);
    }
  }
}

TEST_P(Matrix, EachKindInEachPlaceUnderEachRequest) {
  for (const Fixture& fixture : fixtures()) {
    check_requests(all_plain(GetParam()), fixture);
    for (std::size_t place = 0; place < GetParam().inputs.size(); ++place) {
      std::vector<const Fixture*> inputs = all_plain(GetParam());
      inputs[place] = &fixture;
      check(inputs, nullptr);
      check_requests(inputs, fixtures()[0]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Core, FullMatrix, testing::ValuesIn(full_rows), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Core, Matrix, testing::ValuesIn(other_rows), testing::PrintToStringParamName());

TEST(Rows, CoverEveryFamilyInPlaceToo) {
  std::set<std::string> covered;
  for (const std::vector<Row>* rows : {&full_rows, &other_rows}) {
    for (const Row& row : *rows) {
      if (replaceable(row)) covered.insert(find_operator(row.op)->family);
    }
  }
  for (const Operator& op : operators()) {
    if (!op.computes() || !covered.insert(op.family).second) continue;
    ADD_FAILURE() << fmt::format(
        "The family {0} needs a row in `other_rows` of properties/matrix_test.cpp, such as\n"
        "    {{\"{1}\", \"{1}\", {{image, channels}}, \"KEY=VALUE\"}},\n"
        "with a shape for each input of \"{1} {2}\". Each shape has 1 to 4 dims and a multiple of 8 "
        "elements, "
        "and the result must have the shape of one input, so that the row also runs in place.",
        op.family, op.name, op.summary);
  }
}

TEST(Fixtures, CoverEveryKindOfArray) {
  std::set<ArrayKind> kinds;
  for (const Fixture& fixture : fixtures()) kinds.insert(fixture.kind);
  EXPECT_EQ(kinds.size(), array_kind_names.size());
}

}  // namespace
}  // namespace layoutfuzz::test
