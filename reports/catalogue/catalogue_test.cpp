#include "reports/catalogue/catalogue.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "harness/testing/support.hpp"
#include "harness/worker/library.hpp"

namespace layoutfuzz::catalogue {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<KnownBug> listed_for_onednn() {
  std::vector<KnownBug> bugs = load_known("builtin");
  std::erase_if(bugs, [](const KnownBug& bug) { return !is_bare(bug.subject); });
  return bugs;
}

class SmallList : public testing::Test {
 protected:
  SmallList() {
    const std::string product = "a = array shape=2x2\nb = matmul a a\n",
                      sum = "a = array shape=2\nb = add a a\n";
    add("a-corner", "# fails on: 3.9 3.10\n# match: family=matmul\n" + product,
        {.severity = {Reach::corner}, .processors = {"avx2"}, .types = {{"f32", Reach::corner}}});
    add("b-crash", "# fails on: 3.10\n# match: family=matmul\n" + product,
        {.severity = {Reach::plain, false, Harm::crash},
         .processors = {"avx2", "avx512_core", "avx512_core_vnni", "avx512_core_bf16"},
         .types = {{"f32", Reach::plain}, {"bf16", Reach::views}}});
    add("c-dated", "# fails on: 3.10\n# cause: b-crash\n# match: family=binary\n" + sum,
        {.severity = {Reach::plain, true}, .processors = {"sse41"}, .types = {{"u8", Reach::plain}}});
    add("d-fixed", "# fails on: 3.9\n# match: post=select kind=value\n" + sum,
        {.severity = {Reach::plain}, .processors = {"avx2"}, .types = {{"bf16", Reach::plain}}});
    add("e-live", "# fails on: 3.9 3.10\n# architectures: x64 aarch64\n# cpu: a64fx\n# match: op=add\n" + sum,
        {.severity = {Reach::plain}, .processors = {"avx2"}, .types = {{"s8", Reach::plain}}});
  }

  void add(const std::string& name, const std::string& text, Measured measured) {
    KnownBug& bug = bugs_.emplace_back(parse_known(name, "# A <b>|[bug] of " + name + ".\n" + text));
    bug.measured = &measured_.emplace_back(std::move(measured));
    bug.severity = bug.measured->severity;
  }

  std::string initials(const Filter& filter) const {
    std::string letters;
    for (const KnownBug& bug : ranked(bugs_, filter)) letters += bug.name[0];
    return letters;
  }

  std::deque<Measured> measured_;
  std::vector<KnownBug> bugs_;
};

TEST_F(SmallList, IsRankedByReachThenProcessorsThenHarmThenRelease) { EXPECT_EQ(initials({}), "edbca"); }

TEST_F(SmallList, IsFiltered) {
  EXPECT_EQ(initials({.op = "matmul"}), "dba") << "a bug of any post-op counts";
  EXPECT_EQ(initials({.op = "mul"}), "dc");
  EXPECT_EQ(initials({.type = "int8"}), "ec");
  EXPECT_EQ(initials({.type = "bf16"}), "db");
  EXPECT_EQ(initials({.type = "bf16", .reach = "plain"}), "d") << "the reach is that with the type";
  EXPECT_EQ(initials({.release = "3.9"}), "eda");
  EXPECT_EQ(initials({.processor = "sse41"}), "c");
  EXPECT_EQ(initials({.processor = "avx512_core_amx"}), "b");
  EXPECT_EQ(initials({.processor = "a64fx"}), "e");
  EXPECT_EQ(initials({.processor = "graviton2"}), "");
  EXPECT_EQ(initials({.reach = "views"}), "edbc");
}

TEST_F(SmallList, RefusesAFilterThatMeansNothing) {
  for (const Filter& filter :
       {Filter{.op = "slice"}, Filter{.type = "f7"}, Filter{.release = "3.11"}, Filter{.processor = "z80"}})
    EXPECT_THROW(ranked(bugs_, filter), BadInput);
}

TEST_F(SmallList, HasACauseForProgramsThatShareOneAndKeepsTitlesAsText) {
  const std::vector<Cause> causes = causes_of(ranked(bugs_));
  ASSERT_EQ(causes.size(), 4);
  EXPECT_EQ(range_of(causes[2].processors()), "sse41, avx2 to avx512_core_bf16");
  EXPECT_THAT(causes[0].releases(), ElementsAre("3.9", "3.10"));
  const std::string page = as_markdown(causes);
  EXPECT_THAT(page, HasSubstr("| any | 4 | 3 | 0 | 0 | 1 | 0 | 5 |\n| 3.9 | 3 | 2 | 0 | 0 | 1 | 0 | 3 |\n"));
  EXPECT_THAT(page, HasSubstr(R"(| A \<b\>\|\[bug\] of b-crash. | crash | 3.10 |)"));
  EXPECT_THAT(story_of(causes[2], causes[2].programs[1]), HasSubstr("also in      b-crash\n"));
}

TEST(Catalogue, KeepsUndocumentedUsesApart) {
  const auto reach_of = [](const std::string& name, const Filter& filter) {
    const std::vector<KnownBug> bugs = ranked(listed_for_onednn(), filter);
    const auto found = std::ranges::find(bugs, name, &KnownBug::name);
    return found == bugs.end() ? "left out" : name_of(found->severity.reach);
  };
  for (const char* name : {"reorder-scales-mask-gap", "pool-4-bit-overrun"}) {
    EXPECT_EQ(reach_of(name, {}), "undocumented");
    EXPECT_EQ(reach_of(name, {.reach = "corner"}), "left out");
  }
  EXPECT_EQ(reach_of("reorder-scales-mask-gap", {.type = "f32"}), "undocumented");
}

TEST(Catalogue, ThePageIsWhatTheListGives) {
  EXPECT_TRUE(read_file(test::source_path("docs/catalogue.md"), 1 << 20) ==
              as_markdown(causes_of(ranked(listed_for_onednn()))))
      << "run scripts/update-catalogue --docs-only";
}

TEST(Catalogue, TheReadmeHasTheWorstBugsOfTheNewestReleaseAndItsCounts) {
  const std::string readme = read_file(test::source_path("README.md"), 1 << 20);
  const std::vector<Cause> all = causes_of(ranked(listed_for_onednn(), {.release = "3.13.4"}));
  const auto plain =
      std::ranges::count(all, Reach::plain, [](const Cause& cause) { return cause.severity().reach; });
  EXPECT_THAT(readme, HasSubstr(std::to_string(all.size()) + " causes in 3.13.4"));
  EXPECT_THAT(readme, HasSubstr(std::to_string(plain) + " of them at realistic sizes"));
  for (const Cause& cause : std::span(all).first(2))
    EXPECT_THAT(readme, HasSubstr(cause.sentence + " | `" + cause.name + "`"));
  const auto is_named = [&](const KnownBug& bug) {
    return readme.find(bug.title + " | `" + bug.name + "`") != std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(load_known("builtin"), is_named), 5);
}

TEST(Catalogue, ItsDataAreAboutTheListAsItIs) {
  const std::vector<Cause> causes = causes_of(ranked(listed_for_onednn()));
  const Json notes = Json::parse(catalogue_text("causes")),
             measured = Json::parse(catalogue_text("measured"));
  const auto expect_cause = [&](const std::string& name) {
    EXPECT_EQ(std::ranges::count(causes, name, &Cause::name), 1) << name;
  };
  for (const char* part : {"sentences", "traces"}) {
    for (const auto& [name, note] : notes.at(part).items()) expect_cause(name);
  }
  for (const Json& name : notes.at("searched")) expect_cause(name);
  std::size_t found = 0;
  for (const Cause& cause : causes) {
    EXPECT_TRUE(notes.at("sentences").contains(cause.name) ||
                std::ranges::count(cause.programs, cause.name, &KnownBug::name) > 0)
        << cause.name << " needs a sentence";
    for (const KnownBug& bug : cause.programs) {
      if (bug.measured == nullptr) continue;
      ++found;
      EXPECT_EQ(bug.measured->release, bug.releases.back()) << bug.name;
      ASSERT_EQ(bug.measured->program.empty(), bug.measured->severity.reach == Reach::corner) << bug.name;
      EXPECT_NO_THROW(validate(parse(bug.measured->program))) << bug.name;
    }
  }
  EXPECT_EQ(found, measured.size());
}

}  // namespace
}  // namespace layoutfuzz::catalogue
