#include "fuzz/exec/setup.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>

#include <fmt/core.h>
#include <unistd.h>

namespace layoutfuzz {

std::vector<std::string> variables_for(const Setup& setup, std::vector<std::string> more) {
  std::string isa = setup.isa.empty() ? "all" : setup.isa;
  std::transform(isa.begin(), isa.end(), isa.begin(),
                 [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  // The first of a name counts. Threads that spin would starve each other where they outnumber the cores.
  std::vector<std::string> variables{"ONEDNN_MAX_CPU_ISA=" + isa,
                                     fmt::format("OMP_NUM_THREADS={}", setup.threads), "OMP_DYNAMIC=false",
                                     "OMP_WAIT_POLICY=passive", "ONEDNN_JIT_PROFILE=0"};
  std::move(more.begin(), more.end(), std::back_inserter(variables));
  // Programs make and free many small objects and kernels, which glibc's defaults serve slowly. In oneDNN 3 a
  // cached primitive may hold megabytes, whose fresh pages cost more than building it again. Without memory
  // reserved, mimalloc gives each large array fresh pages too.
  variables.insert(variables.end(), {"GLIBC_TUNABLES=glibc.malloc.tcache_count=4000:glibc.malloc.mxfast=0:"
                                     "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=268435456",
                                     "MIMALLOC_LARGE_OS_PAGES=1", "MIMALLOC_RESERVE_OS_MEMORY=1G",
                                     "ONEDNN_PRIMITIVE_CACHE_CAPACITY=64"});
  const std::size_t own = variables.size();
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view name(*inherited, std::strcspn(*inherited, "=") + 1);
    if (std::none_of(variables.data(), variables.data() + own,
                     [&](const std::string& set) { return set.starts_with(name); }))
      variables.emplace_back(*inherited);
  }
  return variables;
}

bool cpu_has(std::string_view isa) {
  static const std::set<std::string, std::less<>> flags = [] {
    std::ifstream info("/proc/cpuinfo");
    std::set<std::string, std::less<>> words;
    for (std::string word; info >> word && word != "bogomips";) words.insert(word);
    return words;
  }();
  // The flag that Linux shows for each of `isa_names`.
  static constexpr std::array<std::string_view, isa_names.size()> needed{
      "sse4_1",      "avx",         "avx2",        "avx_vnni", "avx512bw",
      "avx512_vnni", "avx512_bf16", "avx512_fp16", "amx_tile"};
  const auto* const named = std::find(isa_names.begin(), isa_names.end(), isa);
  return named != isa_names.end() && flags.contains(needed[named - isa_names.begin()]);
}

Environment environment_of(const Platform& platform, int threads) {
  static const std::string cpu = [] {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
    }
    return std::string();
  }();
  return {platform.onednn, platform.isa, threads, cpu};
}

}  // namespace layoutfuzz
