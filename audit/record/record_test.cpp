// From a journal to a program. cli/recording_test.cpp runs those on PyTorch.
#include <gmock/gmock.h>

#include "audit/record/edits.hpp"
#include "audit/record/journals.hpp"
#include "audit/record/programs.hpp"
#include "harness/testing/support.hpp"

namespace layoutfuzz::record {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* header = R"({"python": "python3", "release": "torch-2.14.1"})";

std::string call_of(const std::string& op, const std::string& self, const std::string& other) {
  return R"({"op": "aten.)" + op +
         R"(", "file": "/a.py", "line": 3, "arguments": [{"name": "self", "value": )" + self +
         (op.find("_.") != std::string::npos ? R"(, "written": true)" : "") +
         R"(}, {"name": "other", "value": )" + other + "}]}";
}

std::string tensor_of(const std::string& shape, const std::string& strides, int offset = 0, int storage = 0) {
  return R"({"dtype": "float32", "shape": [)" + shape + R"(], "strides": [)" + strides + R"(], "offset": )" +
         std::to_string(offset) + R"(, "storage": )" + std::to_string(storage) + "}";
}

// Of processes that each made that call twice.
imports::Inventory recorded(const std::string& line, int processes = 1) {
  const test::Scratch scratch;
  const std::array<Index, 2> counts{0, 2};
  for (int process = 0; process < processes; ++process) {
    write_file(scratch / (std::to_string(process) + ".jsonl"),
               header + ("\n" + line) + "\n{\"op\": \"cut sh");
    write_file(scratch / (std::to_string(process) + ".counts"),
               std::string(reinterpret_cast<const char*>(counts.data()), sizeof counts));
  }
  imports::Inventory inventory;
  read_journals(scratch.path(), {}, inventory);
  return inventory;
}

AtenCall only_call(const std::string& line) { return recorded(line).entries.at(0).recorded->call.value(); }

TEST(Journal, JoinsTheCallsOfAllProcesses) {
  const imports::Inventory inventory = recorded(call_of("add.Tensor", tensor_of("3", "1"), "2"), 3);
  ASSERT_EQ(inventory.entries.size(), 1);
  EXPECT_EQ(inventory.entries[0].runs, 6);
  EXPECT_EQ(inventory.entries[0].line, 3);
  EXPECT_THAT(inventory.doubts, ElementsAre());
}

TEST(Journal, ThatIsDamagedIsADoubt) {
  for (const std::string& line :
       {std::string("{"), std::string(R"({"op": 1})"), call_of("add.Tensor", tensor_of("3", ""), "2"),
        call_of("add.Tensor", tensor_of("-3", "1"), "2")})
    EXPECT_THAT(recorded(line).doubts, ElementsAre(HasSubstr("damaged"))) << line;
}

TEST(RecordedCall, KeepsItsStridesOffsetsAndOverlap) {
  const Stated stated =
      state(only_call(call_of("mul_.Tensor", tensor_of("2,3", "1,4"), tensor_of("3", "2", 5))), {});
  EXPECT_EQ(print(stated.program),
            "self_storage = array shape=10\n"
            "self = as_strided self_storage shape=2x3 strides=1x4\n"
            "other = slice self_storage begin=5 end=10 step=2\n"
            "graph aten_mul self other\n"
            "  mul self other out=self req=inplace\n"
            "  return\n"
            "call aten_mul self other aten=mul_.Tensor(self:$0,other:$1)[]\n");
  EXPECT_EQ(print(parse(print(stated.program))), print(stated.program));
}

TEST(RecordedCall, ThatTheLanguageLacksSaysWhyAndWhatItWeighs) {
  const Stated sort = state(only_call(call_of("sort.default", tensor_of("5,6", "6,1"), "null")), {});
  EXPECT_THAT(sort.refusal, HasSubstr("lacks it"));
  EXPECT_EQ(sort.multiply_adds, 30);
  EXPECT_EQ(state(only_call(call_of("_int_mm.default", tensor_of("5,6", "6,1"), "null")), {}).multiply_adds,
            0);
  EXPECT_THAT(state(only_call(call_of("add.Tensor", tensor_of("1000000000", "1"), "1")), {}).refusal,
              HasSubstr("cannot state it"));
}

TEST(RecordedCall, HasRemediesOnlyForWhatItReads) {
  const std::vector<Edit> edits =
      other_tensors(only_call(call_of("mul_.Tensor", tensor_of("3", "2"), tensor_of("3", "2", 0, 1))));
  ASSERT_EQ(edits.size(), 1);
  EXPECT_EQ(edits[0].change, "call .contiguous() on the second operand");
  EXPECT_TRUE(edits[0].call["other"].tensor.is_contiguous());
}

}  // namespace
}  // namespace layoutfuzz::record
