#include "fuzz/search/traits.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {
namespace {

enum class Aspect {
  op,
  types,
  kind,
  pair_of_kinds,
  tail,
  request,
  feature,
  kernel,
  units,
  size,
  values,
  key,
  blocks,
  pair_of_features,
  pair_of_steps
};

// Which of the usual blocks the channels fill exactly, and roughly how many blocks of 16 they take.
std::uint64_t tail_of(const Shape& shape) {
  const auto channels = static_cast<std::uint64_t>(shape.size() > 1 ? shape[1] : count(shape));
  return std::min(std::countr_zero(channels), 5) + 8 * std::bit_width(channels / 16);
}

// oneDNN's reference kernels take every problem, so they have the most feature hashes, and yet the least
// code.
constexpr double price_of_plain_loops = 5;

bool is_plain_loop(const std::string& kernel) {
  return kernel.starts_with("ref") || kernel.ends_with("+ref:any");
}

// A kernel such as "conv:any+jit:avx2" hands the work on to the one after the plus, which has a search of its
// own.
std::uint32_t own_code_of(const Call& call, std::string_view kernel) {
  return hash_of(kernel.substr(0, kernel.find('+'))) ^ hash_of(call.step.op->family);
}

// Its rank, and which of its dims are 1.
std::uint64_t units_of(const Shape& shape) {
  std::uint64_t units = 1;
  for (const Index dim : shape) units = 2 * units + (dim == 1 ? 1 : 0);
  return units;
}

// Numbers within a factor of 4 have the same.
std::uint64_t magnitude_of(double number) {
  return number == 0 ? 0 : 1 + static_cast<std::uint64_t>(std::clamp(std::ilogb(number), 0, 62)) / 2;
}

std::uint32_t feature_hash_of(Aspect aspect, auto... parts) {
  auto hash = static_cast<std::uint64_t>(aspect);
  ((hash = Random(hash, static_cast<std::uint64_t>(parts)).next()), ...);
  return static_cast<std::uint32_t>(hash);
}

template <class Mark>
void feature_hash_problem(const Call& call, const Features& features, std::uint32_t kernel,
                          Mark feature_hash) {
  feature_hash(Aspect::op, hash_of(call.step.op->name), kernel);
  feature_hash(Aspect::types, kernel, call.inputs[0]->dtype, call.output->dtype);
  feature_hash(Aspect::request, kernel, call.step.request, call.step.posts.empty());
  feature_hash(Aspect::tail, kernel, 0, tail_of(call.inputs[0]->shape()));
  feature_hash(Aspect::tail, kernel, 1, tail_of(call.output->shape()));
  for (const std::string& feature : features) feature_hash(Aspect::feature, kernel, hash_of(feature));
}

template <class Mark>
void feature_hash_kinds(const Call& call, const StepRecord& record, Mark feature_hash) {
  const std::uint32_t family = hash_of(call.step.op->family);
  for (std::size_t i = 0; i < record.kinds.size(); ++i) {
    const bool is_output =
        i >= call.inputs.size() + call.post_operands.size() + call.attribute_operands.size();
    if (!is_output) {
      feature_hash(Aspect::kind, family, std::min<std::size_t>(i, 2), record.kinds[i]);
      continue;
    }
    feature_hash(Aspect::kind, family, -1, record.kinds[i], call.step.request);
    feature_hash(Aspect::pair_of_kinds, record.kinds[0], record.kinds[i], call.step.request);
  }
}

template <class Mark>
void feature_hash_sizes(const Call& call, std::uint32_t kernel, Mark feature_hash) {
  feature_hash(Aspect::units, kernel, -1, units_of(call.output->shape()));
  for (std::size_t i = 0; i < std::min<std::size_t>(call.inputs.size(), 2); ++i) {
    const Shape& shape = call.inputs[i]->shape();
    if (shape.size() <= 3) feature_hash(Aspect::units, kernel, i, units_of(shape));
  }
  for (const ArrayInfo* operand : call.post_operands)
    feature_hash(Aspect::units, kernel, -2, units_of(operand->shape()));
  feature_hash(Aspect::size, kernel, magnitude_of(static_cast<double>(count(call.output->shape()))));
  for (const auto& [name, value] : call.step.keys) {
    if (name != "shape" && !value.numbers.empty())
      feature_hash(Aspect::key, kernel, hash_of(name),
                   magnitude_of(*std::ranges::max_element(value.numbers)));
  }
}

// Kernels are written for one size of block, and for one kind of post-op or scale on one type.
template <class Mark>
void feature_hash_pairs(const Call& call, const Checker& checker, const Features& features,
                        std::uint32_t kernel, Mark feature_hash) {
  for (const ArrayInfo* array : {call.inputs[0], call.output}) {
    const std::string& tag = checker.storage(*array).layout;
    if (const std::size_t blocks = tag.find_first_of("0123456789"); blocks != std::string::npos)
      feature_hash(Aspect::blocks, kernel, array == call.output, hash_of(tag.substr(blocks)));
  }
  std::vector<std::uint32_t> earlier{static_cast<std::uint32_t>(call.output->dtype)};
  for (const std::string& feature : features) {
    const bool is_of_one_operand = feature.find(':') != std::string::npos && !feature.starts_with("key:");
    if (is_of_one_operand) continue;
    for (const std::uint32_t other : earlier)
      feature_hash(Aspect::pair_of_features, kernel, other, hash_of(feature));
    earlier.push_back(hash_of(feature));
  }
}

// A planner decides by what feeds what, and through which kind of array.
template <class Mark>
void feature_hash_graph(const Call& call, const Features& features, Mark feature_hash) {
  for (const std::string& feature : features)
    feature_hash(Aspect::feature, hash_of(call.step.op->name), hash_of(feature));
  std::map<int, const Call*> writers;  // by storage
  for (const Call& inner : call.body) {
    if (!inner.step.op->computes()) continue;
    for (const ArrayInfo* operand : inner.operands()) {
      const auto writer = writers.find(operand->storage);
      if (writer == writers.end()) continue;
      feature_hash(Aspect::pair_of_steps, hash_of(writer->second->step.op->family),
                   hash_of(inner.step.op->family), operand->parent != nullptr, inner.makes_output());
    }
    for (const ArrayInfo* result : inner.results) writers[result->storage] = &inner;
  }
}

// An input's greatest value, where that is beyond every small integer type.
template <class Mark>
void feature_hash_values(const Program& program, const Call& call, std::uint32_t kernel, Mark feature_hash) {
  for (const ArrayInfo* input : call.inputs) {
    const Step& maker = program.steps[input->root().step];
    if (!maker.has("values")) continue;
    double greatest = 0;
    for (const double value : maker.value("values").numbers) greatest = std::max(greatest, std::abs(value));
    if (greatest > 0x1p16)
      feature_hash(Aspect::values, kernel, hash_of(call.step.op->name), call.output->dtype);
  }
}

}  // namespace

void for_each_trait(const Program& program, const Outcome& outcome,
                    const std::function<void(int step, std::uint32_t feature_hash)>& visit) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  int next = 0;
  for (const StepRecord& record : outcome.records) {
    while (next < record.step) checker.add(program.steps[next++]);
    const Call call = checker.add(program.steps[next++]);
    if (!record.skipped.empty()) continue;
    const auto feature_hash = [&](Aspect aspect, auto... parts) {
      visit(record.step, feature_hash_of(aspect, parts...));
    };
    if (call.step.op->is_call()) {
      feature_hash_graph(call, features_of(program, record.step), feature_hash);
      continue;
    }
    feature_hash_problem(call, features_of(program, record.step),
                         hash_of(record.kernel) ^ hash_of(call.step.op->family), feature_hash);
    feature_hash_kinds(call, record, feature_hash);
  }
}

Candidate candidate_of(const Program& program, const std::vector<Forecast>& steps) {
  Candidate candidate;
  const auto feature_hash = [&](Aspect aspect, auto... parts) {
    candidate.feature_hashes.push_back(feature_hash_of(aspect, parts...));
  };
  Checker checker({HUGE_VAL, HUGE_VAL});
  int next = 0;
  for (const Forecast& forecast : steps) {
    if (forecast.kernel.empty()) continue;
    while (next < forecast.step) checker.add(program.steps[next++]);
    const Call call = checker.add(program.steps[next++]);
    feature_hash(Aspect::kernel, hash_of(forecast.kernel), hash_of(call.step.op->family), forecast.is_judged);
    const std::uint32_t kernel = own_code_of(call, forecast.kernel);
    candidate.kernels.push_back(candidate.feature_hashes.back());
    if (!forecast.is_judged || is_plain_loop(forecast.kernel)) candidate.price = price_of_plain_loops;
    if (!forecast.is_judged) continue;
    const Features features = features_of(program, forecast.step);
    feature_hash_problem(call, features, kernel, feature_hash);
    for (const std::string& feature : features)
      candidate.hazards.push_back(
          feature_hash_of(Aspect::feature, hash_of(call.step.op->family), hash_of(feature)));
    feature_hash_values(program, call, kernel, feature_hash);
    if (is_plain_loop(forecast.kernel)) continue;
    feature_hash_sizes(call, kernel, feature_hash);
    feature_hash_pairs(call, checker, features, kernel, feature_hash);
  }
  candidate.work = checker.work();
  return candidate;
}

}  // namespace layoutfuzz
