#include <gtest/gtest.h>

#include <layoutfuzz/reference/tensor.hpp>

namespace layoutfuzz::reference {
namespace {

Shape positions(const View& view) {
  Shape all;
  view.for_each([&](Index position) { all.push_back(position); });
  return all;
}

TEST(View, NamesTheElementsThatNumPyWould) {
  const View x = View::whole({2, 3, 4});
  EXPECT_EQ(positions(x.slice(2, 1, 4, 2)), (Shape{1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23}));
  EXPECT_EQ(positions(x.slice(1, 1, 2, 5)), (Shape{4, 5, 6, 7, 16, 17, 18, 19}));
  EXPECT_EQ(positions(x.at(2, 3)), (Shape{3, 7, 11, 15, 19, 23}));
  EXPECT_EQ(positions(x.at(2, 3).permute({1, 0})), (Shape{3, 15, 7, 19, 11, 23}));
  EXPECT_EQ(positions(x.at(0, 1).reshape({6, 2}).at(1, 1)), (Shape{13, 15, 17, 19, 21, 23}));
  EXPECT_EQ(positions(View::whole({2, 1}).expand({2, 2, 2})), (Shape{0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_EQ(x.permute({2, 0, 1}).shape, (Shape{4, 2, 3}));
  EXPECT_EQ(coordinates(17, x.shape), (Shape{1, 1, 1}));
}

TEST(View, RankZeroHasOneElementAndADimOfZeroNone) {
  EXPECT_EQ(positions(View::whole({3}).at(0, 2)), Shape{2});
  EXPECT_EQ(positions(View::whole({2, 0, 3})), Shape{});
  EXPECT_EQ(positions(View::whole({4}).slice(0, 4, 4, 2)), Shape{});
}

TEST(View, ContiguityAndSamenessAgreeWithThePositions) {
  const View x = View::whole({2, 1, 4});
  std::vector<View> views;
  for (const Shape& order : {Shape{0, 1, 2}, {1, 0, 2}, {2, 1, 0}}) {
    const View turned = x.permute(order);
    for (Index axis = 0; axis < 3; ++axis) {
      views.push_back(turned.at(axis, 0));
      for (Index begin = 0; begin <= turned.shape[axis]; ++begin) {
        for (const Index step : {1, 2}) views.push_back(turned.slice(axis, begin, turned.shape[axis], step));
      }
    }
  }
  views.insert(views.end(), {x.reshape({4, 2}), x.expand({2, 2, 4}), x.reshape({8}).slice(0, 0, 8, 2)});
  for (const View& a : views) {
    const Shape all = positions(a);
    bool consecutive = true;
    for (std::size_t i = 1; i < all.size(); ++i) consecutive = consecutive && all[i] == all[i - 1] + 1;
    EXPECT_EQ(a.contiguous(), consecutive) << testing::PrintToString(all);
    for (const View& b : views) EXPECT_EQ(a.same_elements(b), all == positions(b));
  }
}

TEST(Tensor, GathersAndBroadcasts) {
  using Values = std::vector<double>;
  EXPECT_EQ(gather({10, 11, 12, 13}, View::whole({2, 2}).permute({1, 0})).values, (Values{10, 12, 11, 13}));
  EXPECT_EQ(broadcast({{2, 1}, {5, 6}}, {2, 3}).values, (Values{5, 5, 5, 6, 6, 6}));
  EXPECT_EQ(broadcast({{2}, {5, 6}}, {2, 2}).values, (Values{5, 6, 5, 6}));
}

}  // namespace
}  // namespace layoutfuzz::reference
