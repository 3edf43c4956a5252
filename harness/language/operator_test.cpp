#include <gtest/gtest.h>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {
namespace {

Shape bounds_of(const char* name, std::size_t input) {
  const std::optional<Operator::Domain> domain = find_operator(name)->domain(input);
  return domain ? Shape{domain->low, domain->high} : Shape{};
}

TEST(Operators, GetTheirDomainsFromTheirFormulas) {
  for (const char* name : {"sqrt", "log", "sqrt_grad", "log_grad"})
    EXPECT_EQ(bounds_of(name, 0), (Shape{1, 12})) << name;
  for (const char* name : {"exp", "exp_grad"}) EXPECT_EQ(bounds_of(name, 0), (Shape{-9, 9})) << name;
  for (const char* name : {"relu", "square", "elu", "soft_relu", "mish", "round", "div"})
    EXPECT_EQ(bounds_of(name, 0), Shape{}) << name;
  EXPECT_EQ(bounds_of("div", 1), (Shape{1, 12}));
  for (const char* name : {"mul", "eq", "log_grad"}) EXPECT_EQ(bounds_of(name, 1), Shape{}) << name;
}

TEST(Operators, HaveAUsageThatFitsTheirInputs) {
  for (const Operator& op : operators()) {
    EXPECT_LT(op.usage.in_place, static_cast<int>(op.least_inputs))
        << op.name << ": in_place must name an input that is always there";
    for (const auto& row : op.usage.domains) EXPECT_LT(row.first, op.most_inputs) << op.name;
  }
}

}  // namespace
}  // namespace layoutfuzz
