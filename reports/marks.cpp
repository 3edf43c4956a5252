#include "reports/marks.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace layoutfuzz {

void mark_unfinished(const fs::path& out, const std::string& cause) {
  write_file(out / "unfinished", cause + "\n", Sync::yes);
}

void mark_finished(const fs::path& out) { fs::remove(out / "unfinished"); }

std::optional<std::string> why_unfinished(const fs::path& out) {
  if (!fs::is_regular_file(out / "unfinished")) return std::nullopt;
  const std::string text = read_file(out / "unfinished", 1 << 20);
  return text.substr(0, text.find('\n'));
}

void supersede(const fs::path& folder) {
  write_file(folder / "superseded", "A later `check` into this folder did not meet this finding.\n");
}

void reinstate(const fs::path& folder) { fs::remove(folder / "superseded"); }

bool is_superseded(const fs::path& folder) { return fs::exists(folder / "superseded"); }

fs::path set_aside(const fs::path& out, const fs::path& file, bool has_copy) {
  std::string name = (has_copy ? "restored-" : "") + file.lexically_relative(out).string();
  std::replace(name.begin(), name.end(), '/', '-');
  fs::create_directories(out / "damaged");
  for (int number = 1;; ++number) {
    fs::path place = out / "damaged" / fmt::format("{}.{}", name, number);
    if (fs::exists(place)) continue;
    fs::rename(file, place);
    return place;
  }
}

Index damaged_failures(const fs::path& out) {
  return std::ranges::count_if(entries_of(out / "damaged"), [](const fs::path& file) {
    const std::string name = file.filename();
    return name.starts_with("findings-") || name.starts_with("pending-");
  });
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::erase_if(entries, [](const fs::path& entry) { return entry.filename().string().starts_with('.'); });
  std::sort(entries.begin(), entries.end());
  return entries;
}

}  // namespace layoutfuzz
