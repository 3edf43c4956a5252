#include <algorithm>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/tags.hpp>

#include "core/onednn/desc.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz {
namespace {

TEST(Tags, TheLanguageHasEveryTagOfTheLinkedRelease) {
  if (core::onednn::linked_release() >= "3.14")
    GTEST_SKIP() << "the harness lists the tags up to oneDNN 3.13";
  const std::vector<std::string> tags = core::onednn::listed_tags();
  ASSERT_GT(tags.size(), 500);
  for (const std::string& tag : tags) EXPECT_EQ(canonical_tag(tag), tag);
  for (std::size_t rank = 1; rank <= max_rank; ++rank) {
    for (const std::string& tag : common_blocked_tags(rank))
      EXPECT_NE(std::find(tags.begin(), tags.end(), tag), tags.end()) << tag;
  }
}

TEST(Tags, TheCoreGivesEachOfTheLanguagesTagsTheSameSize) {
  for (std::size_t rank = 1; rank <= max_rank; ++rank) {
    const Shape dims(rank, 3);
    for (const std::string& tag : blocked_tags(rank))
      EXPECT_EQ(core::Layout::from_tag(tag, dims).span(), padded_count(tag, dims)) << tag;
  }
}

TEST(Tags, AnAliasHasTheMeaningThatOneDnnGivesIt) {
  const struct {
    const char *alias, *tag;
  } cases[] = {{"nchw", "abcd"},
               {"nhwc", "acdb"},
               {"chwn", "bcda"},
               {"nwc", "acb"},
               {"nChw8c", "aBcd8b"},
               {"nCdhw16c", "aBcde16b"},
               {"hwio", "cdba"},
               {"OIhw8i8o", "ABcd8b8a"},
               {"gOIhw16i16o", "aBCde16c16b"},
               {"Goihw8g", "Abcde8a"},
               {"x", "a"},
               {"tnc", "abc"},
               {"ldgoi", "abdec"},
               {"lkjihgfedcba", "lkjihgfedcba"}};
  for (const auto& c : cases) EXPECT_EQ(canonical_tag(c.alias), c.tag) << c.alias;
}

TEST(Tags, AnythingElseIsNoTag) {
  for (const char* text : {"", "any", "NCHW", "aab", "abd", "aBcd", "abcd8b", "aBcd8B", "aBcd7b", "aBcd8",
                           "8b", "nChw8h", "abcdefghijklm", "a b", "ä"})
    EXPECT_EQ(canonical_tag(text), std::nullopt) << text;
}

TEST(Tags, BlocksMultiplyAndPad) {
  EXPECT_EQ(blocks_of("ABc4b16a4b", 3), (Shape{16, 16, 1}));
  EXPECT_EQ(padded_count("aBc8b", {2, 9, 3}), 2 * 16 * 3);
  EXPECT_EQ(channels_last_tag(5), "acdeb");
  EXPECT_EQ(channel_block_tag(4, 16), "aBcd16b");
}

}  // namespace
}  // namespace layoutfuzz
