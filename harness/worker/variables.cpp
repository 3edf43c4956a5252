#include "harness/worker/variables.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>
#include <sstream>
#include <system_error>

#include <fmt/core.h>
#include <fnmatch.h>
#include <strings.h>
#include <unistd.h>

#include <layoutfuzz/harness/lines.hpp>

#include "harness/python/subjects.hpp"
#include "harness/support/process.hpp"
#include "harness/support/text.hpp"
#include "harness/worker/fork_servers.hpp"
#include "harness/worker/memory.hpp"

namespace layoutfuzz {
namespace {

enum class Use {
  passed,     // it only makes a library tell more
  stack,      // passed if it is no smaller than usual
  condition,  // a flag sets it, and a finding records it
  ignored,
};

struct Rule {
  const char* names;  // an extended shell pattern
  Use use;
  const char* advice = "";
};

// The first that fits counts. OpenMP's are ruled out wholesale, since each runtime adds its own. oneDNN's are
// named, since build scripts use its prefixes too.
constexpr std::array rules{
    Rule{"@(ONEDNN|DNNL|MKLDNN)_MAX_CPU_ISA", Use::condition, "--isa sets the instruction set"},
    Rule{"OMP_NUM_THREADS", Use::condition, "--threads sets the number of threads"},
    Rule{"@(OMP_DISPLAY_*|OMP_AFFINITY_FORMAT|OMP_TOOL*|GOMP_DEBUG)", Use::passed},
    Rule{"KMP_@(SETTINGS|VERSION|WARNINGS|DUPLICATE_LIB_OK)", Use::passed},
    Rule{"@(OMP|GOMP|KMP)_STACKSIZE", Use::stack, "a kernel may overflow a stack of less than 8M"},
    Rule{"@(OMP|GOMP|KMP|LIBOMP)_*", Use::ignored, "oneDNN counts on getting the threads that it asks for"},
    Rule{"MKL_@(NUM_THREADS|DOMAIN_NUM_THREADS|DYNAMIC)", Use::ignored,
         "--threads sets the number of threads"},
    Rule{"@(ONEDNN|DNNL|MKLDNN)_DEFAULT_FPMATH_MODE", Use::ignored, "the error bounds are for strict math"},
    Rule{"@(ONEDNN|DNNL|MKLDNN)_@(CPU_ISA_HINTS|EXPERIMENTAL_*|PRIMITIVE_CACHE_CAPACITY|SC_*)", Use::ignored,
         "a finding would not repeat without it"},
    Rule{"@(ONEDNN|DNNL|MKLDNN)_JIT_PROFILE", Use::ignored,
         "each of thousands of processes would write a profile"},
};

std::string name_of(const std::string& variable) { return variable.substr(0, variable.find('=')); }
std::string value_of(const std::string& variable) { return variable.substr(variable.find('=') + 1); }

// A number of kilobytes, or of the unit after it.
bool is_roomy_stack(const std::string& size) {
  double number = 0;
  char unit = 'K';
  std::istringstream(size) >> number >> unit;
  const std::size_t power = std::string_view("BbKkMmGg").find(unit);
  return power != std::string_view::npos && number * static_cast<double>(1 << (power / 2 * 10)) >= 8 << 20;
}

// Null if it may reach a subject.
const Rule* rule_against(const std::string& variable) {
  const std::string name = name_of(variable);
  for (const Rule& rule : rules) {
    if (fnmatch(rule.names, name.c_str(), FNM_EXTMATCH) != 0) continue;
    const bool passes =
        rule.use == Use::passed || (rule.use == Use::stack && is_roomy_stack(value_of(variable)));
    return passes ? nullptr : &rule;
  }
  return nullptr;
}

std::vector<std::string> conditions_of(const Setup& setup) {
  // An emulated processor has one instruction set.
  const std::string isa = setup.isa.empty() || !setup.target.cpu.empty() ? "ALL" : upper_case(setup.isa);
  // Threads that spin would starve each other where they outnumber the cores. In oneDNN 3 a cached primitive
  // may hold megabytes, whose fresh pages cost more than building it again.
  return {"ONEDNN_MAX_CPU_ISA=" + isa, fmt::format("OMP_NUM_THREADS={}", setup.threads),
          "OMP_DYNAMIC=false",         "OMP_WAIT_POLICY=passive",
          "ONEDNN_JIT_PROFILE=0",      "ONEDNN_PRIMITIVE_CACHE_CAPACITY=64"};
}

// Programs make and free many small objects and kernels, which glibc's defaults serve slowly. Without memory
// reserved, mimalloc gives each large array fresh pages. Under a limit, what they hoard would be missed.
std::vector<std::string> allocator_tuning() {
  const std::string small = "GLIBC_TUNABLES=glibc.malloc.tcache_count=4000:glibc.malloc.mxfast=0";
  if (has_memory_limit()) return {small + ":glibc.malloc.arena_max=1", "MIMALLOC_RESERVE_OS_MEMORY=0"};
  return {small + ":glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=268435456",
          "MIMALLOC_LARGE_OS_PAGES=1", "MIMALLOC_RESERVE_OS_MEMORY=1G"};
}

// Whether it asks for nothing, or for what is set anyway, under any of oneDNN's prefixes.
bool agrees(const std::string& variable, const std::vector<std::string>& conditions) {
  const auto tail = [](const std::string& text) { return text.c_str() + text.find('_'); };
  return value_of(variable).empty() ||
         std::any_of(conditions.begin(), conditions.end(),
                     [&](const std::string& set) { return strcasecmp(tail(set), tail(variable)) == 0; });
}

void note_once(const std::string& variable, const Rule& rule) {
  static std::mutex mutex;
  static std::set<std::string> noted;
  const std::lock_guard lock(mutex);
  if (noted.insert(variable).second) print_note(fmt::format("{} is ignored: {}", variable, rule.advice));
}

std::vector<std::string> under(const Setup& setup, std::vector<std::string> more) {
  std::vector<std::string> variables = conditions_of(setup);
  std::ranges::move(more, std::back_inserter(variables));
  std::ranges::copy(allocator_tuning(), std::back_inserter(variables));
  std::set<std::string> own;
  for (const std::string& variable : variables) own.insert(name_of(variable));
  for (std::string& variable : own_variables()) {
    if (!own.contains(name_of(variable)) && rule_against(variable) == nullptr)
      variables.push_back(std::move(variable));
  }
  return variables;
}

}  // namespace

std::vector<std::string> variables_for(const Setup& setup, std::vector<std::string> more) {
  more.push_back("LAYOUTFUZZ_FORK_SERVER=" +
                 (setup.executor.empty() ? "" : std::to_string(executors_for(setup, under(setup, {})))));
  // A framework takes seconds to load, so one server serves all conditions. Each fork sets its own.
  more.push_back(python::servers_variable(setup, under({}, {})));
  return under(setup, std::move(more));
}

void note_ignored_variables(const Setup& setup) {
  const std::vector<std::string> conditions = conditions_of(setup);
  for (const std::string& variable : own_variables()) {
    const Rule* rule = rule_against(variable);
    if (rule != nullptr && !agrees(variable, conditions)) note_once(variable, *rule);
  }
}

void restart_without_ignored_variables(char** argv) {
  const std::vector<std::string> conditions = conditions_of({});
  std::vector<std::string> variables = own_variables();
  const auto is_ignored = [&](const std::string& variable) {
    const Rule* rule = rule_against(variable);
    if (rule == nullptr || rule->use == Use::condition || agrees(variable, conditions)) return false;
    note_once(variable, *rule);
    return true;
  };
  if (std::erase_if(variables, is_ignored) == 0) return;
  execve(std::filesystem::read_symlink("/proc/self/exe").c_str(), argv, pointers(variables).data());
  throw std::system_error(errno, std::generic_category(), "cannot start again without those variables");
}

}  // namespace layoutfuzz
