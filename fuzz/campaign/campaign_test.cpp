// The parts of a campaign. cli/fuzz_test.cpp runs whole ones.
#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "fuzz/campaign/duration.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/guided.hpp"
#include "fuzz/campaign/rotation.hpp"
#include "harness/testing/setups.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz {
namespace {

const CampaignTarget target{"core", "", "1.2.3"};
const std::string program = "x = array shape=2\n";

TEST(Duration, ReadsUnitsInOrder) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"90", 90},
                                                                   {"30s", 30},
                                                                   {"10m", 600},
                                                                   {"8h", 28800},
                                                                   {"1h30m", 5400},
                                                                   {"1.5m", 90},
                                                                   {"2m05s", 125}})
    EXPECT_EQ(parse_duration(text), seconds) << text;
  for (const char* text :
       {"", "0", "-1", "h", "1d", "1m1h", "1s1s", "1h30", "nan", "inf", "1e3", "1 h", "9999999h"})
    EXPECT_THROW(parse_duration(text), BadInput) << text;
  for (const double seconds : {1, 60, 3599, 28800})
    EXPECT_EQ(parse_duration(duration_text(seconds)), seconds);
}

TEST(Shards, AreNumberedFromZero) {
  EXPECT_EQ(parse_shard("3/4"), (Shard{3, 4}));
  for (const char* text : {"", "1", "4/4", "0/0", "-1/4", "1/", "/4", "1/4x"})
    EXPECT_THROW(parse_shard(text), BadInput) << text;
}

TEST(CampaignFolder, NoIndexComesTwiceAcrossShardsKillsAndSeeds) {
  const test::Scratch scratch;
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
  for (const bool ends_cleanly : {true, false, false, true}) {
    for (const std::uint64_t seed : {1, 2}) {
      for (const std::uint64_t number : {0, 1, 2}) {
        Folder folder(scratch / std::to_string(number), target, seed, Shard{number, 3});
        for (int i = 0; i < 20; ++i) EXPECT_TRUE(seen.emplace(seed, folder.take_index()).second);
        if (ends_cleanly) folder.save({}, true);
      }
    }
  }
  for (std::uint64_t index = 0; index < 120; ++index) EXPECT_TRUE(seen.contains({1, index})) << index;
}

TEST(CampaignFolder, EachRunAddsToOneTimeline) {
  const test::Scratch scratch;
  Folder(scratch.path(), target, 1, {}).save({.seconds = 1.5, .tally = {.programs = 10}}, true);
  const Summary later{
      .seconds = 4, .tally = {.programs = 30, .kernels = {{"a", 5}, {"b", 5}}}, .findings = {Finding()}};
  Folder(scratch.path(), target, 1, {}).save(later, true);
  std::vector<std::tuple<double, Index, Index, Index>> points;
  for (const Milestone& point : load_timeline(scratch.path()))
    points.emplace_back(point.seconds, point.programs, point.kernels, point.findings);
  EXPECT_EQ(points, (decltype(points){{1.5, 10, 0, 0}, {4, 30, 2, 1}}));
}

TEST(Timeline, StaysShortAndEven) {
  Timeline timeline;
  for (int seconds = 0; seconds <= 28800; seconds += 2) {
    timeline.push_back({static_cast<double>(seconds)});
    thin(timeline);
    ASSERT_LE(timeline.size(), 400);
  }
  EXPECT_EQ(timeline.front().seconds, 0);
  EXPECT_EQ(timeline.back().seconds, 28800);
  for (std::size_t i = 1; i < timeline.size(); ++i)
    EXPECT_LT(timeline[i].seconds - timeline[i - 1].seconds, 600);
}

TEST(Rotation, ReachesEveryPairUnlessToldOne) {
  std::set<std::pair<std::string, int>> pairs;
  for (std::uint64_t turn = 0; turn < 90; ++turn) {
    const layoutfuzz::Setup free = rotated(test::core_with(), false, turn),
                            told =
                                rotated({.subject = test::core_with().subject, .isa = "sse41", .threads = 7},
                                        true, turn);
    pairs.emplace(free.isa, free.threads);
    EXPECT_EQ(told.isa, "sse41");
    EXPECT_EQ(told.threads, 7);
  }
  for (const std::string isa : {"", "sse41", "avx", "avx2", "avx512_core"}) {
    for (int threads = 1; threads <= 4; ++threads)
      EXPECT_EQ(pairs.contains({isa, threads}), isa_or_best(test::core_with(), isa) == isa) << isa;
  }
  const SubjectType bare{.offer = {.single_kernels = true}};
  EXPECT_EQ(rotated({.subject = &bare, .isa = "sse41"}, false, 12).threads, 9);
  EXPECT_EQ(rotated({.subject = &bare, .isa = "sse41"}, true, 12).threads, 1);
}

TEST(CampaignCorpus, KeepsWhatCoverageNeedsWithinItsBound) {
  const test::Scratch scratch;
  const fs::path work = scratch / "work", corpus = scratch / "corpus";
  for (const char* name : {"a.lf", "b.lf", "c.lf", "fatal.lf"}) write_file(corpus / name, program);
  write_file(work / "new/d", program);
  write_file(work / "new/torn", "x = arr");
  for (const char* name : {"needed/c", "needed/d", "needed/fatal", "artifacts/crash-fatal"})
    write_file(work / name, "");
  EXPECT_EQ(merge_corpus(work, corpus, 3).size(), 1);
  EXPECT_EQ(entries_of(corpus), (std::vector{corpus / "a.lf", corpus / "c.lf", corpus / "d.lf"}));
}

}  // namespace
}  // namespace layoutfuzz
