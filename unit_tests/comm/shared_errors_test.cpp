// An error on one rank, in `prepare` or in building a route or a grid, reaches all of them at once.
#include <numeric>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

TEST(SharedErrors, AGroupWorksOnAfterOneRanksBodyWasWrong) {
  REQUIRE_RANKS(ranks > 1);
  const Array x = Array::filled({3}, 1);
  const Array y = Array::filled({3}, 0);
  const auto error_with = [&](bool is_pair, const auto& odd_body) {
    std::string message = thrown<std::exception>([&] {
      (void)prepare(world(), [&](const Group& g) {
        if (odd()) return odd_body(g);
        is_pair ? shift(g, x.tensor(), y.tensor()) : all_reduce(g, x.tensor(), y.tensor());
      });
    });
    EXPECT_EQ(all_reduce(world(), 1), world().size());
    return message;
  };
  EXPECT_SAYS(error_with(false, [](const Group&) {}), "the number of collectives");
  for (const bool is_pair : {false, true}) {
    EXPECT_SAYS(error_with(is_pair, [](const Group&) {}), "riffle::prepare");
    EXPECT_SAYS(error_with(is_pair, [](const Group& g) { (void)all_reduce(g, 1); }),
                "cannot be recorded");
    EXPECT_SAYS(error_with(is_pair, [](const Group&) { throw std::logic_error("no mesh"); }),
                "no mesh");
  }
}

TEST(SharedErrors, AllLearnOfOneRanksBadList) {
  const int ranks = world().size();
  const Index bad = odd() ? ranks : 0;
  std::vector<Index> everyone(ranks);
  std::iota(everyone.begin(), everyone.end(), 0);
  const Sharding rows = Sharding::blocks(ranks, ranks);
  EXPECT_INVALID(Route::by_destination(world(), {bad}), "by_destination");
  EXPECT_INVALID(Route::by_destination(world(), {bad}, everyone), "by_destination");
  EXPECT_INVALID(Route::by_pairs(world(), 1, {0}, {bad}), "by_pairs");
  EXPECT_INVALID(Route::by_splits(world(), std::vector<Index>(ranks, -bad)), "by_splits");
  EXPECT_INVALID(Route::by_request(world(), rows, {bad}), "by_request");
  EXPECT_INVALID(Route::balanced(world(), std::vector<double>{odd() ? -1.0 : 1.0}), "balanced");
  EXPECT_INVALID(Route::by_destination(world(), {0}).ragged(world(), {-bad}), "ragged");
  EXPECT_EQ(all_reduce(world(), 1), ranks);
}

TEST(SharedErrors, AllLearnOfOneRanksBadBox) {
  const Index ranks = world().size();
  EXPECT_INVALID(Grid::gathered(world(), {ranks}, Box{{me()}, {me() + (odd() ? 2 : 1)}}),
                 "Grid::gathered");
  if (ranks > 1) {
    EXPECT_INVALID(Grid::gathered(world(), {ranks}, Box{{0}, {1}}), "Grid::gathered");
  }
  EXPECT_EQ(all_reduce(world(), 1), ranks);
}

}  // namespace
}  // namespace riffle::test
