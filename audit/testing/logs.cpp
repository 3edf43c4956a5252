// The libFuzzer target over the bytes of a log or a batch file: each problem in them is refused with a
// reason, or becomes a valid program. So do its neighbours.
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "audit/import/inventory.hpp"
#include "audit/import/statement.hpp"
#include "audit/neighbours.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz::imports {
namespace {

void require(bool holds, const char* law, const std::string& text) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n%s\n", law, text.c_str());
  std::abort();
}

void test(const Entry& entry, const ImportTarget& target) try {
  require(entry.text == printable(entry.text), "the text of an entry is printable", entry.text);
  const Description description = description_of(entry);
  const Program program = import_problem(description, target).program;
  validate(parse(print(program)), target.limits);
  Random random(hash_of(entry.text));
  const audit::Neighbour neighbour =
      audit::neighbour_of({&description}, program, {}, random.below(40), random);
  if (neighbour.description) import_problem(*neighbour.description, target);
} catch (const Unrunnable& refusal) {
  require(!refusal.reason.empty(), "a refusal has a reason", entry.text);
}

void test(std::string bytes) try {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(fmemopen(bytes.data(), bytes.size(), "rb"),
                                                               std::fclose);
  Inventory inventory;
  inventory.read(stream.get(), "log");
  // A few lists of options multiply to thousands of problems.
  if (inventory.entries.size() > 100) inventory.entries.resize(100);
  for (const Entry& entry : inventory.entries)
    test(entry, {bytes.size() % 2 == 0 ? "3.13.4" : "2.6.3", bytes.size() % 3 == 0 ? 16 : 8});
} catch (const BadInput& error) {
  require(std::string_view(error.what()).find("0.x") != std::string_view::npos,
          "only a log of 0.x is refused whole", error.what());
}

}  // namespace
}  // namespace layoutfuzz::imports

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) layoutfuzz::imports::test({reinterpret_cast<const char*>(data), size});
  return 0;
}
