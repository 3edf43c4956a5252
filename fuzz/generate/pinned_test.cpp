// A seed's programs change only on purpose. After such a change, renew corpus/pinned and read its diff:
//
//     LAYOUTFUZZ_RENEW_PINS=1 ctest --test-dir build/3.13.4 -R Pinned
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/generate/generate.hpp"
#include "harness/subjects/builtin.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {
namespace {

constexpr std::uint64_t seed = 1, programs_as_text = 5, programs = 500, programs_a_line = 10;

std::string pins_of(const Offer& offer) {
  std::string pins;
  for (std::uint64_t index = 0; index < programs_as_text; ++index)
    pins += fmt::format("# seed {}, program {}\n{}\n", seed, index, print(generate(offer, seed, index)));
  pins += "# the hash of each program's text, after the index of the line's first";
  for (std::uint64_t index = 0; index < programs; ++index) {
    if (index % programs_a_line == 0) pins += fmt::format("\n{:3}", index);
    pins += fmt::format(" {:08x}", hash_of(print(generate(offer, seed, index))));
  }
  return pins + "\n";
}

TEST(Pinned, ASeedGivesTheProgramsThatItGaveBefore) {
  for (const SubjectType& subject : builtin_subjects()) {
    const fs::path file = test::source_path("corpus/pinned/" + subject.name + ".txt");
    const std::string pins = pins_of(subject.offer);
    if (std::getenv("LAYOUTFUZZ_RENEW_PINS") != nullptr)
      write_file(file, pins);  // NOLINT(concurrency-mt-unsafe)
    EXPECT_EQ(read_file(file, max_program_bytes), pins)
        << "If the programs are meant to change, run this test once with LAYOUTFUZZ_RENEW_PINS=1.";
  }
}

}  // namespace
}  // namespace layoutfuzz
