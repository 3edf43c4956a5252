#include "fuzz/cli/workload.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "fuzz/cli/library.hpp"

namespace layoutfuzz::cli {
namespace {

using imports::Entry;
using imports::Inventory;

constexpr const char* how_to_log =
    "A log shows only what goes through oneDNN, and nothing of a framework's own kernels. "
    "To make a log, run your program as in `ONEDNN_VERBOSE=1 python serve.py > model.log` (DNNL_VERBOSE=1 "
    "before oneDNN "
    "2.5). A compressed one can be piped in, as in `zcat model.log.gz | layoutfuzz audit -`";

bool names_a_program(const fs::path& file) {
  return names_a_finding(file) || strcasecmp(file.extension().c_str(), ".lf") == 0;
}

// Gives the number of the file's problems.
Index read_into(Inventory& inventory, const Context& context, const fs::path& file) {
  if (names_a_program(file)) {
    const Case given = context.load(file);
    const imports::Conditions needs{given.needs.isa, given.needs.threads};
    inventory.entries.push_back({Entry::Form::program, print(given.program), file.string(), 0, 1, needs});
    return 1;
  }
  if (file == "-") return inventory.read(stdin, "-");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!stream) throw BadInput(fmt::format("{}: {}", file.string(), std::strerror(errno)));
  return inventory.read(stream.get(), file.string());
}

// All below a folder that is not hidden. A finding's folder counts as its finding.json.
void add_files(const fs::path& folder, std::vector<fs::path>& files) {
  if (fs::exists(folder / "finding.json")) return files.push_back(folder / "finding.json");
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_directory(error) && !entry.is_symlink(error)) add_files(entry, files);
    if (entry.is_regular_file(error) && !names_a_finding(entry)) files.push_back(entry);
    error.clear();
  }
  if (error) throw BadInput(fmt::format("{}: {}", folder.string(), error.message()));
}

}  // namespace

Inventory inventory_of(const Context& context) {
  Inventory inventory;
  for (const std::string& path : context.options.paths) {
    std::error_code absent;
    const bool is_folder = path != "-" && fs::is_directory(path, absent);
    std::vector<fs::path> files;
    if (is_folder) add_files(path, files);
    std::sort(files.begin(), files.end());
    Index problems = is_folder ? 0 : read_into(inventory, context, path);
    for (const fs::path& file : files) {
      const Index own = read_into(inventory, context, file);
      if (own == 0) inventory.notes.push_back(file.string() + " has no oneDNN line");
      problems += own;
    }
    if (problems == 0 || inventory.entries.empty())
      throw BadInput(
          fmt::format("{}: no line tells of a oneDNN primitive or a benchdnn problem. {}", path, how_to_log));
  }
  return inventory;
}

void choose_subject(Context& context) {
  const auto is_bare = [](const SubjectType& subject) { return subject.name == bare_subject; };
  if (!context.options.subject && std::ranges::any_of(context.subjects, is_bare))
    context.options.subject = bare_subject;
}

}  // namespace layoutfuzz::cli
