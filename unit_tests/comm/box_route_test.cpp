// Routes of boxes: what they refuse and what they cost. The property tests check their results.
#include <malloc.h>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

int next_rank() { return (me() + 1) % world().size(); }

TEST(BoxRoutes, TakeListsOfAnyLengthOnEachRank) {
  // Rank r has r + 1 inputs, and wants one number from the last input of each rank.
  std::vector<Array> arrays;
  std::vector<ConstTensor> in;
  for (int i = 0; i <= me(); ++i)
    in.push_back(arrays.emplace_back(Array::filled({i + 1}, 100 * me() + i)).tensor());
  std::vector<BoxCopy> copies;
  std::vector<int> expected;
  for (int r = 0; r < world().size(); ++r) {
    copies.push_back({r, r, {{r}, {r + 1}}, 0, {{r}, {r + 1}}});
    expected.push_back(101 * r);
  }
  const Array out = Array::filled({world().size()}, -1);
  copy_boxes(world(), BoxRoute::by_request(world(), copies), in, out.tensor());
  EXPECT_EQ(out.values<int>(), expected);
}

TEST(BoxRoutes, ABadCopyIsAnErrorOnEveryRank) {
  const BoxCopy good{0, 0, {{0, 0}, {2, 3}}, 0, {{0, 0}, {2, 3}}};
  const auto refusal = [&](const auto& spoil) {
    BoxCopy bad = good;
    if (odd()) spoil(bad);
    return thrown<InvalidArgument>([&] { BoxRoute::by_request(world(), {good, bad}); });
  };
  EXPECT_SAYS(refusal([](BoxCopy& copy) { copy.axes = {1, 0}; }),
              "copy 1: its target has 2 points on axis 0, but its source has 3 on axis 1");
  EXPECT_SAYS(refusal([](BoxCopy& copy) { copy.axes = {0, 0}; }), "must name each axis once");
  EXPECT_SAYS(refusal([](BoxCopy& copy) { copy.reversed = {1}; }), "reversed has 1 entries");
  EXPECT_SAYS(refusal([](BoxCopy& copy) { copy.source.begin[1] = -1; }), "no part of an array");
  EXPECT_SAYS(refusal([](BoxCopy& copy) { copy.rank = world().size(); }), "copy 1: rank");
}

TEST(BoxRoutes, ABoxOutsideItsArrayIsNamedAndNothingIsWritten) {
  const Array in = Array::filled({4}, 1);
  const Array out = Array::filled({4}, 2);
  const BoxCopy good{next_rank(), 0, {{0}, {2}}, 0, {{0}, {2}}};
  for (const bool is_source : {true, false}) {
    BoxCopy bad = good;
    if (odd()) (is_source ? bad.source : bad.target) = {{3}, {5}};
    const BoxRoute route = BoxRoute::by_request(world(), {good, bad});
    const std::string message =
        thrown<Error>([&] { copy_boxes(world().checked(), route, in.tensor(), out.tensor()); });
    EXPECT_SAYS(message, "copy 1 of rank " + std::to_string(world().size() - 1));
    EXPECT_SAYS(message, is_source ? "from [3] to [5] in input 0" : "from [3] to [5] in output 0");
    EXPECT_EQ(out.values<int>(), std::vector<int>(4, 2));
  }
}

TEST(BoxRoutes, TheTwoEndsOfACopyMustHaveOneType) {
  const Group group = fresh_group();
  const BoxRoute route = BoxRoute::by_request(group, {{next_rank(), 0, {{0}, {2}}, 0, {{0}, {2}}}});
  const Array in = for_good(Array::filled({2}, 1));
  const Array out = for_good(Array::filled({2}, 2.F));
  EXPECT_SAYS(thrown<Error>([&] { copy_boxes(group.checked(), route, in.tensor(), out.tensor()); }),
              "type");
  EXPECT_EQ(out.values<float>(), std::vector<float>(2, 2));
}

/// What `body` leaves allocated. It is 0 where a sanitizer has the heap.
template <class Body>
Index bytes_kept_by(const Body& body) {
  const auto in_use = [] { return static_cast<Index>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const Index before = in_use();
  const auto kept = body();
  return in_use() - before;
}

Grid cubes(Index per_axis, Index cells, Index halo) {
  std::vector<Box> boxes;
  for (Index n = 0; n < per_axis * per_axis * per_axis; ++n) {
    const Shape at{n / per_axis / per_axis * cells, n / per_axis % per_axis * cells,
                   n % per_axis * cells};
    boxes.push_back({at, {at[0] + cells, at[1] + cells, at[2] + cells}});
  }
  return Grid::from_boxes(Shape(3, per_axis * cells), boxes, std::vector<int>(boxes.size()))
      .periodic({1, 1, 1})
      .with_halo({halo, halo, halo});
}

TEST(ManyBoxes, TakeLessMemoryThanTheirField) {
  REQUIRE_RANKS(ranks == 1 && test_memory() == Memory::host);
  const Grid grid = cubes(22, 4, 1);
  const Array field = Array::filled({Index{22} * 22 * 22, 6, 6, 6}, 1.0);
  const Index bytes = field.tensor().size() * 8;
  const auto kept_by = [&](const auto& call) {
    return bytes_kept_by([&] { return prepare(fresh_group(), call); });
  };
  EXPECT_LT(kept_by([&](const Group& g) { fill_halo(g, grid, field.tensor()); }), bytes);
  EXPECT_LT(kept_by([&](const Group& g) { fold_halo(g, grid, field.tensor(), Combine::max); }),
            bytes);
}

TEST(ManyBoxes, OfOneCellTakeMemoryInProportion) {
  REQUIRE_RANKS(ranks == 1 && test_memory() == Memory::host);
  const Grid grid = cubes(8, 1, 4);
  const Array field = Array::filled({512, 9, 9, 9}, 1.0);
  const auto fill = [&](const Group& g) { fill_halo(g, grid, field.tensor()); };
  // Each point is a copy of its own, whose two ends take 16 bytes each.
  EXPECT_LT(bytes_kept_by([&] { return prepare(fresh_group(), fill); }),
            6 * field.tensor().size() * 8);
}

}  // namespace
}  // namespace riffle::test
