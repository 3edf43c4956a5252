#include "harness/oracle/modes.hpp"

namespace layoutfuzz {
namespace {

using reference::Precision;

Precision of_factors(const std::string& mode) {
  const Precision bf16 = Precision::of(DType::bf16), f16 = Precision::of(DType::f16);
  if (mode == "tf32") return {.digits = 11, .least_exponent = -136};
  return mode == "any" ? bf16 & f16 : mode == "bf16" ? bf16 : mode == "f16" ? f16 : Precision();
}

Precision of_accumulator(const Call& call) {
  const std::string& mode = call.step.word("accumulation");
  if (mode == "f16" || mode == "s32") return Precision::of(mode == "f16" ? DType::f16 : DType::s32);
  Precision precision;
  for (const DType type : {call.inputs[0]->dtype, call.output->dtype}) {
    if ((mode == "relaxed" || mode == "any") && !is_integer(type))
      precision = precision & Precision::of(type);
  }
  return precision;
}

}  // namespace

reference::Arithmetic arithmetic_of(const Call& call) {
  const DType source = call.inputs[0]->dtype;
  const Precision factors = is_integer(source) ? Precision() : of_factors(call.step.word("fpmath"));
  // Narrower weights are decompressed to the type of the source.
  const bool decompresses = call.step.op->traits.is_product && size_of(source) == 2 &&
                            size_of(call.inputs[1]->dtype) == 1 && !call.step.attributes.empty();
  return {factors, decompresses ? factors & Precision::of(source) : factors, of_accumulator(call)};
}

}  // namespace layoutfuzz
