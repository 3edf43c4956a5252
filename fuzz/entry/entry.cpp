#include "fuzz/entry/entry.hpp"

#include <csignal>
#include <cstring>
#include <set>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "fuzz/search/series.hpp"
#include "harness/worker/worker.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {
namespace {

// A subject's name becomes part of signatures, which are the names of folders.
bool is_fit_name(const std::string& text) {
  return !text.empty() && text[0] != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") ==
             std::string::npos;
}

// A write that cannot be done then gives an error, and neither ends the process nor goes astray.
void let_writes_fail() {
  // A handler, unlike SIG_IGN, is not passed on to other programs.
  std::signal(SIGPIPE, [](int /*number*/) {});
  std::signal(SIGXFSZ, SIG_IGN);
  // The next file to be opened would take the number of a closed stream.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void flush_output() {
  const std::string message = "cannot write to standard output";
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), message);
  if (std::ferror(stdout) != 0) throw std::runtime_error(message);
}

}  // namespace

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
      return serve(checked_subjects(subjects), {argv + 2, argv + argc}, run_series);
    let_writes_fail();
    const int status = body(checked_subjects(subjects));
    flush_output();
    return status;
  } catch (const BadInput& error) {
    // fmt would throw if standard error is full too.
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program_name().c_str(), error.what());
    return 3;
  }
}

}  // namespace layoutfuzz
