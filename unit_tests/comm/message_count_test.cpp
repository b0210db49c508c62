// Counts messages through MPI's profiling interface.
#include "unit_tests/support/harness.hpp"
#include "unit_tests/support/mpi_log.hpp"

namespace riffle::test {
namespace {

Group over_messages() {
  GroupOptions options;
  options.transport = Transport::messages;
  options.checked = false;
  return fresh_group(options);
}

TEST(Halos, OfSmallFieldsTakeOneMessageForEachNeighbour) {
  REQUIRE_RANKS(ranks > 1 && test_memory() == Memory::host);
  const Group group = over_messages();
  const Grid grid = Grid::compact({8, 8, 8}, group.size()).periodic({1, 1, 1}).with_halo({1, 1, 1});
  const Array a = Array::filled(grid.local_extents(me()), 1.0);
  const Array b = Array::filled(grid.local_extents(me()), 1, Layout::left);
  const MpiLog log = logged([&] {
    fill_halo(group, grid, {a.tensor(), b.tensor()});
    fold_halo(group, grid, {a.tensor(), b.tensor()});
  });
  EXPECT_EQ(log.messages.size(), 2 * grid.neighbours(me()).size());
}

TEST(Halos, OfSlabsGoAsWholePlanesThatNeedNoStaging) {
  REQUIRE_RANKS(ranks > 2 && test_memory() == Memory::host);
  for (const Layout layout : {Layout::right, Layout::left}) {
    const Group group = over_messages();
    const Index ranks = group.size();
    const Grid slabs = layout == Layout::right ? Grid::blocks({3 * ranks, 70, 80}, {ranks, 1, 1})
                                               : Grid::blocks({70, 80, 3 * ranks}, {1, 1, ranks});
    const Grid grid = slabs.periodic({1, 1, 1}).with_halo({2, 2, 2});
    const Array swept = Array::filled(grid.local_extents(me()), 0.0, layout);
    const Array straight = Array::filled(grid.local_extents(me()), 0.0, layout);
    for (const Array* array : {&swept, &straight}) {
      array->write(Dense::noise(element_type_of<double>(), grid.local_extents(me()), me()));
    }
    fill_halo(group, grid, swept.tensor());
    EXPECT_EQ(group.buffer_bytes(), 0);
    fill_halo(group.async(), grid, straight.tensor()).wait();
    EXPECT_TRUE(swept.values<std::uint64_t>() == straight.values<std::uint64_t>());
  }
}

// Each neighbour takes one persistent send, and one persistent receive.
TEST(Halos, TakeOneMessageForEachNeighbourAtAnySizeOncePrepared) {
  REQUIRE_RANKS(ranks > 1 && test_memory() == Memory::host);
  const Index ranks = world().size();
  for (const Index width : {4, 3000, 100000}) {
    const Group group = over_messages();
    std::vector<Box> boxes;
    std::vector<int> owners;
    for (Index box = 0; box < 2 * ranks; ++box) {
      boxes.push_back({{box, 0}, {box + 1, width}});
      owners.push_back(static_cast<int>(box % ranks));
    }
    const Grid cells =
        Grid::from_boxes({2 * ranks, width}, boxes, owners).periodic({1, 0}).with_halo({1, 0});
    const Array a = Array::filled({2, 3, width}, 1.0);
    const Array b = Array::filled({2, 3, width + 1}, 1.0);
    const Prepared step = prepare(group, [&](const Group& g) {
      fill_halo(g, {cells, cells.staggered({0, 1})}, {a.tensor(), b.tensor()});
    });
    const MpiLog log = logged([&] {
      step.run();
      step.start().wait();
    });
    const auto neighbours = static_cast<Index>(cells.neighbours(me()).size());
    EXPECT_EQ(log.messages.size(), 2 * neighbours);
    EXPECT_EQ(log.requests_started, 4 * neighbours);
    const Index leaves_and_arrives = Index{2} * 4 * 8 * (2 * width + 1);
    EXPECT_LE(group.buffer_bytes(), leaves_and_arrives + 2 * neighbours * 600);
  }
}

// Beside its header and its data, a leg takes a confirmation only if MPI may read it in place.
TEST(LongLegs, AreConfirmedOnlyIfTheyMayNotBeStaged) {
  REQUIRE_RANKS(ranks == 2 && test_memory() == Memory::host);
  const Group group = over_messages();
  const Array wide = Array::filled({2, 20000}, 1.0), wide_out = Array::filled({2, 20000}, 0.0);
  const Array thin = Array::filled({2, 100}, 1.0), thin_out = Array::filled({2, 100}, 0.0);
  const auto messages_of = [](const Group& g, const In& in, const Out& out) {
    return logged([&] { all_to_all(g, in, out).wait(); }).messages.size();
  };
  EXPECT_EQ(messages_of(group, wide.tensor(), wide_out.tensor()), 3);
  EXPECT_EQ(messages_of(group.async(), wide.tensor(), wide_out.tensor()), 2);
  EXPECT_EQ(
      messages_of(group, {thin.tensor(), wide.tensor()}, {thin_out.tensor(), wide_out.tensor()}),
      2);
  EXPECT_EQ(
      messages_of(group, {wide.tensor(), thin.tensor()}, {wide_out.tensor(), thin_out.tensor()}),
      2);
}

TEST(Halos, OfDifferentPreparedCallsAreToldApartThoughTheirMessagesNeverMeet) {
  REQUIRE_RANKS(ranks == 2 && test_memory() == Memory::host);
  const Grid grid = Grid::blocks({2, 10000}, {2, 1}).with_halo({1, 0});
  const Array x = for_good(Array::filled({3, 10000}, 1.0));
  const auto fill = [&](const Group& g) { fill_halo(g, grid, x.tensor()); };
  for (const bool is_prepared : {true, false}) {
    const Group group = over_messages().with_timeout(Seconds(10));
    const std::array steps{prepare(group, fill), prepare(group, fill)};
    EXPECT_MISMATCH(me() == 0 || is_prepared ? steps[me()].run() : fill(group),
                    is_prepared ? "the one prepared as call" : "the mode");
  }
}

}  // namespace
}  // namespace riffle::test
