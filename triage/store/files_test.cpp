#include "triage/store/files.hpp"

#include <atomic>
#include <thread>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "harness/testing/support.hpp"
#include "triage/store/json.hpp"
#include "triage/test_support.hpp"

namespace layoutfuzz {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

class Files : public testing::Test {
 protected:
  Finding read_back(const std::string& text) const {
    write_file(file, text);
    return load_finding(file);
  }

  test::Scratch scratch;
  std::string file = scratch / "file.json";
  Finding finding = test::sample_finding();
};

TEST_F(Files, AFindingSurvivesJson) {
  finding.known_as = "a-bug";
  finding.upstream = "its record";
  const std::string text = to_text(finding);
  for (const char* field : {R"("actual": "NaN")", R"("expected": "Infinity")", R"("actual": "-Infinity")",
                            R"("step": 2)", R"("seed": 18446744073709551615)", R"("known": true)"})
    EXPECT_THAT(text, HasSubstr(field));
  const Finding read = read_back(text);
  EXPECT_EQ(to_text(read), text);
  EXPECT_TRUE(std::isnan(read.failure.elements[0].actual));
  EXPECT_EQ(read.failure.elements[1].expected, HUGE_VAL);
  EXPECT_EQ(read.failure.elements[1].actual, -HUGE_VAL);
  EXPECT_EQ(read.failure.elements[2].expected, 0.1);
  EXPECT_EQ(read.failure.step, 1);
  EXPECT_EQ(read.origin.seed, UINT64_MAX);
  EXPECT_EQ(read.failure.undocumented, "u8 with bf16");
  EXPECT_EQ(read.guard, Guard::start);
}

TEST_F(Files, ASummarySurvivesJson) {
  const std::string text = to_text(test::sample_summary());
  write_file(file, text);
  const Summary read = load_summary(file);
  EXPECT_EQ(to_text(read), text);
  EXPECT_EQ(read.tally.operators.at("add").fallback, 20);
  EXPECT_EQ(read.tally.left_out, 13);
  EXPECT_EQ(read.tally.tight, 14);
  EXPECT_EQ(read.findings.at(0).signature, finding.signature);
}

TEST_F(Files, AnOutcomeKeepsWhatWasLeftOut) {
  const Outcome sent{.failure = finding.failure, .left_out = 3};
  const Outcome received = Json(sent);
  EXPECT_EQ(received.failure.value().undocumented, "u8 with bf16");
  Tally tally;
  for (int i = 0; i < 2; ++i) tally.add(Program(), received);
  EXPECT_EQ(tally.left_out, 6);
}

TEST_F(Files, BytesThatAreNotUtf8AreReplaced) {
  finding.origin.file = "a\xff.lf";
  EXPECT_EQ(read_back(to_text(finding)).origin.file, "a\uFFFD.lf");
}

TEST_F(Files, AFieldOfALaterReleaseIsPassedOver) {
  EXPECT_EQ(read_back(replaced(to_text(finding), "{", R"({"later": [1],)")).signature, finding.signature);
}

TEST_F(Files, BrokenJsonNamesTheFileAndTheCause) {
  const std::string text = to_text(finding);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {text.substr(0, text.size() / 2), "parse error"},
      {text + "{}", "parse error"},
      {"[]", "not a finding"},
      {std::string(100'000, '['), "nested too deeply"},
      {text + std::string(16 << 20, ' '), "larger than the limit of 16 MiB"},
      {replaced(text, R"("schema": 1)", R"("schema": 2)"), "its schema is 2, and this release reads 1"},
      {replaced(text, R"("op":)", R"("other":)"), "'op' not found"},
      {replaced(text, R"("count": 4)", R"("count": "4")"), "must be number"},
      {replaced(text, R"("step": 2)", R"("step": 0)"), "its step is below 1"},
      {replaced(text, "bystander", "odd"), "'odd' is no kind of finding"},
  };
  for (const auto& broken : cases)
    EXPECT_THAT([&] { read_back(broken.first); },
                ThrowsMessage<BadInput>(AllOf(HasSubstr(file), HasSubstr(broken.second))));
  EXPECT_THAT([&] { load_summary(scratch / "absent"); }, ThrowsMessage<BadInput>(HasSubstr("No such file")));
}

TEST_F(Files, AReaderSeesTheOldTextOrTheNew) {
  const std::string first(200'000, 'a'), second(100'000, 'b');
  write_file(file, first);
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int i = 0; i < 50; ++i) write_file(file, i % 2 == 0 ? second : first);
    done = true;
  });
  while (!done) {
    const std::string text = read_file(file, 1 << 20);
    ASSERT_TRUE(text == first || text == second) << text.size();
  }
}

TEST_F(Files, AWriteThatFailsLeavesNothing) {
  write_file(scratch / "folder/kept", "kept");
  EXPECT_THROW(write_file(scratch / "folder", "text"), fs::filesystem_error);
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("folder"));
  EXPECT_EQ(read_file(scratch / "folder/kept", 100), "kept");
}

TEST_F(Files, OneSignatureIsOneFolder) {
  save_finding(scratch.path(), finding);
  finding.count = 9;
  save_finding(scratch.path(), finding);
  const fs::path folder = finding_folder(scratch.path(), finding);
  EXPECT_THAT(names_in(scratch / "findings"), ElementsAre(folder.filename()));
  EXPECT_THAT(names_in(folder), ElementsAre("finding.json", "program.lf"));
  EXPECT_EQ(load_finding(folder / "finding.json").count, 9);
  EXPECT_EQ(read_file(folder / "program.lf", 1000), "# needs: --isa avx2 --threads 2\n" + finding.program);
}

TEST_F(Files, InputsAreProgramsAndFindingsButNoTemporaries) {
  save_finding(scratch.path(), finding);
  for (const char* name : {"z.lf", "notes.txt", ".1-1.tmp/program.lf"}) write_file(scratch / name, "");
  EXPECT_THAT(inputs_under(scratch.path()),
              ElementsAre(finding_folder(scratch.path(), finding) / "finding.json", scratch / "z.lf"));
}

}  // namespace
}  // namespace layoutfuzz
