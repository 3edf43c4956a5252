// The libFuzzer target over bytes: they are refused with a line and a cause, or they have a canonical form
// that means the same.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {
namespace {

constexpr Limits small{16e6, 1e6};

void require(bool holds, const char* law, const std::string& text) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n%s\n", law, text.c_str());
  std::abort();
}

// Nothing if the attempt is refused.
template <class Attempt>
auto unless_refused(Attempt attempt) -> std::optional<decltype(attempt())> {
  try {
    return attempt();
  } catch (const InvalidProgram& error) {
    require(error.line > 0 && *error.what() != '\0', "a refusal has a line and a cause", error.what());
    return std::nullopt;
  }
}

void test(std::string_view bytes) {
  const std::optional<Program> program = unless_refused([&] { return parse(bytes); });
  if (!program) return;
  const std::optional<double> work = unless_refused([&] { return validate(*program, small); });
  if (!work) return;
  const std::string text = print(*program);
  const std::optional<Program> again = unless_refused([&] { return parse(text); });
  require(again && print(*again) == text, "the canonical form parses, and prints as itself", text);
  require(again && unless_refused([&] { return validate(*again, small); }) == work,
          "the canonical form is valid, and as much work", text);
}

}  // namespace
}  // namespace layoutfuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  layoutfuzz::test({reinterpret_cast<const char*>(data), size});
  return 0;
}
