#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/src/sharding/intersect.hpp"
#include "test_folder.hpp"
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

std::vector<Shape> all_indices(const Sharding& sharding) {
  std::vector<Shape> all(sharding.ranks());
  for (int rank = 0; rank < sharding.ranks(); ++rank) all[rank] = sharding.indices(rank);
  return all;
}

Sharding sharding_of(const nlohmann::json& known) {
  const std::string call = known["call"];
  const int ranks = known["ranks"];
  if (call == "zigzag_documents")
    return Sharding::zigzag_documents(known["cu_seqlens"].get<Shape>(), ranks);
  const Index length = known["length"];
  if (call == "extract_local_from_list") return Sharding::blocks(length, ranks);
  if (call == "extract_local_from_list_zigzag") return Sharding::zigzag(length, ranks);
  if (call == "extract_local_zigzag") return Sharding::zigzag(length, ranks, Remainder::tail);
  if (call == "striped") return Sharding::striped(length, ranks);
  Shape markers = known["image_positions"];
  for (std::size_t k = 0; known.contains("image_ids") && k < markers.size(); ++k) {
    markers[k] += known["image_ids"][k].get<Index>() * known["image_token_len"].get<Index>();
  }
  return Sharding::at_markers(length, markers, ranks);
}

// The values are the outputs of VILA's input utilities and ring-flash-attention's test helpers.
TEST(Sharding, MatchesOtherLibraries) {
  const auto all = nlohmann::json::parse(std::ifstream(RIFFLE_TEST_FOLDER "/core/shardings.json"));
  ASSERT_EQ(all.size(), 48);
  for (const auto& known : all) {
    EXPECT_EQ(all_indices(sharding_of(known)), known["local"].get<std::vector<Shape>>()) << known;
  }
}

TEST(Sharding, HandlesWhatDoesNotDivide) {
  using All = std::vector<Shape>;
  EXPECT_EQ(Sharding::zigzag(10, 2, Remainder::pad).indices(0), (Shape{0, 1, 2, 9, -1, -1}));
  EXPECT_EQ(all_indices(Sharding::zigzag(9, 2, Remainder::tail)), (All{{0, 1, 2}, iota(6, 3)}));
  EXPECT_EQ(all_indices(Sharding::at_markers(8, {1, 3, 6}, 4)),
            (All{{0, 1, 2}, {3, 4, 5}, {6, 7}, {}}));
  EXPECT_EQ(all_indices(Sharding::striped(7, 2, 2)), (All{{0, 1, 4, 5}, {2, 3, 6}}));
  EXPECT_EQ(all_indices(Sharding::from_segments(4, {{{3, 1}, {0, 1}}, {{1, 2}}})),
            (All{{3, 0}, {1, 2}}));
  const Sharding padded = Sharding::zigzag_documents({0, 3, 3, 8}, 2, Remainder::pad);
  EXPECT_EQ(padded.indices(0), (Shape{0, -1, 3, 4, -1, -1}));
  EXPECT_EQ(padded.local_cu_seqlens(0), (Shape{0, 2, 2, 6}));
}

TEST(Sharding, RegularOnesTakeNoMemoryForTheirLength) {
  const Index length = Index{1} << 60;
  const Sharding striped = Sharding::striped(length, 4);
  const Sharding zigzag = Sharding::zigzag(length, 4);
  EXPECT_EQ(striped.local_index(length - 1), length / 4 - 1);
  EXPECT_EQ(zigzag.owner(length - 1), 0);
  EXPECT_EQ(detail::slots_by_holder(striped.rule(), 1, zigzag.rule())[2].size(), length / 16);
  EXPECT_EQ(detail::slots_by_holder(zigzag.rule(), 2, striped.rule())[1].size(), length / 16);
}

TEST(Sharding, RotatingTheRemainderEvensOutEqualDocuments) {
  Shape bounds = iota(1001);
  for (Index& bound : bounds) bound *= 20;
  for (const int ranks : {8, 64}) {
    const Sharding sharding = Sharding::zigzag_documents(bounds, ranks, Remainder::rotate);
    Shape sizes(ranks);
    for (int rank = 0; rank < ranks; ++rank) sizes[rank] = sharding.local_size(rank);
    const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
    EXPECT_LE(*most - *least, 2);
  }
  // The chunks of the three documents have 1 1 1 0, then 2 1 1 2, then 0 1 0 0 positions.
  EXPECT_EQ(all_indices(Sharding::zigzag_documents({0, 3, 9, 10}, 2, Remainder::rotate)),
            (std::vector<Shape>{{0, 3, 4, 7, 8}, {1, 2, 5, 6, 9}}));
}

TEST(Sharding, NestsBlocksWithinEachPartAndKeepsItsDocuments) {
  const Sharding outer = Sharding::zigzag_documents({0, 3, 11}, 2, Remainder::pad);
  const Sharding nested = Sharding::nested(outer, 2);
  EXPECT_EQ(all_indices(nested),
            (std::vector<Shape>{{0, -1, 3}, {4, 9, 10}, {1, 2, 5}, {6, 7, 8}}));
  EXPECT_EQ(nested.local_cu_seqlens(0), (Shape{0, 2, 3}));
  EXPECT_EQ(nested.local_cu_seqlens(1), (Shape{0, 0, 3}));
  EXPECT_EQ(Sharding::nested(Sharding::striped(Index{1} << 60, 2), 2).owner(5), 2);
  EXPECT_INVALID(Sharding::nested(outer, 0), "at least one rank, not 0");
}

TEST(Sharding, RefusesNonsense) {
  EXPECT_INVALID(Sharding::blocks(-1, 2), "riffle::Sharding::blocks: length -1");
  EXPECT_INVALID(Sharding::zigzag(4, 0), "at least one rank, not 0");
  EXPECT_INVALID(Sharding::striped(4, 2, 0), "block 0");
  EXPECT_INVALID(Sharding::from_sizes({1, -2}), "rank 1 has negative size -2");
  EXPECT_INVALID(Sharding::from_sizes({Index{1} << 62, Index{1} << 62}), "overflows");
  EXPECT_INVALID(Sharding::zigzag_documents({0, 5, 3}, 2), "entry 2 is 3 after 5");
  EXPECT_INVALID(Sharding::zigzag_documents({1, 5}, 2), "start with 0, not 1");
  EXPECT_INVALID(Sharding::at_markers(4, {5}, 2), "marker 5 is outside length 4");
  EXPECT_INVALID(Sharding::from_segments(4, {{{0, 3}}, {{2, 2}}}),
                 "position 2 is given to rank 0 and to rank 1");
  EXPECT_INVALID(Sharding::from_segments(4, {{{0, 1}}, {{2, 2}}}), "position 1 of 4 has no owner");
  EXPECT_INVALID(Sharding::from_segments(4, {{{0, 5}}}), "does not fit in length 4");
  EXPECT_INVALID(Sharding::blocks(4, 2).indices(2), "rank 2 is not one of the 2 ranks");
  EXPECT_INVALID(Sharding::blocks(4, 2).owner(4), "position 4 is outside");
}

RC_GTEST_PROP(Sharding, QueriesAgreeAndEachPositionHasOneOwner, (std::uint64_t seed)) {
  Random random(seed);
  const int ranks = 1 + random.below(9);
  const Sharding sharding = random_sharding(random, random_length(random), ranks);
  Index held = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const Shape indices = sharding.indices(rank);
    Shape real;
    for (Index slot = 0; slot < sharding.local_size(rank); ++slot) {
      if (indices.at(slot) < 0) continue;
      RC_ASSERT(sharding.owner(indices[slot]) == rank);
      RC_ASSERT(sharding.local_index(indices[slot]) == slot);
      real.push_back(indices[slot]);
    }
    Shape from_segments;
    for (const Segment segment : sharding.segments(rank)) {
      for (const Index position : iota(segment.size, segment.begin))
        from_segments.push_back(position);
    }
    RC_ASSERT(from_segments == real);
    RC_ASSERT(sharding.padding(rank) == std::count(indices.begin(), indices.end(), -1));
    RC_ASSERT(sharding.local_cu_seqlens(rank).back() == sharding.local_size(rank));
    held += static_cast<Index>(real.size());
  }
  RC_ASSERT(held == sharding.length());
}

}  // namespace
}  // namespace riffle::test
