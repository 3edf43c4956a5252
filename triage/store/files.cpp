#include "triage/store/files.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "triage/store/json_file.hpp"
#include "triage/store/marks.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_finding_bytes = 16 << 20;
constexpr std::size_t most_summary_bytes = 256 << 20;

bool holds(const fs::path& file, const std::string& text) {
  std::error_code absent;
  return fs::file_size(file, absent) == text.size() && read_file(file, text.size()) == text;
}

template <class T>
T load(const fs::path& file, std::size_t most_bytes, const char* what) {
  T loaded;
  read_json(file, most_bytes, what, [&](const Json& json) { from_json(json, loaded); });
  return loaded;
}

}  // namespace

Finding load_finding(const fs::path& file) { return load<Finding>(file, most_finding_bytes, "finding"); }

Summary load_summary(const fs::path& file) { return load<Summary>(file, most_summary_bytes, "summary"); }

bool names_a_finding(const fs::path& file) { return strcasecmp(file.extension().c_str(), ".json") == 0; }

fs::path finding_folder(const fs::path& out, const Finding& finding) {
  return out / "findings" / folder_name(finding.signature);
}

void save_finding(const fs::path& out, const Finding& finding) {
  const std::string needs =
      fmt::format("# needs: {}--threads {}\n", finding.cap().empty() ? "" : "--isa " + finding.cap() + " ",
                  finding.environment.threads);
  const auto write_into = [&](const fs::path& folder) {
    if (!holds(folder / "program.lf", needs + finding.program))
      write_file(folder / "program.lf", needs + finding.program, Sync::yes);
    if (finding.blame && !finding.blame->program.empty())
      write_file(folder / "onednn.lf", needs + finding.blame->program);
    write_file(folder / "finding.json", to_text(finding), Sync::yes);
  };
  const fs::path folder = finding_folder(out, finding);
  if (!fs::exists(folder) && write_folder(folder, write_into)) return;
  write_into(folder);
  reinstate(folder);
}

std::vector<fs::path> inputs_under(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  if (fs::exists(path / "finding.json", error)) return {path / "finding.json"};
  std::vector<fs::path> found;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& file = entry->path();
    if (file.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (fs::exists(file / "finding.json")) {
      found.push_back(file / "finding.json");
      entry.disable_recursion_pending();
    } else if (strcasecmp(file.extension().c_str(), ".lf") == 0) {
      found.push_back(file);
    }
  }
  if (error) throw BadInput(fmt::format("{}: {}", path.string(), error.message()));
  if (found.empty()) std::ranges::copy_if(entries_of(path), std::back_inserter(found), names_a_finding);
  if (found.empty()) throw BadInput(path.string() + ": the folder has no .lf program and no finding");
  std::sort(found.begin(), found.end());
  return found;
}

fs::path only_input_under(const fs::path& path) {
  const std::vector<fs::path> files = inputs_under(path);
  if (files.size() > 1)
    throw BadInput(fmt::format("{}: the folder has {} programs; name one", path.string(), files.size()));
  return files[0];
}

}  // namespace layoutfuzz
