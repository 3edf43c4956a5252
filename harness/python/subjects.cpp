#include "harness/python/subjects.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <unordered_map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/python/connection.hpp"
#include "harness/python/describe.hpp"
#include "harness/python/script.hpp"
#include "harness/python/subject.hpp"
#include "harness/support/files.hpp"
#include "harness/support/process.hpp"
#include "harness/support/python.hpp"
#include "harness/worker/fork_servers.hpp"

namespace layoutfuzz::python {
namespace {

constexpr const char* servers_name = "LAYOUTFUZZ_PYTHON_SERVERS";
constexpr const char* remedy =
    "Name one with --python; `scripts/run --torch`, `--jax` and `--tensorflow` install one.";

// The generator and the oracle ask about one step several times, soon after each other.
constexpr std::size_t most_remembered_refusals = 4096;

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

std::string subject_name_of(const fs::path& file) {
  std::string name = file.stem();
  std::ranges::replace(name, '_', '-');
  return name;
}

std::map<std::string, fs::path> builtin_files() {
  std::map<std::string, fs::path> files;
  for (const fs::path& file : entries_of(python_home() / "layoutfuzz/subjects")) {
    if (file.extension() == ".py" && !file.stem().string().starts_with('_'))
      files[subject_name_of(file)] = file;
  }
  return files;
}

bool is_program(const fs::path& file) {
  std::error_code absent;
  return fs::is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0;
}

// Links stay as they are, since a virtual environment's interpreter is one.
std::string interpreter_path(const ExecutionTarget& target) {
  const std::string asked = asked_interpreter(target), word = asked.empty() ? "python3" : asked;
  std::vector<fs::path> places{fs::path(word) / "bin/python"};
  if (word.find('/') != std::string::npos) {
    places.emplace_back(word);
  } else {
    const std::string path = variable_or_empty("PATH");
    for (const std::string_view folder : words_of(path, ":")) places.push_back(fs::path(folder) / word);
  }
  const auto found = std::find_if(places.begin() + (asked.empty() ? 1 : 0), places.end(), is_program);
  if (found == places.end()) throw BadInput(fmt::format("there is no interpreter {}. {}", word, remedy));
  return fs::absolute(*found);
}

// Runs a statement with the package on the path, and without the working folder.
std::vector<std::string> command_for(const std::string& interpreter, const std::string& statement) {
  return {interpreter, "-c",
          "import sys\n"
          "if sys.version_info < (3, 10): sys.exit('layoutfuzz needs Python 3.10 or later')\n"
          "sys.path[:] = [sys.argv.pop(1)] + [folder for folder in sys.path if folder]\n" +
              statement,
          python_home()};
}

int server_for(const std::string& name, const ExecutionTarget& target, const std::vector<std::string>& more,
               std::vector<std::string> variables) {
  std::vector<std::string> command = command_for(target.python, "from layoutfuzz.server import main; main()");
  command.push_back(target.adapter.empty() ? builtin_files().at(name).string() : target.adapter);
  command.insert(command.end(), more.begin(), more.end());
  // The order of a set may decide what a compiler makes of a graph.
  variables.insert(variables.begin(), "PYTHONHASHSEED=0");
  std::erase_if(variables, [&](const std::string& one) {
    return one.starts_with("PYTHONHASHSEED=") && one != "PYTHONHASHSEED=0";
  });
  return fork_server_for(command, std::move(variables), "the subject " + name);
}

int printers_for(const std::string& name, const ExecutionTarget& target) {
  return server_for(name, target, {}, own_variables());
}

// Asks the adapter which steps it can print.
class Refusals {
 public:
  explicit Refusals(int printers) : printers_(printers) {}

  Skip of(const Call& call) {
    const Form form = call.step.op->form;
    if (form == Form::array || form == Form::read) return std::nullopt;
    const std::string step = describe(call);
    const std::lock_guard lock(mutex_);
    if (const auto found = answers_.find(step); found != answers_.end()) return found->second;
    if (!connection_) connection_.emplace(printers_);
    if (answers_.size() == most_remembered_refusals) answers_.clear();
    const std::string reason = connection_->ask({"refusal", step}).at(1);
    return answers_[step] = reason.empty() ? Skip() : reason;
  }

 private:
  int printers_;
  std::mutex mutex_;
  std::optional<Connection> connection_;
  std::unordered_map<std::string, Skip> answers_;
};

// Only in a worker does it have `runners`.
SubjectType type_of(const std::string& name, int printers, int runners) {
  const Json fields = Json::parse(Connection(printers).ask({"describe"}).at(1));
  const std::size_t at_once = fields.at("programs_at_once");
  SubjectType type{.name = name,
                   .summary = fields.at("summary"),
                   .offer = offer_from(fields.at("offer")),
                   .create = [=](const std::string& /*fault*/) { return make_subject(runners, at_once); },
                   .platform = [runners] { return Platform{Connection(runners).ask({"release"}).at(1)}; },
                   .builds_on = fields.at("builds_on"),
                   .has_guard_pages = fields.at("has_guard_pages")};
  type.offer.refuses = [refusals = std::make_shared<Refusals>(printers)](const Call& call) {
    return refusals->of(call);
  };
  for (const char* format : {"python", "issue"}) {
    const auto print = [=, offer = type.offer](const Occasion& occasion) {
      if (const Skip refused = refusal(offer, occasion.program)) throw std::runtime_error(*refused);
      return script_of(printers, format, occasion);
    };
    type.reproducers.push_back({format, print});
  }
  return type;
}

// Its name becomes part of signatures, which are the names of folders.
std::string checked_file(const std::string& word) {
  if (!fs::is_regular_file(word)) throw BadInput(fmt::format("--subject: there is no file {}", word));
  const std::string name = subject_name_of(word);
  const auto is_fit = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-'; };
  if (name.starts_with('-') || !std::ranges::all_of(name, is_fit) || builtin_files().contains(name) ||
      name == "core" || name == "onednn") {
    throw BadInput(
        fmt::format("--subject: a subject has the name of its file, and '{}' is taken or is not of letters, "
                    "digits and '_'",
                    name));
  }
  return fs::absolute(word);
}

}  // namespace

std::map<std::string, std::string> builtin_summaries() {
  std::map<std::string, std::string> summaries;
  for (const auto& [name, file] : builtin_files()) {
    std::string& line = summaries[name];
    std::ifstream text(file);
    std::getline(text, line);
    std::erase(line, '"');
  }
  return summaries;
}

bool names_a_subject(const std::string& word) {
  return word.ends_with(".py") || builtin_files().contains(word);
}

bool names_an_interpreter(const std::string& word) {
  return fs::path(word).filename().string().starts_with("python") && !fs::is_directory(word);
}

std::string asked_interpreter(const ExecutionTarget& target) {
  return target.python.empty() ? variable_or_empty("LAYOUTFUZZ_PYTHON") : target.python;
}

std::string default_subject(const ExecutionTarget& target) {
  static std::mutex mutex;
  static std::map<std::string, std::string> names;
  const std::string interpreter = interpreter_path(target);
  const std::lock_guard lock(mutex);
  std::string& name = names[interpreter];
  if (!name.empty()) return name;
  const Finished finished = run_process(
      command_for(interpreter, "from layoutfuzz.subjects import default; print(default(), end='')"));
  if (finished.status != 0)
    throw BadInput(fmt::format("--python: {} is no working interpreter: {}", interpreter, finished.err));
  if (!builtin_files().contains(finished.out))
    throw BadInput(fmt::format("{} has none of PyTorch, JAX and TensorFlow. {}", interpreter, remedy));
  return name = finished.out;
}

void choose(Setup& setup, const std::string& word) {
  static std::mutex mutex;
  static auto& made = *new std::map<std::array<std::string, 3>, SubjectType>;
  ExecutionTarget& target = setup.target;
  const bool is_file = word.ends_with(".py");
  target.adapter = is_file ? checked_file(word) : "";
  target.python = interpreter_path(target);
  const std::string name = is_file ? subject_name_of(word) : word;
  const std::array key{name, target.adapter, target.python};
  const std::lock_guard lock(mutex);
  try {
    if (!made.contains(key)) made.emplace(key, type_of(name, printers_for(name, target), -1));
  } catch (const HarnessFailure& failure) {
    throw BadInput(failure.what());
  } catch (const std::logic_error& mistake) {
    throw BadInput(fmt::format("{}: {}", word, mistake.what()));
  } catch (const Json::exception& mistake) {
    throw BadInput(fmt::format("{}: a field of the adapter has the wrong type: {}", word, mistake.what()));
  }
  setup.subject = &made.at(key);
}

std::string servers_variable(const Setup& setup, const std::vector<std::string>& variables) {
  if (setup.target.python.empty()) return fmt::format("{}=", servers_name);
  const std::string& name = setup.subject->name;
  return fmt::format("{}={} {}", servers_name, printers_for(name, setup.target),
                     server_for(name, setup.target, {python_guards()}, variables));
}

std::optional<SubjectType> served_subject(const std::string& name) {
  std::istringstream sockets(variable_or_empty(servers_name));
  int printers = -1, runners = -1;
  return sockets >> printers >> runners ? std::optional(type_of(name, printers, runners)) : std::nullopt;
}

}  // namespace layoutfuzz::python
