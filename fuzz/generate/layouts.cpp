#include "fuzz/generate/layouts.hpp"

#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {

std::string draw_layout(Random& random, const Offer& offer, const Profile::Layouts& chances,
                        const Shape& shape) {
  const std::size_t rank = shape.size();
  std::string tag = row_major_tag(rank);
  const auto weight = [&](Layouts layouts, int usual) { return offers(offer, layouts) ? usual : 0; };
  switch (random.weighted(
      {weight(Layouts::channels_last, chances.channels_last), weight(Layouts::permuted, chances.permuted),
       weight(Layouts::channel_blocks, chances.channel_blocks), weight(Layouts::blocked, chances.blocked)})) {
    case 0:
      return channels_last_tag(rank);
    case 1:
      random.shuffle(tag);
      return tag;
    case 2:
      tag = channel_block_tag(rank, random.pick({4, 8, 8, 8, 16, 16, 16, 32}));
      break;
    default:
      break;
  }
  for (int tries = 0; tries < 4; ++tries) {
    if (is_blocked(tag) && is_affordable(padded_count(tag, shape), shape)) return tag;
    if (!offers(offer, Layouts::blocked)) break;
    const auto tags = random.percent(chances.common_blocks) ? common_blocked_tags(rank) : blocked_tags(rank);
    if (!tags.empty()) tag = random.pick(tags);
  }
  return "";
}

}  // namespace layoutfuzz
