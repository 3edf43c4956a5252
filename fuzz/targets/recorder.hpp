#pragma once

#include <map>
#include <set>

#include "fuzz/targets/settings.hpp"

namespace layoutfuzz::target {

/// Says so, with a runtime's own words if there are any, and exits with status 3.
[[noreturn]] void end_for_want_of_memory(const char* complaint = "");

/// Writes the failures of a libFuzzer target: into the spool if there is one, and else as findings.
class Recorder {
 public:
  explicit Recorder(const Settings& settings);

  /// Ends the process instead if a lack of memory may be the cause. Throws `fs::filesystem_error`.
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
