#include <gtest/gtest.h>

#include <layoutfuzz/reference/recurrent.hpp>

namespace layoutfuzz::reference {
namespace {

Tensor wavy(const Shape& shape, double phase) {
  Tensor x{shape, std::vector<double>(count(shape))};
  for (double& value : x.values) value = std::sin(phase += 1.7 + phase / 1000) / 2;
  return x;
}

TEST(Recurrence, AVanillaCellRunsBothWays) {
  const Tensor x{{2, 1, 1}, {1, 2}}, w{{1, 2, 1, 1, 1}, {3, 5}}, u{{1, 2, 1, 1, 1}, {2, 4}},
      bias{{1, 2, 1, 1}, {1, 0}};
  const std::vector<Result> all = rnn({.direction = Recurrence::Direction::concat,
                                       .activation = Recurrence::Activation::relu,
                                       .x = &x,
                                       .w = &w,
                                       .u = &u,
                                       .bias = &bias});
  EXPECT_EQ(as_operand(all[0]).values, (std::vector<double>{4, 45, 15, 10}));
  EXPECT_EQ(as_operand(all[1]).values, (std::vector<double>{15, 45}));
}

TEST(Recurrence, EachGradientIsTheSlopeOfTheResults) {
  using enum Recurrence::Cell;
  for (const auto& [cell, gates] : {std::pair{vanilla, Index{1}}, {lstm, 4}, {gru, 3}, {lbr_gru, 3}}) {
    std::vector in{wavy({3, 2, 2}, 1),
                   wavy({2, 2, 2, gates, 2}, 2),
                   wavy({2, 2, 2, gates, 2}, 3),
                   wavy({2, 2, cell == lbr_gru ? 4 : gates, 2}, 4),
                   wavy({2, 2, 2, 2}, 5),
                   wavy({2, 2, 2, 2}, 6),
                   wavy({2, 2, 3, 2}, 7),
                   wavy({2, 2, 2, 2}, 8),
                   wavy({3, 2, 1}, 9)};
    const std::vector seeds{wavy({3, 2, 4}, 10), wavy({2, 2, 2, 2}, 11), wavy({2, 2, 2, 2}, 12)};
    const auto of_lstm = [is_lstm = cell == lstm](const Tensor& x) { return is_lstm ? &x : nullptr; };
    const Recurrence net{cell,
                         Recurrence::Direction::concat,
                         {},
                         0,
                         in.data(),
                         &in[1],
                         &in[2],
                         &in[3],
                         &in[4],
                         of_lstm(in[5]),
                         of_lstm(in[6]),
                         of_lstm(in[7]),
                         gates == 3 ? &in[8] : nullptr};
    const auto loss = [&] {
      double total = 0;
      for (std::size_t result = 0; const Result& y : rnn(net)) {
        for (std::size_t i = 0; i < y.numbers.size(); ++i)
          total += y.numbers[i].value * seeds[result].values[i];
        ++result;
      }
      return total;
    };
    const std::vector<Result> gradients = rnn_grad(net, seeds[0], &seeds[1], of_lstm(seeds[2]));
    for (std::size_t operand = 0; operand < in.size(); ++operand) {
      for (std::size_t i = 0; i < gradients[operand].numbers.size(); ++i) {
        const double before = loss();
        in[operand].values[i] += 1e-7;
        EXPECT_NEAR(gradients[operand].numbers[i].value, (loss() - before) / 1e-7, 1e-5)
            << gates << " " << operand;
      }
    }
  }
}

}  // namespace
}  // namespace layoutfuzz::reference
