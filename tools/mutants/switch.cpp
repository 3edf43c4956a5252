// The switches that mutate.awk puts into the core. LAYOUTFUZZ_MUTANT has the number of the one that is on.
// The file that LAYOUTFUZZ_MUTANTS_MET names gets a 1 at the number of each that would have changed a value.
#include <cstdint>
#include <cstdlib>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <layoutfuzz/harness/adapter.hpp>

#include "harness/subjects/builtin.hpp"

// The core's code reads and writes these itself, since a call for each comparison would take too long.
extern "C" {
std::int32_t chosen_mutant = 0;
std::uint8_t* mutants_met = nullptr;
}

namespace {

constexpr std::size_t most_mutants = 1 << 16;

// NOLINTBEGIN(concurrency-mt-unsafe): before main
[[gnu::constructor(101)]] void read_switches() {
  if (const char* number = std::getenv("LAYOUTFUZZ_MUTANT")) chosen_mutant = std::atoi(number);
  const char* path = std::getenv("LAYOUTFUZZ_MUTANTS_MET");
  const int file = path != nullptr ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
  if (path != nullptr && ftruncate(file, most_mutants) != 0) std::abort();
  mutants_met = static_cast<std::uint8_t*>(mmap(nullptr, most_mutants, PROT_READ | PROT_WRITE,
                                                MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, 0));
  close(file);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() { return {builtin_subjects()[0]}; }
