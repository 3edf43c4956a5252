#include "harness/support/files.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// A hidden name beside `path` that no other writer has.
fs::path temporary_beside(const fs::path& path) {
  static std::atomic<int> serial = 0;
  return path.parent_path() / fmt::format(".{}-{}.tmp", getpid(), serial++);
}

// Removes what is left of a temporary, which is nothing once it has been renamed.
struct Temporary {
  fs::path path;

  ~Temporary() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

// Some file systems have no such call, and then nothing more can be done.
bool reaches_disk(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOSYS; }

// A new name lasts only once its folder is on the disk. If that fails, the old content is still whole.
void sync_folder_of(const fs::path& path) {
  const File folder(std::fopen((path.has_parent_path() ? path.parent_path() : ".").c_str(), "re"));
  if (folder) fsync(fileno(folder.get()));
}

// /dev/stdout and /dev/fd/N lead to such a link.
bool is_own_descriptor(const fs::path& file) {
  std::error_code absent;
  return fs::equivalent(file.parent_path(), "/proc/self/fd", absent);
}

fs::path end_of_links(fs::path file) {
  // `status` throws for a cycle.
  while (fs::status_known(fs::status(file)) && fs::is_symlink(file) && !is_own_descriptor(file))
    file = file.parent_path() / fs::read_symlink(file);
  return file;
}

// Opened by its name, a file that is standard output would be written from its start a second time.
std::FILE* open_in_place(const fs::path& file) {
  if (!is_own_descriptor(file) || !fs::is_symlink(file)) return std::fopen(file.c_str(), "wbe");
  std::fflush(stdout);
  return fdopen(fcntl(std::stoi(file.filename()), F_DUPFD_CLOEXEC, 0), "wb");
}

}  // namespace

std::string read_file(const fs::path& file, std::size_t most_bytes) {
  const File stream(std::fopen(file.c_str(), "rbe"));
  std::string text;
  std::array<char, 1 << 16> chunk;  // NOLINT(*-member-init): filled before it is read
  while (stream && text.size() <= most_bytes && std::feof(stream.get()) == 0 &&
         std::ferror(stream.get()) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), stream.get()));
  }
  if (!stream || std::ferror(stream.get()) != 0)
    throw BadInput(fmt::format("{}: {}", file.string(), std::strerror(errno)));
  if (text.size() > most_bytes)
    throw BadInput(
        fmt::format("{}:1: the file is larger than the limit of {} MiB", file.string(), most_bytes >> 20));
  return text;
}

void write_file(const fs::path& file, std::string_view text, Sync sync) {
  const auto write = [&](std::FILE* opened, Sync wait) {
    const File stream(opened);
    if (!stream || std::fwrite(text.data(), 1, text.size(), stream.get()) != text.size() ||
        std::fflush(stream.get()) != 0 || (wait == Sync::yes && !reaches_disk(fileno(stream.get())))) {
      throw fs::filesystem_error("cannot write", file, {errno, std::generic_category()});
    }
  };
  if (file.has_parent_path()) fs::create_directories(file.parent_path());
  const fs::path target = end_of_links(file);
  if (is_own_descriptor(target) || fs::is_other(target)) return write(open_in_place(target), Sync::no);
  const Temporary temporary{temporary_beside(target)};
  write(std::fopen(temporary.path.c_str(), "wbe"), sync);
  fs::rename(temporary.path, target);
  if (sync == Sync::yes) sync_folder_of(target);
}

Program checked_program(const std::string& source, std::string_view text, const Limits& limits) {
  try {
    Program program = parse(text);
    if (program.steps.empty()) throw InvalidProgram(1, "the program has no steps");
    validate(program, limits);
    return program;
  } catch (const InvalidProgram& error) {
    throw BadInput(fmt::format("{}:{}: {}", source, error.line, error.what()));
  }
}

Program load_program(const fs::path& file, const Limits& limits) {
  return checked_program(file.string(), read_file(file, max_program_bytes), limits);
}

bool write_folder(const fs::path& folder, const std::function<void(const fs::path&)>& fill) {
  const Temporary temporary{temporary_beside(folder)};
  fill(temporary.path);
  std::error_code failed;
  fs::rename(temporary.path, folder, failed);
  if (!failed) sync_folder_of(folder);
  return !failed;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::erase_if(entries, [](const fs::path& entry) { return entry.filename().string().starts_with('.'); });
  std::sort(entries.begin(), entries.end());
  return entries;
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = parent / ".layoutfuzz-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw fs::filesystem_error("cannot write", parent, std::error_code(errno, std::generic_category()));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace layoutfuzz
