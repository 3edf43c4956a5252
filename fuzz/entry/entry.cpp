#include "fuzz/entry/entry.hpp"

#include <cstring>
#include <set>

#include <fmt/core.h>

#include "fuzz/exec/worker.hpp"
#include "reports/files.hpp"

namespace layoutfuzz {
namespace {

std::string& name() {
  static std::string text = "layoutfuzz";
  return text;
}

// A subject's name becomes part of signatures, which are the names of folders.
bool is_fit_name(const std::string& text) {
  return !text.empty() && text[0] != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") ==
             std::string::npos;
}

}  // namespace

const std::string& program_name() { return name(); }

void name_program(const char* path, std::string_view suffix) {
  name() = fs::path(path).filename();
  if (name().ends_with(suffix)) name().resize(name().size() - suffix.size());
}

std::vector<SubjectType> checked_subjects(std::vector<SubjectType> subjects) {
  if (subjects.empty()) throw BadInput("subject_types() gives no subject");
  std::set<std::string> names;
  for (SubjectType& type : subjects) {
    if (!is_fit_name(type.name)) {
      throw BadInput(
          fmt::format("subject_types(): '{}' is no name for a subject; use letters, digits, '_' and, after "
                      "the first, '-'",
                      type.name));
    }
    if (!names.insert(type.name).second)
      throw BadInput(fmt::format("subject_types(): two subjects are named '{}'", type.name));
    if (!type.create) throw BadInput(fmt::format("subject_types(): '{}' has no `create`", type.name));
    if (!type.platform) type.platform = [] { return Platform(); };
  }
  return subjects;
}

int run_main(int argc, char** argv, const std::vector<SubjectType>& subjects, const Main& body) {
  try {
    if (argc > 1 && std::strcmp(argv[1], "worker") == 0)
      return serve(checked_subjects(subjects), {argv + 2, argv + argc});
    return body(checked_subjects(subjects));
  } catch (const BadInput& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", program_name(), error.what());
    return 3;
  }
}

}  // namespace layoutfuzz
