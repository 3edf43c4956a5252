#include "harness/executor/instructions.hpp"

#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include "harness/executor/kernels.hpp"
#include "harness/testing/support.hpp"

// Only x64 has caps.
#ifdef __x86_64__
namespace layoutfuzz::executor {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Offsets = std::vector<std::size_t>;

constexpr std::uintptr_t address = 0x10000;

Bytes bytes_of(const std::string& hex) {
  std::istringstream stream(hex);
  Bytes bytes;
  for (unsigned byte = 0; stream >> std::hex >> byte;) bytes.push_back(static_cast<std::uint8_t>(byte));
  return bytes;
}

// The linked release, under any cap of its header.
Inspector under(const std::string& cap, bool is_capped = true) {
  Library library = local()->library();
  library.isa = cap;
  library.is_capped = is_capped;
  return instruction_check(library);
}

Offsets traps(const std::string& cap, const std::string& hex) {
  Offsets offsets;
  for (const Trap& trap : under(cap)(bytes_of(hex), address)) offsets.push_back(trap.offset);
  return offsets;
}

const std::string vpaddd = "c5 fd fe c0 ", ret = "c3 ";

// Lengths are remembered by form, so a wrong one would walk past the trap, or into the middle of it.
TEST(Instructions, OneOpcodeHasALengthForEachWayOfAddressing) {
  const std::string above = "62 f2 7e 48 72 c0 ", room = "90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 ";
  for (const std::string opcode : {"c5 fc 58 ", "c4 e2 7d b8 ", "62 f1 7c 48 58 "}) {
    std::string code;
    for (const char* operand : {"c0 ", "c4 ", "c5 ", "00 ", "04 24 ", "05 62 62 62 62 ", "04 25 62 62 62 62 ",
                                "40 62 ", "45 62 ", "44 25 62 ", "80 62 62 62 62 ", "84 24 62 62 62 62 "})
      code += opcode + operand;
    const std::size_t length = bytes_of(code).size();
    EXPECT_EQ(traps("avx512_core", fmt::format("{0}{0}{1}{1}{2}{3}", code, above, room, ret)),
              (Offsets{2 * length, 2 * length + 6}))
        << opcode;
  }
}

TEST(Instructions, EachLiesAboveTheCapsBeforeItsOwn) {
  const std::vector<std::pair<std::string, std::string>> ladder{
      {"sse41", "66 0f 38 40 c0"},                // pmulld
      {"avx", "c5 fc 58 c0"},                     // vaddps ymm
      {"avx2", "c4 e2 7d b8 c0"},                 // vfmadd231ps
      {"avx512_core", "62 f1 7c 28 58 c0"},       // vaddps ymm, in EVEX
      {"avx512_core_vnni", "62 f2 7d 48 50 c0"},  // vpdpbusd
      {"avx512_core_bf16", "62 f2 7e 48 72 c0"},  // vcvtneps2bf16
      {"avx512_core_amx", "c4 e2 78 49 c0"},      // tilerelease
  };
  for (std::size_t cap = 0; cap < ladder.size(); ++cap) {
    for (std::size_t own = 0; own < ladder.size(); ++own)
      EXPECT_EQ(traps(ladder[cap].first, ladder[own].second + " c3").size(), own > cap ? 1 : 0)
          << cap << ", " << own;
  }
  EXPECT_EQ(traps("avx512_core", "62 f2 7d 48 8d c0 c3"), Offsets{})
      << "oneDNN asks the processor for vpermb";
}

TEST(Instructions, WithoutACapAvx512MayComeWithTheVnniOfAvx2) {
  const Bytes vpdpbusd = bytes_of("c4 62 0d 50 f8 c3");
  EXPECT_EQ(under("avx512_core_bf16")(vpdpbusd, address).size(), 1);
  EXPECT_EQ(under("avx512_core_bf16", false)(vpdpbusd, address).size(), 0);
  EXPECT_EQ(under("avx2", false)(vpdpbusd, address).size(), 1);
}

TEST(Instructions, NoCapOfTheHeaderRefusesSse41) {
  for (const auto& [name, mask] : local()->library().isas)
    EXPECT_EQ(traps(name, "66 0f 38 40 c0 c3"), Offsets{}) << name;
}

TEST(Instructions, DataAndCodeThatNothingLeadsToAreLeftAlone) {
  EXPECT_EQ(traps("avx", ret + vpaddd + ret), Offsets{});
  EXPECT_EQ(traps("avx", "eb 04 " + vpaddd + ret), Offsets{});
  EXPECT_EQ(traps("avx", "b8 " + vpaddd + ret), Offsets{});  // as the constant of a mov
}

TEST(Instructions, BranchesCallsAndTablesAreFollowed) {
  EXPECT_EQ(traps("avx", "74 01 " + ret + vpaddd + ret), Offsets{3});
  EXPECT_EQ(traps("avx", "e8 01 00 00 00 " + ret + vpaddd + ret), Offsets{6});
  // mov rax, table; jmp [rax]; table: the address of what follows it
  EXPECT_EQ(traps("avx", "48 b8 0c 00 01 00 00 00 00 00 ff 20 14 00 01 00 00 00 00 00 " + vpaddd + ret),
            Offsets{20});
}

// What oneDNN 3.13.4 generates for corpus/trust/bf16-add-illegal-instruction.lf under the cap avx512_core.
TEST(Instructions, ASavedKernelOfAvx512ConvertsToBf16WhereItMustNot) {
  std::ifstream file(test::source_path("harness/executor/bf16-add-kernel.hex"));
  const Bytes code = bytes_of({std::istreambuf_iterator<char>(file), {}});
  const std::vector<Trap> found = under("avx512_core")(code, address);
  ASSERT_FALSE(found.empty());
  for (const Trap& trap : found) EXPECT_THAT(trap.message, testing::HasSubstr("vcvtneps2bf16"));
  EXPECT_TRUE(under("avx512_core_bf16")(code, address).empty());
}

// As oneDNN makes a kernel: if (run) popcnt; return.
void run_kernel(int run) {
  const Bytes code = bytes_of("85 ff 74 04 f3 0f b8 c0 c3");
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, code.data(), code.size());
  watch_kernels(under("sse41"), [](const char* message) { std::fputs(message, stderr); });
  mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
  // A call through a pointer would have UBSan look for a type in the kernel's bytes.
  asm volatile("call *%0" : : "r"(page), "D"(run) : "rax", "cc", "memory");
  std::_Exit(0);
}

TEST(InstructionsDeathTest, OnlyOneThatIsReachedStopsTheProcess) {
  EXPECT_EXIT(run_kernel(0), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(run_kernel(1), testing::KilledBySignal(SIGILL),
              "runs popcnt of .* above sse41; its bytes are f3 0f b8 c0");
}

}  // namespace
}  // namespace layoutfuzz::executor
#endif
