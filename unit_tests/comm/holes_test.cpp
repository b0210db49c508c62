// Grids whose boxes leave holes, or are listed in another order than that of their ranks.

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

int highest_rank() { return world().size() - 1; }

/// A field with `values[i]` in the i-th box of the list, all of which have the same extents.
template <class T>
Array field_on(const Grid& grid, const std::vector<int>& owners,
               const std::vector<std::vector<T>>& values) {
  Shape shape = grid.local_extents(me());
  shape.insert(shape.begin(), static_cast<Index>(grid.boxes(me()).size()));
  std::vector<T> mine;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] == me()) mine.insert(mine.end(), values[i].begin(), values[i].end());
  }
  return Array::of(shape, mine);
}

TEST(Holes, ATopPointBesideOneBelongsToTheBoxThatTouchesIt) {
  const std::vector<Box> boxes{{{0}, {3}}, {{3}, {6}}};
  const std::vector owners{0, highest_rank()};
  const std::vector others{highest_rank(), 0};
  for (const Shared shared : {Shared::owned, Shared::kept}) {
    const Grid grid = Grid::from_boxes({8}, boxes, owners).staggered({1}, shared);
    const Array faces = field_on<int>(grid, owners, {{20, 21, 22, 23}, {23, 24, 25, 26}});
    const Array whole = Array::filled({9}, -1);
    gather(world(), grid, faces.tensor(), whole.tensor(), 0);
    if (me() == 0) {
      EXPECT_EQ(whole.values<int>(), (std::vector{20, 21, 22, 23, 24, 25, 26, -1, -1}));
    }

    const Grid swapped = Grid::from_boxes({8}, boxes, others).staggered({1}, shared);
    const Array moved = field_on<int>(swapped, others, {{0, 0, 0, 0}, {0, 0, 0, 0}});
    reshard(world(), grid, swapped, faces.tensor(), moved.tensor());
    if (me() > 0) continue;
    EXPECT_EQ(moved.values<int>().back(), 26);
    EXPECT_EQ(swapped.interior(0, highest_rank() == 0 ? 1 : 0).end, Shape{4});
  }
}

// Two cells lie side by side below a hole, and share the two nodes between them.
TEST(Holes, NodesAlongOneAreFolded) {
  const std::vector owners{0, highest_rank()};
  const Grid grid =
      Grid::from_boxes({2, 2}, {{{0, 0}, {1, 1}}, {{0, 1}, {1, 2}}}, owners).staggered({1, 1});
  const Array nodes = field_on<int>(grid, owners, {{1, 2, 3, 4}, {10, 20, 30, 40}});
  fold_halo(world(), grid, nodes.tensor());
  const Array expected = field_on<int>(grid, owners, {{1, 2, 3, 4}, {12, 20, 34, 40}});
  EXPECT_EQ(nodes.values<int>(), expected.values<int>());
}

TEST(Holes, ASweepThatWouldMissACornerIsRefused) {
  const std::vector<Box> corner{{{0, 0}, {1, 1}}, {{1, 0}, {2, 1}}, {{1, 1}, {2, 2}}};
  const auto fill = [](const Grid& grid, Stencil stencil) {
    Shape shape = grid.local_extents(me());
    shape.insert(shape.begin(), static_cast<Index>(grid.boxes(me()).size()));
    fill_halo(world(), grid, Array::filled(shape, 0).tensor(), stencil);
  };
  const Grid grid = Grid::from_boxes({2, 2}, corner, {0, highest_rank(), 0}).with_halo({1, 1});
  EXPECT_INVALID(fill(grid.along(1), Stencil::box),
                 "the grid has a hole where such a box would be");
  EXPECT_INVALID(fill(grid.staggered({0, 1}).along(0), Stencil::star), "the ghosts of axis 1");
  fill(grid.along(0), Stencil::box);
  fill(grid.along(1), Stencil::star);
}

TEST(Holes, ThatAreWholeSlabsAllowASweep) {
  std::vector<Box> boxes;
  for (const Index x : {0, 3}) {
    for (const Index y : {0, 2}) boxes.push_back({{x, y}, {x + 2, y + 2}});
  }
  const Grid grid = Grid::from_boxes({6, 5}, boxes, {0, highest_rank(), highest_rank(), 0})
                        .periodic({1, 1})
                        .with_halo({2, 2})
                        .staggered({1, 1});
  Shape shape = grid.local_extents(me());
  shape.insert(shape.begin(), static_cast<Index>(grid.boxes(me()).size()));
  std::vector<Index> own(product(shape), -1);
  for (Index i = 0; i < product(shape); ++i) {
    if (i / 7 % 7 >= 2 && i / 7 % 7 < 5 && i % 7 >= 2 && i % 7 < 5) own[i] = 1000 * me() + i;
  }
  const Array at_once = Array::of(shape, own);
  const Array in_turn = Array::of(shape, own);
  fill_halo(world(), grid, at_once.tensor());
  for (int axis = 0; axis < 2; ++axis) fill_halo(world(), grid.along(axis), in_turn.tensor());
  EXPECT_EQ(in_turn.values<Index>(), at_once.values<Index>());
}

TEST(ManyBoxes, AreFoldedInTheOrderOfTheirListWhoeverOwnsThem) {
  const std::vector<Box> boxes{{{0}, {1}}, {{1}, {2}}, {{2}, {3}}};
  for (int dealing = 0; dealing < 8; ++dealing) {
    const std::vector owners{dealing % 2 * highest_rank(), dealing / 2 % 2 * highest_rank(),
                             dealing / 4 * highest_rank()};
    const Grid grid = Grid::from_boxes({3}, boxes, owners).with_halo({1});
    for (const bool is_prepared : {false, true}) {
      const Array x = field_on<double>(grid, owners, {{0, 0, -1e17}, {0, 1e17, 0}, {3, 0, 0}});
      const auto fold = [&](const Group& g) { fold_halo(g, grid, x.tensor()); };
      is_prepared ? prepare(world(), fold).run() : fold(world());
      const Array expected = field_on<double>(grid, owners, {{0, 0, -1e17}, {0, 3, 0}, {3, 0, 0}});
      EXPECT_EQ(x.values<double>(), expected.values<double>()) << dealing;
    }
  }
}

}  // namespace
}  // namespace riffle::test
