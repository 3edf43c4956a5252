#include "triage/store/marks.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

std::optional<std::string> first_line_of(const fs::path& file) {
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return std::nullopt;
  const std::string text = read_file(file, 1 << 20);
  return text.substr(0, text.find('\n'));
}

bool is_plain_file(const fs::path& file) { return fs::is_regular_file(fs::symlink_status(file)); }

}  // namespace

void mark_unfinished(const fs::path& out, const std::string& cause) {
  write_file(out / "unfinished", cause + "\n", Sync::yes);
  fs::remove(out / "broken-upgrade");
}

void mark_finished(const fs::path& out) {
  fs::remove(out / "unfinished");
  fs::remove(earlier_summary(out));
}

std::optional<std::string> why_unfinished(const fs::path& out) { return first_line_of(out / "unfinished"); }

void mark_failed(const fs::path& out, const std::string& cause) {
  write_file(out / "broken-upgrade", cause + "\n", Sync::yes);
}

std::optional<std::string> why_failed(const fs::path& out) { return first_line_of(out / "broken-upgrade"); }

std::string command_of(const fs::path& out) try {
  if (std::error_code absent; fs::exists(out / "campaign.json", absent)) return "fuzz";
  if (const std::optional<std::string> command = first_line_of(out / ".command")) return *command;
  // Earlier releases wrote no such file, and an archive may leave it out.
  std::error_code absent;
  return fs::is_regular_file(out / "summary.json", absent) && load_summary(out / "summary.json").workload
             ? "audit"
             : "";
} catch (const BadInput&) {
  return "";
}

void start_run(const fs::path& out, const std::string& command) {
  mark_unfinished(out);
  write_file(out / ".command", command + "\n");
  if (is_plain_file(out / "summary.json")) fs::rename(out / "summary.json", earlier_summary(out));
  remove_page(out);
}

void remove_page(const fs::path& out) {
  if (is_plain_file(out / "report.html")) fs::remove(out / "report.html");
}

fs::path earlier_summary(const fs::path& out) { return out / ".earlier-summary.json"; }

FolderLock::FolderLock(const fs::path& folder, const std::optional<std::string>& rival) {
  fs::create_directories(folder);
  descriptor_ = open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw fs::filesystem_error("cannot write", folder, {errno, std::generic_category()});
  if (lockf(descriptor_, rival ? F_TLOCK : F_LOCK, 0) == 0) return;
  const int error = errno;
  close(descriptor_);
  if (rival && (error == EACCES || error == EAGAIN))
    throw BadInput(fmt::format("{}: another {} is running in this folder; give this one its own --out",
                               folder.string(), *rival));
  throw fs::filesystem_error("cannot lock", folder, {error, std::generic_category()});
}

FolderLock::~FolderLock() { close(descriptor_); }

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

}  // namespace layoutfuzz
