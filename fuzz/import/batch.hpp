#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace layoutfuzz::imports {

/// Follows a benchdnn batch file line by line. An option holds until `--reset` or the next driver.
class Batch {
 public:
  /// The problems of a line, each as `read_benchdnn` takes it. None for a line that is not benchdnn's.
  std::vector<std::string> take(std::string_view line);

 private:
  void expand(std::string_view problem, std::vector<std::string>& all) const;

  std::string driver_;
  std::map<std::string, std::string> options_;
};

}  // namespace layoutfuzz::imports
