// Routes by buckets: what crosses, and what they refuse. The property tests check their results.
#include "comm/src/runtime/group/group_state.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

Sharding two_buckets_each() { return Sharding::blocks(Index{2} * world().size(), world().size()); }

TEST(Buckets, ARowCrossesToARankOnce) {
  const Array ids = Array::of<int>({2, 3}, {0, 1, 0, -1, 1, -1});
  const Route route = Route::by_buckets(world(), two_buckets_each(), ids.tensor());
  EXPECT_EQ(route.send_counts()[0], 2);
  EXPECT_EQ(route.rows_out(), me() == 0 ? 4 * world().size() : 0);
}

TEST(Buckets, ABadIdIsAnErrorOnEveryRank) {
  for (const int id : {-2, 2 * world().size()}) {
    const Array ids = Array::of<int>({2, 2}, {0, 1, odd() ? id : 0, 0});
    EXPECT_INVALID(Route::by_buckets(world(), two_buckets_each(), ids.tensor()),
                   "the id of row 1, entry 0, is " + std::to_string(id));
  }
  const Array huge = Array::filled({1}, ~std::uint64_t{0});
  EXPECT_INVALID(Route::by_buckets(world(), two_buckets_each(), huge.tensor()),
                 "the id of row 0 is");
  EXPECT_INVALID(Route::by_buckets(world(), two_buckets_each(), Array::filled({1}, 0.F).tensor()),
                 "ids must be integers");
  EXPECT_INVALID(Route::by_buckets(world(), two_buckets_each(), huge.tensor(), {0}), "align is 0");
}

TEST(Buckets, TooManyRowsAreAnErrorOnEveryRank) {
  const Array ids = Array::filled({3}, 0);
  const Index rows = Index{3} * world().size();
  EXPECT_INVALID(Route::by_buckets(world(), two_buckets_each(), ids.tensor(), {1, rows - 1}),
                 "rank 0 gets " + std::to_string(rows) + " rows");
  EXPECT_INVALID(Route::by_buckets(world(), two_buckets_each(), ids.tensor(), {64, 63}),
                 "with padding take 64, but its capacity is 63");
  EXPECT_EQ(Route::by_buckets(world(), two_buckets_each(), ids.tensor(), {1, rows}).rows_out(),
            rows);
}

TEST(Buckets, AWeightedCallThatIsRefusedCanBeMadeAgain) {
  const Route route =
      Route::by_buckets(world(), two_buckets_each(), Array::filled({2, 3}, 2 * me()).tensor());
  const Array held = Array::filled({6}, 2.F);
  const Array sums = Array::filled({2}, 1.F);
  const Array weights = Array::filled({2, 3}, 0.5F);
  if (odd() && !detail::Access::is_checked(world())) {
    EXPECT_INVALID(exchange_back(world(), route, held.tensor(), sums.tensor(),
                                 Array::filled({3, 2}, 1.F).tensor()),
                   "the weights have shape [3, 2], but the ids have 2 rows of 3");
    EXPECT_INVALID(
        exchange_back(world(), route, held.tensor(), sums.slice(0, 0, 1), weights.tensor()),
        "the route takes 2");
    EXPECT_INVALID(exchange_back(world(), route, Array::filled({6}, 2).tensor(),
                                 Array::filled({2}, 2).tensor(), weights.tensor()),
                   "must be floating");
  }
  exchange_back(world(), route, held.tensor(), sums.tensor(), weights.tensor());
  EXPECT_EQ(sums.values<float>(), std::vector<float>(2, 4));
  EXPECT_INVALID(Route::by_destination(world(), {0}).bucket_counts(),
                 "only Route::by_buckets has buckets");
}

}  // namespace
}  // namespace riffle::test
