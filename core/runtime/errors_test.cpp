#include <functional>

#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

class BadArgument : public testing::Test {
 protected:
  // The message must start with `operation` and show `values`, and the arrays must be as they were.
  void expect(const std::string& operation, const std::string& values, const std::function<void()>& action) {
    SCOPED_TRACE(operation + ": " + values);
    try {
      action();
      ADD_FAILURE() << "nothing was thrown";
    } catch (const Error& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with(operation + ": ") && message.find(values) != std::string::npos)
          << message;
    }
    for (const Array& array : {x, image, w, three}) EXPECT_EQ(array.read(), counting(array.size()));
    EXPECT_EQ(x.storage_layout().tag, "AB16b16a");
  }

  // An operator checks its arguments at once, so this runs none.
  void refuses(const std::string& operation, const std::string& values,
               const std::function<Operation()>& make) {
    expect(operation, values, [&] { (void)make(); });
  }

  const Array x = numbered({2, 3}, "AB16b16a"), image = numbered({1, 4, 5}), w = numbered({2, 4, 3});
  const Array three = numbered({3}), scalar = numbered({});
};

TEST_F(BadArgument, ToAnArray) {
  expect("array", "2x-1", [] { Array({2, -1}); });
  expect("array", "more than 12 dims", [] { Array(Shape(13, 1)); });
  expect("array", "4294967296x4294967296 is too large", [] { Array({Index{1} << 32, Index{1} << 32}); });
  expect("array", "2 values do not fill shape 3", [] { array_of({1, 2}, {3}); });
  for (const char* tag :
       {"a", "abc", "aa", "ac", "aB", "ab8b", "aB8", "aB1b", "aB8c", "aB99999999999999999999b"})
    expect("layout", "'" + std::string(tag) + "' is no tag for shape 2x3", [&] { x.relayout(tag); });
  expect("relayout", "7 does not have the count of the storage, 2x3", [&] { x.relayout("a", {7}); });
  expect("relayout", "2x3", [&] { x.at(0, 0).relayout("a"); });
  expect("reuse", "4 of f64 needs 32 bytes, but the storage has 24", [&] { x.reuse({4}, DType::f64); });
  expect("reuse", "-4", [&] { x.reuse({-4}, DType::s8); });
}

TEST_F(BadArgument, ToAView) {
  expect("slice", "2x3 has no axis 2", [&] { x.slice(2, 0, 1); });
  expect("slice", "0 to 4", [&] { x.slice(1, 0, 4); });
  expect("slice", "2 to 1", [&] { x.slice(1, 2, 1); });
  expect("slice", "-1 to 1", [&] { x.slice(1, -1, 1); });
  expect("slice", "by 0", [&] { x.slice(1, 0, 1, 0); });
  expect("at", "index 2 is not on axis 0 of 2x3", [&] { x.at(0, 2); });
  expect("at", "scalar has no axis 0", [&] { scalar.at(0, 0); });
  expect("reshape", "2x3 and 7", [&] { x.reshape({7}); });
  expect("reshape", "-2x-3", [&] { x.reshape({-2, -3}); });
  expect("reshape", "3x2 is not contiguous", [&] { x.permute({1, 0}).reshape({6}); });
  expect("permute", "0x0", [&] { x.permute({0, 0}); });
  expect("permute", "2x3", [&] { x.permute({0}); });
  expect("expand", "2x3 and 2x4", [&] { x.expand({2, 4}); });
  expect("expand", "2x3, not 3", [&] { x.expand({3}); });
  expect("unfold", "2x3 has no windows of 4 by 1", [&] { x.unfold(1, 4); });
  expect("unfold", "of 1 by 0", [&] { x.unfold(1, 1, 0); });
  expect("unfold", "more than 12 dims", [&] { scalar.reshape(Shape(12, 1)).unfold(0, 1); });
  expect("as_strided", "3x2 is not contiguous", [&] { x.permute({1, 0}).as_strided({1}, {1}); });
  expect("as_strided", "strides 1 do not fit shape 2x2", [&] { x.as_strided({2, 2}, {1}); });
  expect("as_strided", "offset 1 does not lie inside 3", [&] { x.at(0, 0).as_strided({2}, {2}, 1); });
  expect("as_strided", "offset -1", [&] { x.at(0, 1).as_strided({2}, {1}, -1); });
  expect("as_strided", "strides -1", [&] { x.as_strided({2}, {-1}, 3); });
  expect("as_strided", "does not lie inside", [&] { x.as_strided({5}, {Index{1} << 62}); });
  expect("bitcast", "f32 and u8 differ in width", [&] { x.bitcast(DType::u8); });
  expect("bitcast", "u4 and u8", [&] { Array({2}, DType::u4).bitcast(DType::u8); });
}

TEST_F(BadArgument, AsAnOutput) {
  expect("relu", "shape 3, not 2x3", [&] { relu(x).into(three); });
  expect("copy", "shape 3, not 2x3", [&] { copy(x).into(three, Request::null); });
  expect("relu", "2x3, is a read-only view", [&] { relu(x).into(three.expand({2, 3})); });
  expect("fill", "2x2, is a read-only view", [&] { fill(three.unfold(0, 2), 1).into(three.unfold(0, 2)); });
  expect("relu", "3, is a read-only view", [&] { relu(three).into(x.as_strided({3}, {0})); });
  expect("relu", "3, is no input", [&] { relu(x.at(0, 0)).into(x.at(0, 1), Request::inplace); });
  expect("relu", "the output is new", [&] { relu(x).then_add_output(1).result(); });
  expect("relu", "2x3 and 1x4x5", [&] { relu(x).then(Binary::add, image).into(x); });
  expect("clip", "alpha 2", [&] { relu(x).then({Unary::clip, 2, 1}).into(x); });
  expect("layout", "'abc'", [&] { relu(x).result({}, "abc"); });
  expect("write", "2x3 is read-only", [&] { WriteAccess(three.expand({2, 3})).commit(); });
  expect("access", "7 does not fit shape 2x3", [&] { read_access(x, Layout::row_major({7}), DType::f32); });
  expect("access", "7 does not fit",
         [&] { WriteAccess(x, Layout::row_major({7}), DType::f32, {}).commit(); });
}

TEST_F(BadArgument, AHandleThatAReuseEnded) {
  const Array ended = numbered({3});
  const Operation pending = relu(ended);
  ended.reuse({1}, DType::f32);
  expect("array", "3 ended", [&] { pending.into(three); });
  expect("array", "3 ended", [&] { relu(three).then(Binary::add, ended).into(three); });
  expect("array", "3 ended", [&] { relu(three).into(ended); });
  expect("array", "3 ended", [&] { ended.slice(0, 0, 1); });
  expect("array", "3 ended", [&] { ended.relayout("a"); });
}

TEST_F(BadArgument, ToAnOperatorThatPadsOrIndexes) {
  const Array index = array_of({0, 1}, {2, 1}, DType::s32), none({0, 1});
  refuses("pad", "2x3 cannot be padded by 1", [&] { return pad(x, {1}, {0, 0}); });
  refuses("pad", "by 0x-1", [&] { return pad(x, {0, 0}, {0, -1}); });
  refuses("pad", "by 2x0 in mode reflect", [&] { return pad(x, {2, 0}, {0, 0}, Padding::reflect); });
  refuses("pad", "by 0x4 in mode wrap", [&] { return pad(x, {0, 0}, {0, 4}, Padding::wrap); });
  refuses("pad", "in mode edge", [&] { return pad(none, {1, 0}, {0, 0}, Padding::edge); });
  refuses("gather", "not f32", [&] { return gather(x, x, 0); });
  refuses("gather", "2x1 must have 1 to 1 dims", [&] { return gather(three, index, 0); });
  refuses("gather", "2x1", [&] { return gather(x.permute({1, 0}), index, 1); });
  refuses("gather", "axis 0 of 0x1 is empty", [&] { return gather(none, index, 0); });
  refuses("scatter", "2x3, not 2x1", [&] { return scatter(x, index, x, 1); });
  refuses("argmax", "axis 0 of 0x1 is empty", [&] { return argmax(none, 0); });
  refuses("adaptive_pool", "1x4x5 cannot become 1x2x5", [&] {
    return adaptive_pool(image, {1, 2, 5}, Pooling::max);
  });
}

TEST_F(BadArgument, ToAnOperatorOnElementsOrAxes) {
  refuses("copy", "2x3 and 7", [&] { return copy_as(x, {7}); });
  refuses("flatten", "scalar", [&] { return flatten(scalar); });
  refuses("flip", "no axis -1", [&] { return flip(x, -1); });
  refuses("concat", "no inputs", [&] { return concat({}, 0); });
  refuses("concat", "shape 3, not 3x3", [&] { return concat({x, three}, 0); });
  refuses("shuffle", "2 groups do not divide axis 1 of 2x3", [&] { return shuffle(x, 1, 2); });
  refuses("shuffle", "0 groups", [&] { return shuffle(x, 1, 0); });
  refuses("resample", "1x4x5 cannot become 1x2x5", [&] {
    return resample(image, {1, 2, 5}, Resampling::linear);
  });
  refuses("div", "2x3 and 1x4x5", [&] { return binary(Binary::div, x, image); });
  refuses("prelu", "2x3, not 3", [&] { return prelu(three, x); });
  refuses("clip", "alpha 2", [&] { return eltwise({Unary::clip, 2, 1}, x); });
  refuses("round_grad", "no derivative", [&] { return eltwise_grad({Unary::round}, x, x); });
  refuses("exp_grad", "dy has shape 3, not 2x3", [&] { return eltwise_grad({Unary::exp}, x, three); });
  refuses("sum", "no inputs", [&] { return sum({}); });
  refuses("sum", "shape 3, not 2x3", [&] { return sum({x, three}); });
  refuses("sum", "2 inputs have 1 scales", [&] { return sum({x, x}, {1}); });
  refuses("cumsum", "no axis 2", [&] { return cumsum(x, 2); });
  refuses("reduce", "2x3 has no axis 5", [&] { return reduce(x, Reduction::sum, {0, 5}); });
  refuses("reduce", "axis 1 of 2x0 is empty", [&] { return reduce(x.slice(1, 0, 0), Reduction::max, {1}); });
  refuses("mine", "-1", [&] { return fallback("mine", {x}, {-1}, [](auto, const auto&) {}); });
}

TEST_F(BadArgument, ToASlidingWindow) {
  refuses("conv", "2x3 must have 3 to 5 dims", [&] { return conv(image, x); });
  refuses("conv", "2x3 must have 3", [&] { return conv(x, w); });
  refuses("conv", "1x2x5 does not have the channels of weights 2x4x3",
          [&] { return conv(image.slice(1, 0, 2), w); });
  refuses("conv", "bias has shape 3, not 2", [&] { return conv(image, w, three); });
  refuses("conv", "3 groups", [&] { return conv(image, w, {}, {}, 3); });
  refuses("conv", "0 groups", [&] { return conv(image, w, {}, {}, 0); });
  refuses("conv", "stride 0", [&] { return conv(image, w, {}, {.stride = {0}}); });
  refuses("conv", "pad 1x1", [&] { return conv(image, w, {}, {.pad = {1, 1}}); });
  refuses("conv", "kernel 3 does not fit image 1x4x5", [&] { return conv(image, w, {}, {.dilation = {3}}); });
  refuses("deconv", "nothing of 1x4x5", [&] { return deconv(image, w, {}, {.pad = {4}}); });
  refuses("conv_grad_data", "1x4x5, not 1x2x3", [&] { return conv_grad_data(image, w, {1, 4, 5}); });
  refuses("conv_grad_weights", "1x4x5, not 1x2x3",
          [&] { return conv_grad_weights(image, image, w.shape()); });
  refuses("pool", "kernel 0", [&] { return pool(image, Pooling::max, {0}); });
  refuses("pool", "kernel 2 covers nothing of 1x4x5",
          [&] { return pool(image, Pooling::avg, {2}, {.pad = {2}}); });
  refuses("pool_grad", "1x4x5, not 1x4x4", [&] { return pool_grad(image, image, Pooling::max, {2}); });
}

TEST_F(BadArgument, ToAProductOrANormalization) {
  refuses("matmul", "2x3 cannot multiply 2x3", [&] { return matmul(x, x); });
  refuses("matmul", "shape 3 must have 2", [&] { return matmul(x, three); });
  refuses("matmul", "2x2 and 3", [&] { return matmul(x, x.permute({1, 0}), three); });
  refuses("dense", "w has shape 2x3, not 2x20", [&] { return dense(image, x); });
  refuses("dense", "bias has shape 3, not 2", [&] { return dense(x, x, three); });
  refuses("dense_grad_data", "2x3, not 2x2", [&] { return dense_grad_data(x, x); });
  refuses("dense_grad_weights", "2x3, not 1x3", [&] { return dense_grad_weights(image, x); });
  refuses("log_softmax", "no axis 2", [&] { return softmax(x, 2, Softmax::logarithm); });
  refuses("softmax_grad", "shape 3, not 2x3", [&] { return softmax_grad(x, three, 0); });
  refuses("batch_norm", "shape 3 must have 2 to 5", [&] { return batch_norm(three, 0); });
  refuses("batch_norm", "shape 3, not 4", [&] { return batch_norm(image, 0, {}, Statistics{three, three}); });
  refuses("batch_norm_grad", "2x3, not 3", [&] { return batch_norm_grad(x, x, x, {three, three}, 0); });
  refuses("layer_norm", "shape 3, not 5", [&] { return layer_norm(image, 0, Affine{three, three}); });
  refuses("lrn", "size 0", [&] { return lrn(image, {.size = 0}); });
  refuses("lrn", "2x3 must have 3", [&] { return lrn(x, {.within = true}); });
}

}  // namespace
}  // namespace layoutfuzz::core::test
