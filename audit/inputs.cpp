#include <algorithm>
#include <cstring>
#include <set>

#include <fmt/format.h>

#include "audit/audit.hpp"
#include "audit/import/benchdnn.hpp"

namespace layoutfuzz::audit {
namespace {

using imports::Entry;
using imports::Inventory;

constexpr const char* how_to_log =
    "A log shows only what goes through oneDNN, and nothing of a framework's own kernels, so your model may "
    "not use oneDNN at all. To make a log, run your program as in `ONEDNN_VERBOSE=1 python serve.py > "
    "model.log` (DNNL_VERBOSE=1 before oneDNN 2.5). A compressed one can be piped in, as in `zcat "
    "model.log.gz | layoutfuzz audit -`";

// What it takes to read a file.
struct Reading {
  const Choices& choices;
  const std::string& driver;
  Inventory inventory;
};

// Of the log that a program was imported from, as its header says.
std::string logged_release_in(const std::string& text) {
  const std::size_t found = text.find(imports::release_comment),
                    start = found + imports::release_comment.size();
  return found == std::string::npos
             ? ""
             : text.substr(start, text.find_first_not_of("0123456789.", start) - start);
}

void add_program(Reading& reading, const fs::path& file) {
  const Case given = reading.choices.load(file);
  const imports::Conditions needs{given.needs.isa, given.needs.threads};
  reading.inventory.entries.push_back({Entry::Syntax::program, print(given.program), file.string(), 0, 1,
                                       needs, "", logged_release_in(given.text)});
}

// benchdnn keeps each driver's files in a folder of its name.
std::string driver_for(const std::string& driver, const fs::path& file) {
  const std::string folder = fs::absolute(file).lexically_normal().parent_path().filename();
  const bool is_in_folder = file != "-" && imports::is_driver(folder);
  return driver.empty() && is_in_folder ? folder : driver;
}

// Gives the number of the file's problems.
Index read_into(Reading& reading, const fs::path& file) {
  if (strcasecmp(file.extension().c_str(), ".lf") == 0 || file.filename() == "finding.json") {
    add_program(reading, file);
    return 1;
  }
  if (file == "-") return reading.inventory.read(stdin, "-", driver_for(reading.driver, file));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!stream) throw BadInput(fmt::format("{}: {}", file.string(), std::strerror(errno)));
  return reading.inventory.read(stream.get(), file.string(), driver_for(reading.driver, file));
}

// A container's log has the name of a finding, so only the contents tell them apart.
Index read_file_into(Reading& reading, const fs::path& file) {
  const Index problems = read_into(reading, file);
  if (problems > 0 || !names_a_finding(file)) return problems;
  add_program(reading, file);
  return 1;
}

// All below a folder but Git's own. A finding's folder counts as its finding.json.
void add_files(const fs::path& folder, std::set<fs::path>& files, std::set<fs::path>& seen) {
  std::error_code error;
  if (!seen.insert(fs::weakly_canonical(folder, error)).second || folder.filename() == ".git") return;
  if (fs::exists(folder / "finding.json", error)) {
    files.insert(folder / "finding.json");
    return;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (std::error_code broken; entry.is_directory(broken)) {
      add_files(entry, files, seen);
    } else {
      files.insert(entry);
    }
  }
  if (error) throw BadInput(fmt::format("{}: {}", folder.string(), error.message()));
}

void add_empty(Inventory& inventory, const fs::path& file) {
  inventory.entries.push_back({Entry::Syntax::refused,
                               imports::printable(file.filename().string()),
                               file.string(),
                               0,
                               1,
                               {},
                               "the file has no line of a log, no problem of benchdnn and no program"});
}

// A file that gives no problem is listed as not checked, unless it is hidden.
Index read_folder_into(Reading& reading, const fs::path& folder) {
  std::set<fs::path> files, seen;
  add_files(folder, files, seen);
  Index problems = 0;
  for (const fs::path& file : files) {
    std::error_code broken;
    Index own = 0;
    try {
      if (fs::is_regular_file(file, broken)) own = read_file_into(reading, file);
    } catch (const DamagedFile&) {
      if (file.filename() == "finding.json") throw;
    }
    problems += own;
    const std::string name = file.lexically_relative(folder);
    if (own == 0 && !name.starts_with('.') && name.find("/.") == std::string::npos)
      add_empty(reading.inventory, file);
  }
  return problems;
}

}  // namespace

Inventory inventory_of(const Choices& choices, const std::vector<std::string>& paths,
                       const std::string& driver) {
  if (!driver.empty() && !imports::is_driver(driver))
    throw BadInput(
        fmt::format("--driver: benchdnn has no driver '{}', but {}", driver, imports::driver_names()));
  Reading reading{choices, driver};
  Index problems = 0;
  for (const std::string& path : paths) {
    std::error_code absent;
    const bool is_folder = path != "-" && fs::is_directory(path, absent);
    const Index own = (is_folder ? read_folder_into : read_file_into)(reading, path);
    problems += own;
    if (own > 0) continue;
    // Some of benchdnn's files only set options.
    const bool is_last = &path == &paths.back();
    if (is_folder || driver_for(driver, path).empty() || (is_last && problems == 0))
      throw BadInput(
          fmt::format("{}: no line tells of a oneDNN primitive or a benchdnn problem. {}", path, how_to_log));
    add_empty(reading.inventory, path);
  }
  return std::move(reading.inventory);
}

}  // namespace layoutfuzz::audit
