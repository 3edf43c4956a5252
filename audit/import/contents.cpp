#include "audit/import/contents.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/language/edit.hpp"
#include "harness/language/operators/recurrent.hpp"

namespace layoutfuzz::imports {
namespace {

using Domain = Operator::Domain;
using StepRole = Attribute::Role;

// Every type that a scale may have holds 2 to this power and to its negative, with room for their spread.
constexpr Index most_exponent = 11;

Domain within(DType type, Index reach) {
  const auto [least, greatest] = limits_of(type);
  return {static_cast<Index>(std::max<double>(std::ceil(least), static_cast<double>(-reach))),
          static_cast<Index>(std::min<double>(greatest, static_cast<double>(least < 0 ? reach : 2 * reach)))};
}

double mean_of(const Domain& x) { return static_cast<double>(x.low + x.high) / 2; }

double spread_of(const Domain& x) { return static_cast<double>(x.high - x.low + x.multiple) / std::sqrt(12); }

class Chooser {
 public:
  explicit Chooser(Program& program)
      : program_(program),
        step_(program.steps.back()),
        checker_(checker_after(program, program.steps.size() - 1)),
        call_(checker_.add(step_)) {}

  void choose() {
    for (std::size_t i = 0; i < call_.inputs.size(); ++i) {
      if (const std::optional<Domain> domain = step_.op->domain(step_.place_of_input(i)))
        set(*call_.inputs[i], fitted(*domain, call_.inputs[i]->dtype));
    }
    for (const PostOp& post : step_.posts) {
      if (post.name == "div") set(*checker_.find(post.operand), {1, 4});
    }
    for (std::size_t i = 0; i < step_.attributes.size(); ++i)
      choose_attribute(step_.attributes[i], *call_.attribute_operands[i]);
    if (step_.op->traits.is_product) choose_factors();
    if (step_.op->key("cell") != nullptr) choose_recurrent();
    // Halved weights stay whole.
    if (step_.has("dst_compensation")) set(*call_.inputs[0], even(within(call_.inputs[0]->dtype, 16)));
    // Its results are at most 1.
    if (step_.op->name == "softmax" && is_integer(call_.output->dtype)) shift_scales(7);
  }

 private:
  static Domain even(Domain domain) {
    domain.multiple = 2;
    return domain;
  }

  static Domain fitted(Domain domain, DType type) {
    const Domain held = within(type, 128);
    return {std::max(domain.low, held.low), std::min(domain.high, held.high), domain.multiple};
  }

  void set(const ArrayInfo& array, Domain domain) {
    // One number alone may be a 0 or a 1, which hides whether it is used.
    if (count(array.root().shape()) == 1 && !domain.are_exponents && domain.divisor == 1 && domain.low <= 2 &&
        domain.high >= 2)
      domain = {2, 2};
    Step& made = program_.steps[array.root().step];
    for (const char* key : {"range", "exponents", "multiple", "divisor"}) made.keys.erase(key);
    made.set(domain.are_exponents ? "exponents" : "range", Shape{domain.low, domain.high});
    if (domain.multiple > 1) made.set("multiple", Shape{domain.multiple});
    if (domain.divisor > 1) made.set("divisor", Shape{domain.divisor});
    domains_[&array] = domain;
  }

  // Lone scales cancel each other in no combination, and zero points lie amid the numbers that they shift.
  void choose_attribute(const Attribute& attribute, const ArrayInfo& array) {
    const bool is_lone = count(array.shape()) == 1;
    if (attribute.role == StepRole::zero_points) {
      const bool is_centred = attribute.target == 1 && call_.inputs[1]->dtype == DType::u4;
      set(array, fitted(is_centred ? Domain{5, 10} : is_lone ? Domain{3, 3} : Domain{1, 7}, array.dtype));
    } else if (!attribute.is_written()) {
      const Index lone = attribute.role == StepRole::scales && attribute.target == Attribute::of_result ? 1
                         : attribute.target == 1                                                        ? -2
                                                                                                        : -1;
      set(array, is_lone ? Domain{lone, lone, 1, true} : Domain{-2, 1, 1, true});
    }
  }

  Signature signature() const {
    Signature made{step_, {}, call_.output->shape()};
    for (const ArrayInfo* input : call_.inputs) made.shapes.push_back(input->shape());
    return made;
  }

  void choose_recurrent() {
    const RecurrentSizes sizes = recurrent_sizes(signature());
    for (std::size_t i = 0; i < call_.inputs.size(); ++i) {
      const ArrayInfo& x = *call_.inputs[i];
      set(x, sizes.domain_of(step_.op->operands[step_.place_of_input(i)].name, x.dtype));
    }
  }

  const ArrayInfo* operand_of(StepRole role, int target) const {
    const Attribute* attribute = step_.attribute(role, target);
    return attribute == nullptr ? nullptr : call_.attribute_operands[attribute - step_.attributes.data()];
  }

  double middle_of(StepRole role, int target) const {
    const ArrayInfo* array = operand_of(role, target);
    return array == nullptr ? 0 : mean_of(domains_.at(array));
  }

  // Multiplies the result by 2 to that power if it has scales, and gives what is left of the power.
  Index shift_scales(Index power) {
    for (const auto& [role, target] : {std::pair{StepRole::scales, 1},
                                       {StepRole::output_scales, Attribute::of_result},
                                       {StepRole::scales, 0},
                                       {StepRole::scales, Attribute::of_result}}) {
      const ArrayInfo* scales = operand_of(role, target);
      if (scales == nullptr || (format_of(scales->dtype).bits < 16 && scales->dtype != DType::e8m0)) continue;
      const Index part = std::clamp(power, -most_exponent, most_exponent);
      const Index by = role == StepRole::scales && target == Attribute::of_result ? -part : part;
      const Domain old = domains_.at(scales);
      set(*scales, {old.low + by, old.high + by, 1, true});
      power -= part;
    }
    return power;
  }

  // How large the sums of a product should be. Larger ones would saturate its type, or a post-op.
  double wanted_size() const {
    static const std::set<std::string> level_off{"clip", "elu",       "exp",       "sigmoid",
                                                 "tanh", "gelu",      "gelu_tanh", "hardswish",
                                                 "mish", "soft_relu", "swish"};
    const bool is_curved =
        std::ranges::any_of(step_.posts, [](const PostOp& post) { return level_off.contains(post.name); });
    const double largest = call_.written_scales() != nullptr ? HUGE_VAL : limits_of(call_.output->dtype).high;
    return std::min(is_curved ? 4 : HUGE_VAL, largest / (largest > 1000 ? 64 : 5));
  }

  // About the root mean square of those sums, after the scales.
  double size_of(const Domain& x, const Domain& w) const {
    const double terms = step_.op->cost(signature());
    const double a = mean_of(x) - middle_of(StepRole::zero_points, 0),
                 b = mean_of(w) - middle_of(StepRole::zero_points, 1);
    const double exponent = middle_of(StepRole::scales, 0) + middle_of(StepRole::scales, 1) +
                            middle_of(StepRole::output_scales, Attribute::of_result) -
                            middle_of(StepRole::scales, Attribute::of_result);
    return std::exp2(exponent) *
           (std::sqrt(terms) * std::hypot(a, spread_of(x)) * std::hypot(b, spread_of(w)) +
            terms * std::fabs(a * b));
  }

  void choose_factors() {
    const ArrayInfo &x = *call_.inputs[0], &w = *call_.inputs[1];
    // Without VNNI, oneDNN halves int8 weights or lets pairs of products saturate.
    const bool is_quantized = is_int8(x.dtype) && is_int8(w.dtype);
    // An MX scale follows the largest number of its block, which should also come just below a power of two.
    // One of NVFP4 should also come to the end of its type.
    const ArrayInfo* scales = call_.written_scales();
    const Index most = scales != nullptr ? (scales->dtype == DType::e8m0 ? 31 : 63) : is_quantized ? 16 : 12;
    Domain first, second;
    for (Index reach = most; reach > 0; reach /= 2) {
      first = within(x.dtype, reach);
      second = is_quantized ? even(within(w.dtype, std::max<Index>(reach, 2))) : within(w.dtype, reach);
      const double excess = std::log2(size_of(first, second) / wanted_size());
      if (!(excess > 0.5) || shift_scales(-std::lround(excess)) == 0) break;
    }
    set(x, first);
    set(w, second);
  }

  Program& program_;
  const Step& step_;
  Checker checker_;
  Call call_;
  std::map<const ArrayInfo*, Domain> domains_;
};

}  // namespace

void choose_contents(Program& program) { Chooser(program).choose(); }

}  // namespace layoutfuzz::imports
