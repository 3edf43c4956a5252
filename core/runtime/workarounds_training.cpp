// Bugs that only training and recurrent networks meet.
#include <algorithm>
#include <bit>
#include <numeric>

#include "core/onednn/runtime.hpp"
#include "core/problem/recurrent.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {

std::vector<Workaround> workarounds_of_training() {
  using S = const Suspect&;
  using onednn::Argument;
  return {
      // Training
      {"prelu-gradient-mixed-layouts", always, never,
       [](S s) {
         return s.recipe().is("prelu_grad") && s.problem.outputs.size() > 1 &&
                !s.primitive.output(1).layout->matches(*s.input(1).layout);
       }},
      {"prelu-gradient-padded-slope", always, never,
       [](S s) {
         return s.recipe().is("prelu_grad") && s.runs("jit") && s.is_padded() &&
                s.input(1).dims == s.output().dims;
       }},
      {"prelu-gradient-slope-of-two-axes", "3.0", never,
       [](S s) {
         if (!s.recipe().is("prelu_grad") || !s.runs("ref") || s.rank() < 4) return false;
         const Shape &x = s.output().dims, &slope = s.input(1).dims;
         return slope != x && slope[1] == x[1] && slope[2] == x[2] && count(slope) == x[1] * x[2];
       }},
      {"group-norm-gradient-rank-2", "3.3", never,
       [](S s) { return s.recipe().is("group_norm_grad") && s.input().dims.size() == 2; }},
      {"resample-gradient-ambiguous-layout", "3.0", never,
       [](S s) {
         return s.recipe().is("resample_grad") && s.runs("jit") &&
                s.input().layout->tag != s.output().layout->tag;
       }},
      {"lrn-gradient-size-1", always, never,
       [](S s) {
         return s.recipe().is("lrn_grad") && s.runs("jit:avx512") && s.recipe().integer("size") == 1;
       }},
      {"lrn-gradient-wide-window", always, never,
       [](S s) {
         return s.recipe().is("lrn_grad") && s.runs("jit:avx512") && s.recipe().integer("size") > 5 &&
                s.input().dims[1] > 16;
       }},
      {"lrn-gradient-bf16-inexact", always, never,
       [](S s) {
         return s.recipe().is("lrn_grad") && s.runs("jit:avx512") && s.input().dtype == DType::bf16;
       }},
      {"resample-gradient-nearest-tie", always, never,
       [](S s) {
         if (!s.recipe().is("resample_grad") || !s.runs("jit") ||
             s.recipe().algorithm != "resampling_nearest")
           return false;
         // An even denominator puts some centre on a border, and one that is no power of two rounds the
         // factor.
         for (std::size_t axis = 2; axis < s.rank(); ++axis) {
           const Index length = s.output().dims[axis],
                       denominator = length / std::gcd(length, s.input().dims[axis]);
           if (denominator % 2 == 0 && !std::has_single_bit(static_cast<std::uint64_t>(denominator)))
             return true;
         }
         return false;
       }},
      // Recurrent networks
      {"rnn-gradient-without-state", always, never,
       [](S s) {
         return s.recipe().is("rnn_grad") && s.runs("ref") && s.problem.find(Argument::src_iter) == nullptr &&
                s.recipe().integer("direction") == 0 && onednn::cell_of(s.problem) <= onednn::RnnCell::lstm;
       }},
      {"rnn-gradient-gru-scratchpad", "3.0", never,
       [](S s) {
         return s.recipe().is("rnn_grad") && s.runs("ref") &&
                onednn::cell_of(s.problem) == onednn::RnnCell::gru &&
                s.input().dims[2] > std::max<Index>(3 * s.input(1).dims[4], 16);
       }},
      {"rnn-gradient-wide-projection", always, "3.0",
       [](S s) {
         const onednn::Operand* projection = s.problem.find(Argument::weights_projection);
         return s.recipe().is("rnn_grad") && projection != nullptr &&
                projection->desc.dims[3] > std::max<Index>(projection->desc.dims[2], 16);
       }},
      {"rnn-attention-gradient", always, never,
       [](S s) { return s.recipe().is("rnn_grad") && s.problem.find(Argument::augru_attention) != nullptr; }},
      {"rnn-attention-batch", "3.0", never,
       [](S s) {
         return s.problem.find(Argument::augru_attention) != nullptr && s.runs("brgemm") &&
                s.input().dims[1] > 1;
       }},
      {"rnn-signed-without-amx", always, never,
       [](S s) { return s.recipe().is("rnn") && s.input().dtype == DType::s8 && !s.runs("amx"); }},
  };
}

}  // namespace layoutfuzz::core
