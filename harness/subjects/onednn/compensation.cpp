#include "harness/subjects/onednn/compensation.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <layoutfuzz/harness/outcome.hpp>

#include "core/problem/attributes.hpp"

namespace layoutfuzz::subjects {

void add_compensation(Storage& storage, const lowering::dnn::Desc& desc, bool is_read) {
  const std::vector<std::int32_t> sums = compensation_of(desc, storage.data.get());
  const std::size_t start = start_of_compensation(desc), bytes = std::span(sums).size_bytes();
  storage.grow_to(start + bytes);
  if (is_read) std::memcpy(storage.data.get() + start, sums.data(), bytes);
}

void check_compensation(const Storage& storage, const lowering::dnn::Desc& desc) {
  const std::vector<std::int32_t> sums = compensation_of(desc, storage.data.get());
  std::vector<std::int32_t> written(sums.size());
  std::memcpy(written.data(), storage.data.get() + start_of_compensation(desc), std::span(sums).size_bytes());
  const auto [expected, actual] = std::mismatch(sums.begin(), sums.end(), written.begin());
  if (expected == sums.end()) return;
  throw SubjectFailure(FindingKind::value,
                       fmt::format("compensation {} of {} is {}, but the weights give {}",
                                   expected - sums.begin(), sums.size(), *actual, *expected));
}

}  // namespace layoutfuzz::subjects
