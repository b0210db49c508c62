// Memory that is held follows what is alive, and input past a limit is refused before any is taken.
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

TEST(Proportion, ASmallRouteDoesNotKeepALargeOnesMemory) {
  const Group group = fresh_group();
  std::vector<Index> to(200000);
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = static_cast<Index>(i % 2) - 1;
  std::vector<Route> kept;
  for (int step = 0; step < 20; ++step) {
    Route::by_destination(group, to);
    kept.push_back(Route::by_destination(group, {0, -1, 0, -1, 0, -1, 0, -1}));
  }
  group.release_buffers();
  EXPECT_LT(group.buffer_bytes(), 1 << 20);
}

TEST(Proportion, ACutoffInTheWrongUnitsIsRefused) {
  const Domain box(Grid::compact({8, 8, 8}, world().size()).periodic({true, true, true}), {0, 0, 0},
                   {1, 1, 1});
  const Array x = Array::filled({100000, 3}, 0.5);
  EXPECT_INVALID(Route::to_ghosts(world(), box, x.tensor(), 40), "there can be 20000000 in all");
}

TEST(Proportion, AHaloOfManyPeriodsIsRefused) {
  const Grid thin = Grid::blocks({2, 1, 1}, {2, 1, 1});
  EXPECT_INVALID((void)thin.periodic({true, true, true}).with_halo({50, 50, 50}),
                 "periodic images");
  EXPECT_INVALID((void)thin.with_halo({Index{1} << 40, 0, 0}).periodic({true, false, false}),
                 "periodic images");
  EXPECT_EQ(thin.periodic({true, true, true}).with_halo({10, 10, 10}).local_extents(0)[1], 21);
}

TEST(Proportion, ASenderDoesNotRunAheadOfItsReceiverForEver) {
  REQUIRE_RANKS(ranks == 2 && world().backend(Memory::host) != "messages");
  const Group group = fresh_group();
  static std::vector<char> bytes(16 << 10);
  const Tensor message = Tensor::wrap(bytes.data(), {bytes.size()}, {1});
  const auto flood = [&] {
    for (int i = 0; i < 5000; ++i) send(group.with_timeout(Seconds(0.2)), message, 1);
  };
  if (me() == 0) {
    EXPECT_SAYS(thrown<Timeout>(flood), "riffle::send");
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace riffle::test
