// Grid calls whose answers are known, and what the random ones cannot show.
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"
#include "unit_tests/support/random_grid.hpp"

namespace riffle::test {
namespace {

using Ints = std::vector<int>;

Grid ring(Index cells, Index width) {
  return Grid::blocks({cells}, {world().size()}).periodic({1}).with_halo({width});
}

TEST(Halos, TellLeftFromRightWhenOneNeighbourIsBoth) {
  REQUIRE_RANKS(ranks == 2);
  const int first = 4 * me();
  const Array x = Array::of({6}, Ints{-1, first, first + 1, first + 2, first + 3, -1});
  fill_halo(world(), ring(8, 1), x.tensor());
  EXPECT_EQ(x.values<int>(), (me() == 0 ? Ints{7, 0, 1, 2, 3, 4} : Ints{3, 4, 5, 6, 7, 0}));
}

TEST(Halos, MayBeWiderThanThePeriod) {
  REQUIRE_RANKS(ranks == 1);
  const Array x = Array::of({8}, Ints{0, 0, 0, 5, 6, 0, 0, 0});
  fill_halo(world(), ring(2, 3), x.tensor());
  EXPECT_EQ(x.values<int>(), (Ints{6, 5, 6, 5, 6, 5, 6, 5}));
  const Array ones = Array::filled({8}, 1);
  fold_halo(world(), ring(2, 3), ones.tensor());
  EXPECT_EQ(ones.values<int>(), (Ints{1, 1, 1, 4, 4, 1, 1, 1}));
}

TEST(Halos, OfShortFloatsAreRoundedOnce) {
  const Grid grid = ring(1, 150);
  const Array ones = Array::filled(grid.local_extents(me()), BFloat16(1.0F));
  fold_halo(world(), grid, ones.tensor());
  if (me() != 0) return;
  EXPECT_EQ(ones.read().number(150), 300);  // The nearest to 301. One by one, it would stop at 256.
}

// The sums round, so any change of order would show.
TEST(Halos, FoldToTheSameBitsInEveryModeAndMemory) {
  for (std::uint64_t n = seed(); n < seed() + (cases() + 2) / 3; ++n) {
    Random random(n);
    const RandomGrid plain(random, RandomGrid::random_extents(random), world().size());
    const Grid grid = plain.grid();
    Shape shape = grid.local_extents(me());
    shape.insert(shape.begin(), plain.leading, 2);
    if (plain.has_box_axis)
      shape.insert(shape.begin(), static_cast<Index>(grid.boxes(me()).size()));
    Random own(n * 64 + me());
    std::vector<float> values(product(shape));
    for (float& value : values) value = 100.0F / static_cast<float>(own.between(1, 1000));

    std::vector<float> on_host = values;
    Shape strides(shape.size(), 1);
    for (std::size_t a = shape.size() - 1; a > 0; --a) strides[a - 1] = strides[a] * shape[a];
    fold_halo(world(), grid, Tensor::wrap(on_host.data(), shape, strides));
    for (int mode = 0; mode < 3; ++mode) {
      const RandomTuning tuning(random);
      const Array x = Array::of(shape, values, random_layout(random));
      const auto fold = [&](const Group& g) { return fold_halo(g, grid, x.tensor()); };
      (mode == 2 ? prepare(world(), fold).start() : fold(mode == 1 ? world().async() : world()))
          .wait();
      EXPECT_EQ(x.values<float>(), on_host) << "--seed " << n << " --cases 1";
    }
  }
}

TEST(Halos, NeedNoRankButTheNeighbours) {
  REQUIRE_RANKS(ranks >= 3 && !on_nccl());
  const Grid grid = Grid::blocks({4 * world().size()}, {world().size()}).with_halo({1});
  const Group group = fresh_group();
  const Array x = Array::filled({6}, me());
  if (me() > 1) MPI_Barrier(MPI_COMM_WORLD);
  Task task = fill_halo(group.async(), grid, x.tensor());
  if (me() == 0) task.wait();
  if (me() <= 1) MPI_Barrier(MPI_COMM_WORLD);
  task.wait();
  EXPECT_EQ(x.values<int>()[5], odd() ? me() : me() + 1);
}

TEST(Halos, GiveAStaggeredBoxItsTopPointUnlessItKeepsIt) {
  REQUIRE_RANKS(ranks == 2);
  const auto filled = [&](const Grid& grid) {
    const int first = 10 + 10 * me();
    const Array x = Array::of({5}, Ints{-1, first, first + 1, first + 2, -1});
    fill_halo(world(), grid, x.tensor());
    return x.values<int>();
  };
  const Grid open = ring(4, 1).periodic({0});
  EXPECT_EQ(filled(open.staggered({1})),
            (me() == 0 ? Ints{-1, 10, 11, 20, 21} : Ints{11, 20, 21, 22, -1}));
  EXPECT_EQ(filled(ring(4, 1).staggered({1}).with_depth({0})),
            (me() == 0 ? Ints{-1, 10, 11, 20, -1} : Ints{-1, 20, 21, 10, -1}));
  EXPECT_EQ(filled(ring(4, 1).staggered({1}, Shared::kept)),
            (me() == 0 ? Ints{21, 10, 11, 12, 21} : Ints{11, 20, 21, 22, 11}));
}

TEST(Halos, AlongEachAxisInTurnAreTheWholeHalo) {
  const Grid grid = Grid::compact({6, 7, 8}, world().size())
                        .periodic({1, 1, 1})
                        .with_halo({1, 2, 1}, {2, 1, 1})
                        .staggered({1, 0, 1});
  const Shape shape = grid.local_extents(me());
  const Array at_once = Array::of(shape, iota(product(shape), Index{10000} * me()));
  const Array in_turn(at_once.read());
  fill_halo(world(), grid, at_once.tensor());
  for (int axis = 0; axis < 3; ++axis) fill_halo(world(), grid.along(axis), in_turn.tensor());
  EXPECT_EQ(in_turn.values<Index>(), at_once.values<Index>());
}

TEST(Halos, OfEachFieldOfAListLeaveItsInnerPointsFree) {
  if (on_nccl()) GTEST_SKIP();
  const Grid cells = ring(Index{6} * world().size(), 1);
  const Array a = Array::filled({8}, 1);
  const Array b = Array::filled({11}, 1);
  const Array slot = Array::filled({1}, 0);
  const Group alone = world().split(me());
  const Task task = fill_halo(world().async(), {cells, cells.with_halo({2}).staggered({1})},
                              {a.tensor(), b.tensor()});
  shift(alone, a.slice(0, 1, 1), slot.tensor());
  shift(alone, b.slice(0, 7, 1), slot.tensor());
  EXPECT_INVALID(shift(alone, b.slice(0, 8, 1), slot.tensor()), "overlaps an output of a pending");
}

TEST(GridCalls, SayWhichGridAFieldWouldFit) {
  const Grid grid = Grid::blocks({4 * world().size(), 6}, {world().size(), 1}).with_halo({1, 1});
  const auto fill = [&](const Grids& on, const Shape& shape) {
    fill_halo(world(), on, Array::filled(shape, 0).tensor());
  };
  EXPECT_INVALID(fill(grid, {3, 6, 8}), "is [6, 8]; it would fit grid.with_leading_axes(1)");
  EXPECT_INVALID(fill(grid, {6, 9}), "is [6, 8]; it would fit grid.staggered({0, 1})");
  EXPECT_INVALID(fill(grid, {7, 9}), "if it is only padded, pass a subview");
  EXPECT_INVALID(fill(grid, {2, 7, 8}), "grid.with_leading_axes(1).staggered({1, 0})");
  EXPECT_INVALID(fill(grid.with_leading_axes(1), {6, 8}),
                 "is [6, 8], after 1 leading axis; it would fit grid.with_leading_axes(0)");
  EXPECT_INVALID(fill({grid, grid}, {6, 8}), "there are 2 grids for 1 fields");
  const Array x = Array::filled({6, 8}, 0);
  const Array y = Array::filled({7, 8}, 0);
  EXPECT_INVALID(reshard(world(), grid, grid.staggered({1, 0}), x.tensor(), y.tensor()),
                 "the staggering [0, 0] and [1, 0]");
  EXPECT_INVALID(
      fill_halo(world(), {grid, Grid::compact({9, 9}, world().size())}, {x.tensor(), y.tensor()}),
      "grid 1 has other boxes than grid 0");
  if (me() > 0) return;
  const Grid two = Grid::from_boxes({8}, {{{0}, {3}}, {{3}, {8}}}, {0, 0});
  EXPECT_INVALID(fill(two, {5}), "largest box with its halo is [5], after an axis for its 2 boxes");
}

TEST(GridCalls, NameWhatTheRanksGridsDifferIn) {
  REQUIRE_RANKS(ranks == 2);
  const Grid grid = ring(8, 2);
  const auto fill = [&](const Grid& other) {
    const Grid& mine = me() == 0 ? grid : other;
    fill_halo(world().checked(), mine, Array::filled(mine.local_extents(me()), 0).tensor());
  };
  EXPECT_MISMATCH(fill(grid.staggered({1})), "the staggered axes");
  EXPECT_MISMATCH(fill(grid.with_depth({1})), "the depth: rank 0 has all of it");
  EXPECT_MISMATCH(fill(grid.with_halo({2}, {1})), "rank 1 has unequal sides");
  EXPECT_MISMATCH(fill(grid.along(0)), "the axis to go along");
}

TEST(GridCalls, GatheredIsFromBoxes) {
  const Index ranks = world().size();
  const auto box_of = [&](Index r) {
    return r == 1 ? Box{} : Box{{0, ranks - 1 - r}, {r + 1, ranks - r}};
  };
  const Grid grid = Grid::gathered(world(), {ranks, ranks}, box_of(me()));
  ASSERT_EQ(grid.ranks(), ranks);
  for (int r = 0; r < ranks; ++r) {
    EXPECT_TRUE(grid.box(r) == (r == 1 ? Box{{0, 0}, {0, 0}} : box_of(r))) << r;
  }
  if (ranks == 1) return;
  EXPECT_INVALID(Grid::gathered(world(), {4}, {{0}, {3}}), "overlaps that of rank 1, [0] to [3]");
}

TEST(GridCalls, RefuseWhatDoesNotFitAndGiveTheValues) {
  const int ranks = world().size();
  const Grid grid = ring(Index{4} * ranks, 1);
  const Array x = Array::filled({4}, 7);
  EXPECT_INVALID(fill_halo(world(), grid, x.tensor()),
                 "field 0 has shape [4], but this rank's box with its halo is [6]");
  EXPECT_INVALID(fill_halo(world(), Grid::compact({4}, ranks + 1), x.tensor()),
                 "the grid is for " + std::to_string(ranks + 1) + " ranks, but the group has");
  EXPECT_INVALID(reshard(world(), grid, ring(99, 0), x.tensor(), x.tensor()), "and [99], which");
  EXPECT_EQ(x.values<int>(), Ints(4, 7));

  const Array pairs = Array::filled({6, 2}, 0);
  const Array triples = Array::filled({6, 3}, 0);
  EXPECT_INVALID(reshard(world(), grid, grid, pairs.tensor(), triples.tensor()),
                 "input 0 has shape [6, 2] and output 0 has [6, 3]");
  EXPECT_INVALID(gather(world(), grid, pairs.tensor(), triples.tensor(), me()),
                 "the whole grid is");
  EXPECT_INVALID(fill_halo(world(), grid, {pairs.tensor(), pairs.tensor()}), "overlaps");
  EXPECT_INVALID(fill_halo(world(), grid, pairs.tensor(), static_cast<Stencil>(5)), "5 is not a");
  EXPECT_INVALID(fold_halo(world(), grid, Array::filled({6}, std::array<char, 3>{}).tensor()),
                 "cannot be added");
}

TEST(GridCalls, TheRootMayHoldItsBoxInTheWhole) {
  const Index cells = Index{3} * world().size();
  const Shape all = iota(cells);
  const Array whole = Array::of({cells}, me() == 0 ? all : Shape(cells, -1));
  const Tensor mine = whole.slice(0, Index{3} * me(), 3);
  scatter(world(), ring(cells, 0), whole.tensor(), mine, 0);
  gather(world(), ring(cells, 0), mine, whole.tensor(), world().size() - 1);
  if (odd()) {
    EXPECT_EQ(whole.values<Index>(), all);
  }
}

TEST(Groups, LendTheApplicationACommunicatorOfTheirRanks) {
  const Group group = world().split(me() % 2, -me());
  int rank = -1;
  MPI_Comm_rank(group.comm(), &rank);
  EXPECT_EQ(rank, group.rank());

  int heard = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, group.comm(), &request);
  shift(group, Array::filled({1}, -2).tensor(), Array::filled({1}, 0).tensor());
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % group.size(), 0, group.comm());
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(heard, (rank + group.size() - 1) % group.size());
}

}  // namespace
}  // namespace riffle::test
