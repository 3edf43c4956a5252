#include "harness/worker/processor.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "harness/support/isas.hpp"
#include "harness/worker/worker.hpp"

namespace layoutfuzz {
namespace {

bool includes(const Isa& upper, const Isa& lower) { return (lower.mask & ~upper.mask) == 0; }

}  // namespace

bool cpu_has_flag(std::string_view flag) {
  static const std::set<std::string, std::less<>> flags = [] {
    std::ifstream info("/proc/cpuinfo");
    std::set<std::string, std::less<>> words;
    for (std::string word; info >> word && word != "bogomips";) words.insert(word);
    return words;
  }();
  return flags.contains(flag);
}

const Processor& Processor::of(const Setup& setup) {
  static std::mutex mutex;
  static std::map<std::array<std::string, 5>, Processor> known;
  const std::lock_guard lock(mutex);
  const std::array key{setup.executable, setup.subject->name, setup.executor, setup.launcher(),
                       setup.target.python};
  if (const auto found = known.find(key); found != known.end()) return found->second;
  // A worker needs only the name of its subject.
  const auto platform_under = [key, target = setup.target](const std::string& cap) {
    const SubjectType named{key[1]};
    return Worker::platform_of(
        {.subject = &named, .isa = cap, .executable = key[0], .target = target, .executor = key[2]});
  };
  const auto isa_under = [=](const std::string& cap) { return platform_under(cap).isa; };
  return known.try_emplace(key, platform_under(""), isa_under).first->second;
}

Processor::Processor(const Platform& platform, std::function<std::string(const std::string&)> isa_under)
    : isas_(platform.isas),
      release_(platform.onednn),
      architecture_(environment_of(platform, 1).architecture),
      best_(platform.isa),
      has_threadpool_(platform.has_threadpool),
      isa_under_(std::move(isa_under)) {
  for (const Isa& isa : isas_) listed_.push_back(isa.name);
  for (const InstructionSet& set : instruction_sets) {
    if (architecture_ == "x64" && set.mask != 0 && find(set.name) == nullptr)
      isas_.push_back({std::string(set.name), set.mask});
  }
  std::stable_sort(isas_.begin(), isas_.end(), [](const Isa& a, const Isa& b) { return a.mask < b.mask; });
}

const Isa* Processor::find(std::string_view name) const {
  const auto found = std::ranges::find(isas_, name, &Isa::name);
  return found == isas_.end() ? nullptr : &*found;
}

std::vector<std::string> Processor::names() const {
  std::vector<std::string> all(isas_.size());
  std::transform(isas_.begin(), isas_.end(), all.begin(), [](const Isa& isa) { return isa.name; });
  return all;
}

bool Processor::has(std::string_view isa) const {
  if (std::ranges::count(listed_, isa) == 0)
    return find(isa) != nullptr &&
           cpu_has_flag(std::ranges::find(instruction_sets, isa, &InstructionSet::name)->flag);
  const Isa &wanted = *find(isa), *best = find(best_);
  if (best != nullptr && includes(*best, wanted)) return true;
  // The best set need not include every other, as AVX-512 does not include AVX2's own VNNI.
  const std::lock_guard lock(mutex_);
  if (const auto found = asked_.find(isa); found != asked_.end()) return found->second;
  const Isa* under = find(isa_under_(wanted.name));
  return asked_[wanted.name] = under != nullptr && under->mask == wanted.mask;
}

bool Processor::is_below(std::string_view lower, std::string_view upper) const {
  const Isa *part = find(lower), *whole = find(upper);
  return part != nullptr && whole != nullptr && includes(*whole, *part) && part->mask != whole->mask;
}

std::vector<std::string> Processor::caps() const {
  std::vector<std::string> all;
  for (const Isa& isa : isas_) {
    if ((all.empty() || find(all.back())->mask != isa.mask) && has(isa.name)) all.push_back(isa.name);
  }
  return all;
}

std::string isa_or_best(const Setup& setup, const std::string& isa) {
  return !isa.empty() && Processor::of(setup).has(isa) ? isa : "";
}

}  // namespace layoutfuzz
