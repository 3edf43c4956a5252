// Files that are damaged or too large get a quick and short refusal, within a cap on memory and time.
#include "harness/support/process.hpp"
#include "harness/testing/setups.hpp"

namespace layoutfuzz::test {
namespace {

using Words = std::vector<std::string>;

std::string repeated(const std::string& piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

std::string many_keys() {
  std::string text = "{";
  for (int i = 0; i < 80'000; ++i) text += "\"k" + std::to_string(i) + "\":1,";
  return text + "\"\":1}";
}

class BadFile : public testing::Test {
 protected:
  void expect_refusal(const Words& arguments, const std::string& file, const std::string& cause) const {
    const std::string limits = LAYOUTFUZZ_LIMITS;
    Words words{"sh",  "-c", limits + "; exec \"$@\"", "sh",
                "env", "-C", scratch_.path(),          layoutfuzz_program()};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const Finished finished = run_process(words);
    EXPECT_EQ(finished.status, 2) << file << ": " << cause;
    EXPECT_EQ(finished.err.find("json.exception"), std::string::npos);
    EXPECT_LT(finished.err.size(), 1000);
    for (const std::string& part : {file, cause})
      EXPECT_NE(finished.err.find(part), std::string::npos)
          << finished.err.substr(0, 1000) << "lacks " << part;
  }

  Scratch scratch_;
};

TEST_F(BadFile, AProgramIsRefusedWithItsCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"x = array shape=2x3\ny = add x", "takes 2 arrays"},
      {"x = array shape=", "has no value"},
      {std::string("x = array\0shape=1", 17), "NUL byte"},
      {repeated("# comment\n", 110'000), "limit of 1 MiB"},
      {"x = array shape=1\n" + repeated("read x\n", 10'000), "limit of 10000 steps"},
      {"x = array shape=" + repeated("1x", 400'000) + "1", "limit of 12"},
      {"x = array shape=1 layout=" + repeated("a", 900'000), "no oneDNN tag"},
      {"x = array shape=1\ny = relu x post=" + repeated("relu,", 100'000) + "relu", "limit of 32"},
      {"x = array shape=4000000000x4000000000x4000000000", "limit of 2^32"},
      {"x = array shape=134217728\ny = cumsum x", "--max-memory"},
      {"x = array shape=6000x6000\ny = matmul x x\nread y", "--max-work"}};
  for (const auto& [text, cause] : cases) {
    write_file(scratch_ / "bad.lf", text);
    expect_refusal({"replay", "bad.lf"}, "bad.lf", cause);
  }
  expect_refusal({"replay", "/dev/zero"}, "/dev/zero", "limit of 1 MiB");
}

TEST_F(BadFile, EachJsonFileOfACampaignIsRefusedWithItsCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "the file is empty"},
      {R"({"schema": 1, "form)", "missing closing quote"},
      {"\"" + repeated("x", 900'000), "missing closing quote"},
      {repeated("1", 900'000), "number overflow"},
      {repeated("[", 900'000), "nested too deeply"},
      {many_keys(), "not found"}};
  const std::pair<std::string, Words> readers[] = {{"findings/one/finding.json", {"replay", "run"}},
                                                   {"summary.json", {"report", "run"}},
                                                   {"timeline.json", {"report", "run"}}};
  for (const auto& [file, command] : readers) {
    for (const auto& [text, cause] : cases) {
      fs::remove_all(scratch_ / "run");
      fs::create_directories(scratch_ / "run/findings");
      write_file(scratch_ / ("run/" + file), text);
      expect_refusal(command, file, cause);
    }
  }
}

TEST_F(BadFile, ATimeThatWouldStopTheClockIsRefused) {
  write_file(scratch_ / "run/timeline.json",
             R"({"format": 1, "points": [{"seconds": 1e300, "programs": 1, "kernels": 1, "findings": 0}]})");
  fs::create_directories(scratch_ / "run/findings");
  expect_refusal({"report", "run"}, "timeline.json", "no run lasts");
}

}  // namespace
}  // namespace layoutfuzz::test
