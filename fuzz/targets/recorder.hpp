#pragma once

#include <map>
#include <set>

#include "fuzz/targets/settings.hpp"

namespace layoutfuzz::target {

/// Writes the failures of a libFuzzer target: into the spool if there is one, and else as findings.
class Recorder {
 public:
  explicit Recorder(const Settings& settings);

  /// Throws `fs::filesystem_error`.
  void record(const Program& program, Guard guard, const Failure& failure);

  /// While one lives, the program is recorded if the process crashes, hangs or gets a sanitizer's report.
  /// The process then ends as libFuzzer or the sanitizer would have ended it.
  struct Watch {
    Watch(Recorder& by, const Program& running, Guard end);
    Watch(const Watch&) = delete;
    ~Watch();

    Recorder& recorder;
    const Program& program;
    Guard guard;
  };

 private:
  void spool(const Finding& finding);
  void save(Finding finding) const;

  const Settings& settings_;
  Environment environment_;
  std::map<std::string, std::set<std::string>> spooled_;  // for each way of failing
};

}  // namespace layoutfuzz::target
