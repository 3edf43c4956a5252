#pragma once

#include "triage/store/files.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz {

/// How far a campaign had come at one time.
struct Milestone {
  double seconds = 0;
  Index programs = 0;
  Index kernels = 0;
  Index findings = 0;
};

void fields(Fields& field, Milestone& point);

/// The earliest first.
using Timeline = std::vector<Milestone>;

/// Keeps a timeline to a few hundred points, evenly spread, with the first and the last.
void thin(Timeline& timeline);

/// The timeline.json of the output folder `out`, or no point if it has none. Throws `BadInput`.
Timeline load_timeline(const fs::path& out);

/// Throws `fs::filesystem_error`.
void save_timeline(const fs::path& out, const Timeline& timeline);

}  // namespace layoutfuzz
