#pragma once

#include <map>
#include <mutex>

#include "harness/worker/setup.hpp"

namespace layoutfuzz {

/// The caps on the instruction set that a subject's library knows, and which of them this CPU has.
class Processor {
 public:
  /// Asks a worker, once for each subject and library. Throws `HarnessFailure`.
  static const Processor& of(const Setup& setup);

  /// `platform` is the library's without a cap, and `isa_under` gives its instruction set under one.
  Processor(const Platform& platform, std::function<std::string(const std::string& cap)> isa_under);

  const std::string& release() const { return release_; }
  const std::string& architecture() const { return architecture_; }
  const std::string& best() const { return best_; }
  bool has_threadpool() const { return has_threadpool_; }

  /// What `--isa` takes, each after those that it includes. On x64 these are the usual names as well as the
  /// library's, since a subject may list none.
  std::vector<std::string> names() const;

  bool has(std::string_view isa) const;

  /// Whether `lower` is another set than `upper`, and part of it.
  bool is_below(std::string_view lower, std::string_view upper) const;

  /// The sets that this CPU has, each under one name, the least first.
  std::vector<std::string> caps() const;

 private:
  const Isa* find(std::string_view name) const;

  std::vector<Isa> isas_;
  std::string release_;
  std::string architecture_;
  std::string best_;
  bool has_threadpool_;
  std::vector<std::string> listed_;  // the library's own names
  std::function<std::string(const std::string&)> isa_under_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, bool, std::less<>> asked_;
};

/// `isa` if the CPU has it, and else the empty name, which stands for its best.
std::string isa_or_best(const Setup& setup, const std::string& isa);

/// Whether /proc/cpuinfo shows this flag.
bool cpu_has_flag(std::string_view flag);

}  // namespace layoutfuzz
