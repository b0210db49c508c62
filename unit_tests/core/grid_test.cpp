// Grids as values, with no MPI.
#include <algorithm>
#include <numeric>
#include <set>

#include "unit_tests/support/harness.hpp"
#include "unit_tests/support/random_grid.hpp"

namespace riffle::test {
namespace {

using Ranks = std::vector<int>;

TEST(Grids, QueriesAgreeWithASearch) {
  for (std::uint64_t n = seed(); n < seed() + cases(); ++n) {
    SCOPED_TRACE(n);
    Random random(n);
    const int ranks = 1 + random.below(20);
    RandomGrid plain(random, RandomGrid::random_extents(random), ranks);
    const Grid grid = plain.grid();
    ASSERT_EQ(grid.ranks(), 1 + *std::max_element(plain.owners.begin(), plain.owners.end()));
    EXPECT_EQ(grid.extents(), plain.extents);
    EXPECT_EQ(grid.whole_extents(), plain.whole_extents());
    EXPECT_EQ(grid.is_periodic(0), plain.periodic[0] == 1);
    for (int rank = 0; rank < ranks; ++rank) {
      std::vector<Box> boxes;
      for (const int box : plain.boxes_of(rank)) boxes.push_back(plain.boxes[box]);
      EXPECT_TRUE(grid.boxes(rank) == boxes);
      EXPECT_EQ(grid.local_extents(rank), plain.local_extents(rank));
      int slot = 0;
      for (const int number : plain.boxes_of(rank)) {
        Box least{Shape(plain.axes()), Shape(plain.axes())};
        for (const RandomGrid::Point& point : plain.points_of_box(number)) {
          least.begin = plain.below;
          for (int a = 0; a < plain.axes() && plain.is_own(point); ++a) {
            least.end[a] =
                std::max(least.end[a], plain.index_of(point)[a + (plain.has_box_axis ? 1 : 0)] + 1);
          }
        }
        ASSERT_TRUE((plain.has_box_axis ? grid.interior(rank, slot++) : grid.interior(rank)) ==
                    least);
      }
    }
    // Neighbours reach each other's cells from either side.
    Index held = 0;
    for (const Box& box : plain.boxes) {
      held += std::inner_product(box.end.begin(), box.end.end(), box.begin.begin(), Index{1},
                                 std::multiplies(), std::minus());
    }
    for (int a = 0; a < plain.axes(); ++a) {
      if (held < product(plain.extents)) plain.below[a] += plain.staggered[a];
      plain.below[a] = plain.above[a] = std::max(
          {plain.below[a], plain.above[a] + std::exchange(plain.staggered[a], 0), Index{1}});
    }
    plain.depth.reset();
    plain.along = -1;
    plain.kept = false;
    for (int rank = 0; rank < ranks; ++rank) {
      std::set<int> near;
      for (const RandomGrid::Point& point : plain.points(rank)) {
        const auto original = plain.original_of(point, Stencil::box);
        if (!original) continue;
        ASSERT_EQ(grid.owner(point.at), plain.owners[original->box]);
        near.insert(plain.owners[original->box]);
      }
      near.erase(rank);
      EXPECT_EQ(grid.neighbours(rank), Ranks(near.begin(), near.end()));
    }
  }
}

TEST(Grids, OwnersAreFoundForImagesAndNotInHoles) {
  const Grid grid = Grid::from_boxes({10}, {{{6}, {10}}, {}, {{0}, {4}}}).periodic({true});
  EXPECT_EQ((Ranks{grid.owner({-1}), grid.owner({5}), grid.owner({23})}), (Ranks{0, -1, 2}));
  EXPECT_EQ(grid.local_extents(1), Shape{0});
}

TEST(Grids, CompactHasTheLeastSurface) {
  const auto first_block = [](const Shape& extents, int ranks) {
    return Grid::compact(extents, ranks).box(0).end;
  };
  EXPECT_EQ(first_block({64, 64, 64}, 8), (Shape{32, 32, 32}));
  EXPECT_EQ(first_block({60, 60, 60}, 12), (Shape{20, 30, 30}));
  EXPECT_EQ(first_block({60, 60, 60}, 2), (Shape{30, 60, 60}));
  EXPECT_EQ(first_block({10, 10, 800}, 8), (Shape{10, 10, 100}));
  EXPECT_EQ(first_block({100, 400}, 16), (Shape{50, 50}));
  EXPECT_EQ(Grid::compact(Shape(8, 100), 720720).ranks(), 720720);
}

TEST(Grids, OfAQuarterOfAMillionRanksKnowTheirNeighbours) {
  const Grid grid = Grid::compact({4096, 4096, 4096}, 262144).with_halo({2, 2, 2});
  EXPECT_EQ(grid.neighbours(0), (Ranks{1, 64, 65, 4096, 4097, 4160, 4161}));
  EXPECT_EQ(grid.periodic({1, 1, 1}).neighbours(0).size(), 26);
}

TEST(Grids, RefuseNonsenseAndGiveTheValues) {
  EXPECT_INVALID(Grid::from_boxes({8, 8}, {{{0, 0}, {4, 5}}, {{4, 0}, {8, 8}}, {{0, 4}, {4, 8}}}),
                 "the box of rank 0, [0, 0] to [4, 5], overlaps that of rank 2, [0, 4] to [4, 8]");
  EXPECT_INVALID(Grid::from_boxes({8}, {{{2}, {9}}}),
                 "rank 0 goes from 2 to 9 on axis 0, where the grid goes from 0 to 8");
  EXPECT_INVALID(Grid::from_boxes({8}, {{{5}, {2}}}), "goes from 5 to 2");
  EXPECT_INVALID(Grid::from_boxes({8, 8}, {{{0}, {2}}}), "1 entries in begin");
  EXPECT_INVALID(Grid::from_boxes({8}, {}), "at least one rank, not 0");
  EXPECT_INVALID(Grid::blocks({}, {}), "1 to 8 axes, not 0");
  EXPECT_INVALID(Grid::blocks({4, -1}, {1, 1}), "extents[1] is -1");
  EXPECT_INVALID(Grid::blocks({4, 4}, {2}), "ranks_per_axis has 1 entries, but the grid has 2");
  EXPECT_INVALID(Grid::blocks({4, 4}, {2, 0}), "ranks_per_axis[1] is 0");
  EXPECT_INVALID(Grid::blocks({4, 4}, {1 << 16, 1 << 16}), "4294967296 ranks");
  EXPECT_INVALID(Grid::compact({4}, -2), "not -2");
  const Grid grid = Grid::blocks({4, 4}, {2, 1});
  EXPECT_INVALID(std::ignore = grid.with_halo({1, -1}), "widths[1] is -1");
  EXPECT_INVALID(std::ignore = grid.periodic({1, 2}), "flags[1] is 2");
  EXPECT_INVALID(grid.owner({0, 4}), "position 4 is outside extent 4 on axis 1");
  EXPECT_INVALID(grid.box(2), "rank 2 is not one of the 2 ranks");
  EXPECT_EQ(grid.with_halo({1, 2}, {1, 2}).halo(), (Shape{1, 2}));
  EXPECT_INVALID(grid.with_halo({1, 2}, {1, 3}).halo(), "[1, 2] below and [1, 3] above");
  EXPECT_INVALID(std::ignore = grid.with_depth({1, -1}), "depths[1] is -1");
  EXPECT_INVALID(std::ignore = grid.staggered({2, 0}), "flags[0] is 2");
  EXPECT_INVALID(std::ignore = grid.with_leading_axes(7), "9 axes, of at most 8");
  EXPECT_INVALID(std::ignore = grid.along(2), "and so no axis 2");
  EXPECT_INVALID(std::ignore = grid.along(0, {2}), "none of the grid's other axes");

  const std::vector<Box> bricks{{{0, 0}, {4, 2}}, {{0, 2}, {1, 4}}, {{1, 2}, {4, 4}}};
  const Grid many = Grid::from_boxes({4, 4}, bricks, {1, 0, 1});
  EXPECT_TRUE(many.box(0) == bricks[1] && many.boxes(5).empty());
  EXPECT_INVALID(many.box(1), "rank 1 has 2 boxes; use boxes(rank)");
  EXPECT_INVALID(many.interior(1), "rank 1 has 2 boxes");
  EXPECT_INVALID(many.interior(1, 2), "and so no box 2");
  EXPECT_INVALID(std::ignore = many.along(0), "are cut differently on axis 0");
  EXPECT_EQ(Domain(many, {0, 0}, {1, 1}).low(1), (std::vector<double>{0, 0}));
  EXPECT_EQ(Domain(many, {0, 0}, {1, 1}).high(1), (std::vector<double>{1, 1}));

  EXPECT_INVALID(Grid::from_boxes({4, 4}, bricks, {0, 1}), "2 owners for 3 boxes");
  EXPECT_INVALID(Grid::from_boxes({4, 4}, bricks, {0, -1, 0}), "owners[1] is -1");
  EXPECT_INVALID(Grid::from_boxes({4}, {{{0}, {3}}, {{2}, {4}}}, {0, 0}),
                 "a box of rank 0, [0] to [3], overlaps a box of rank 0, [2] to [4]");
}

}  // namespace
}  // namespace riffle::test
