#include "core/onednn/architecture.hpp"

#include <cstdlib>
#include <map>

#include <oneapi/dnnl/dnnl_debug.h>
#include <strings.h>

#include "core/onednn/names.hpp"

namespace layoutfuzz::core::onednn {

std::string_view architecture() {
#if defined(__x86_64__)
  return "x64";
#elif defined(__aarch64__)
  return "aarch64";
#else
  return "generic";
#endif
}

std::string effective_isa() {
  const std::string name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
  std::string of_x64 = name.substr(std::string_view("cpu_isa_").size());
  if (architecture() == "x64") return of_x64;
  // The header has values for x64 alone, so oneDNN answers with those for AArch64's sets too.
  static const std::map<std::string, std::string> of_aarch64{
      {"sse41", "asimd"}, {"avx", "sve_128"}, {"avx2", "sve_256"}, {"avx512_core", "sve_512"}};
  return architecture() == "aarch64" && of_aarch64.contains(of_x64) ? of_aarch64.at(of_x64) : "generic";
}

bool is_capped() {
  for (const char* name : {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"}) {
    const char* cap = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (cap != nullptr && *cap != '\0') return strcasecmp(cap, "all") != 0 && strcasecmp(cap, "default") != 0;
  }
  return false;
}

std::vector<std::pair<std::string, unsigned>> isa_caps() {
  // A processor has one length of vectors, and no cap makes it another.
  if (architecture() != "x64") return {{effective_isa(), 1}};
  std::vector<std::pair<std::string, unsigned>> caps;
  for (const auto& [name, mask] : isa_names()) {
    if (mask != 0) caps.emplace_back(name, mask);
  }
  return caps;
}

}  // namespace layoutfuzz::core::onednn
