#include "core/onednn/primitive.hpp"

#include <algorithm>

#include <gtest/gtest.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include "core/onednn/architecture.hpp"
#include "core/onednn/names.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using Floats = std::vector<float>;

TEST(Primitive, WritesSeveralOutputs) {
  const auto [primitive, refusal] =
      Primitive::create(parse_problem("batch_norm_grad epsilon=0 src=f32:2x1:ab diff_dst=f32:2x1:ab "
                                      "scale=f32:1:a mean=f32:1:a variance=f32:1:a -> "
                                      "diff_src=f32:2x1:ab diff_scale=f32:1:a diff_shift=f32:1:a"));
  ASSERT_TRUE(primitive) << refusal;
  Floats x{1, 3}, dy{2, 6}, scale{1}, mean{1}, variance{4}, dx(2), d_scale(1), d_shift(1);
  primitive->execute(std::vector<void*>{x.data(), dy.data(), scale.data(), mean.data(), variance.data(),
                                        dx.data(), d_scale.data(), d_shift.data()});
  EXPECT_EQ(dx, (Floats{-1, -0.5}));
  EXPECT_EQ(d_scale, Floats{6});
  EXPECT_EQ(d_shift, Floats{8});
}

TEST(Primitive, TakesScalesAsAnOperand) {
  const auto [primitive, refusal] =
      Primitive::create(parse_problem("reorder src=f32:2x2:ab src:scales:2:=f32:2:a -> dst=f32:2x2:ab"));
  ASSERT_TRUE(primitive) << refusal;
  Floats x{1, 2, 3, 4}, scales{10, 100}, y(4);
  primitive->execute(std::vector<void*>{x.data(), scales.data(), y.data()});
  EXPECT_EQ(y, (Floats{10, 200, 30, 400}));
}

TEST(Names, EachCapOfTheHeaderIsListedUnderTheNameThatTheLibraryGivesIt) {
  ASSERT_GE(isa_names().size(), 10);
  for (const auto& [name, isa] : isa_names()) {
    const std::string own = dnnl_cpu_isa2str(isa);
    EXPECT_EQ(value_of(isa_names(), own.substr(std::string_view("cpu_isa_").size())), isa) << name;
  }
  if (architecture() != "x64") return;
  EXPECT_EQ(value_of(isa_names(), effective_isa()), dnnl_get_effective_cpu_isa());
  EXPECT_EQ(value_of(algorithm_names(), "eltwise_mish"), dnnl_eltwise_mish);
  EXPECT_EQ(value_of(algorithm_names(), "eltwise_none"), dnnl_alg_kind_undef);
}

}  // namespace
}  // namespace layoutfuzz::core::onednn
