#include "triage/store/timeline.hpp"

#include <nlohmann/json.hpp>

#include "triage/store/json_file.hpp"

namespace layoutfuzz {
namespace {

constexpr const char* file_name = "timeline.json";
constexpr int timeline_format = 1;
constexpr std::size_t most_points = 400;
constexpr std::size_t most_bytes = 64 << 20;

}  // namespace

void fields(Fields& field, Milestone& point) {
  seconds_field(field, point.seconds);
  field("programs", point.programs);
  field("kernels", point.kernels);
  field("findings", point.findings);
}

void thin(Timeline& timeline) {
  if (timeline.size() <= most_points) return;
  const double gap = 2 * (timeline.back().seconds - timeline.front().seconds) / most_points;
  Timeline kept{timeline.front()};
  for (std::size_t i = 1; i + 1 < timeline.size(); ++i) {
    if (timeline[i].seconds > kept.back().seconds + gap) kept.push_back(timeline[i]);
  }
  kept.push_back(timeline.back());
  timeline = std::move(kept);
}

Timeline load_timeline(const fs::path& out) {
  Timeline timeline;
  if (!fs::exists(out / file_name)) return timeline;
  read_json(out / file_name, most_bytes, "timeline", [&](const Json& json) {
    Fields field(nullptr, &json);
    version_field(field, "format", timeline_format);
    field("points", timeline);
  });
  return timeline;
}

void save_timeline(const fs::path& out, const Timeline& timeline) {
  write_file(out / file_name, dumped({{"format", timeline_format}, {"points", timeline}}), Sync::yes);
}

}  // namespace layoutfuzz
