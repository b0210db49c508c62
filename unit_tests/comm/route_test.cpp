// Routes from lists: cases with known answers, and what they refuse.
#include <cmath>

#include "comm/src/runtime/group/group_state.hpp"
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using Reals = std::vector<double>;

TEST(Routes, DeliverRowsInTheOrderAskedFor) {
  REQUIRE_RANKS(ranks == 2);
  const Route route = Route::by_request(world(), Sharding::blocks(4, 2),
                                        me() == 0 ? IndexList{3, 0, 3} : IndexList());
  const Array held = Array::of<int>({2}, {10 + 2 * me(), 11 + 2 * me()});
  const Array asked = Array::filled({route.rows_out()}, -1);
  exchange(world(), route, held.tensor(), asked.tensor());
  EXPECT_EQ(asked.values<int>(), (me() == 0 ? std::vector{13, 10, 13} : std::vector<int>()));
  const Array sums = Array::filled({2}, 0);
  exchange_back(world(), route, Array::filled({route.rows_out()}, 1).tensor(), sums.tensor());
  EXPECT_EQ(sums.values<int>(), (me() == 0 ? std::vector{1, 0} : std::vector{0, 2}));
}

TEST(Routes, SumManySmallGradientsWithoutLosingAny) {
  const Route route = Route::by_request(world(), Sharding::blocks(1, world().size()),
                                        std::vector<int>(odd() ? 300 : 0));
  const Array ones = Array::filled({route.rows_out(), 2}, BFloat16(1.0F));
  const Array sums = Array::filled({route.rows_in(), 2}, BFloat16(0.0F));
  exchange_back(world(), route, ones.tensor(), sums.tensor());
  for (const BFloat16 sum : sums.values<BFloat16>()) EXPECT_EQ(static_cast<float>(sum), 300);
}

TEST(Routes, NameAnIdWithNoOwnerOrTwoOnEveryRank) {
  const std::vector<std::uint64_t> own{~std::uint64_t{0} - me()};
  EXPECT_INVALID(
      Route::by_ids(world(), own, odd() ? IndexList{7} : IndexList()),
      "needed_ids[0] of rank " + std::to_string(world().size() - 1) + " is 7, which no rank owns");
  const std::vector<std::uint64_t> twice(me() == 0 ? 2 : 1, own[0]);
  EXPECT_INVALID(Route::by_ids(world(), twice, own),
                 "is 18446744073709551615, which rank 0 owns twice");
  if (world().size() > 1) {
    EXPECT_INVALID(Route::by_ids(world(), {me() < 2 ? -5 : me()}, {}),
                   "is -5, which ranks 0 and 1 both own");
  }
  EXPECT_EQ(Route::by_ids(world(), own, own).rows_out(), 1);
}

TEST(Routes, ByIdsTakeMemoryInProportionToARanksOwnIds) {
  const Group group = fresh_group();
  const Index count = 2000;
  Shape ids = iota(count, me() * count);
  for (Index& id : ids) id <<= 40;
  Shape needed = iota(count, (me() + 1) % group.size() * count);
  for (Index& id : needed) id <<= 40;
  const Index before = group.buffer_bytes();
  const Route route = Route::by_ids(group, ids, needed);
  EXPECT_LT(group.buffer_bytes() - before, 400 * count);
}

TEST(Routes, RefuseWhatTheyCannotFollow) {
  const Group& g = world();
  const Sharding sharding = Sharding::blocks(4, g.size());
  EXPECT_INVALID(Route::by_request(g, sharding, Array::of<int>({2}, {0, 4}).tensor()),
                 "positions[1] is 4, which is outside length 4");
  EXPECT_INVALID(Route::by_request(g, Sharding::blocks(4, 99), {0}), "sharding is for 99 ranks");
  EXPECT_INVALID(Route::balanced(g, Array::of<float>({2}, {1, -2}).tensor()), "weights[1] is -2");
  EXPECT_INVALID(Route::balanced(g, Reals{NAN}), "weights[0] is nan");
  EXPECT_INVALID(Route::balanced(g, Reals{1e308, 1e308}), "overflows a double");
  EXPECT_INVALID(Route::balanced(g, Array::filled({1, 1}, 1.0).tensor()),
                 "real numbers on one axis");

  const Route two = Route::by_destination(g, {0, 0});
  EXPECT_INVALID(two.ragged(g, {1}), "counts has 1 entries, but the route takes 2 rows");
  EXPECT_INVALID(two.ragged(g, {1, -3}), "counts[1] is -3");
  const Array field = Array::filled({99}, 0);
  EXPECT_INVALID(migrate(g, two.ragged(g, {1, 1}), field.tensor()), "must stay in order");
  EXPECT_INVALID(migrate(g, Route::by_request(g, sharding, {0}), field.tensor()),
                 "Route::by_request, whose rows may repeat");
  EXPECT_INVALID(add_images(two, Array::filled({1, 1}, 0.0).tensor()),
                 "only Route::to_ghosts has images");
  const Array turned = Array::filled({3, 2}, 0);
  EXPECT_INVALID(exchange(g, two, turned.tensor(), Array::filled({5, 2}, 0).tensor()),
                 "has 3 rows, but the route takes 2; rows are on axis 0 of its shape [3, 2]");
  EXPECT_INVALID(exchange(g, two, turned.tensor(), Array::filled({3, 7}, 0).tensor()),
                 "may differ only on axis 0, where the rows are");
}

TEST(Routes, BalanceWeightsOfVeryDifferentSizes) {
  const auto weight = [](Index id) { return std::ldexp(1.0 / 3, static_cast<int>(id * 37 % 40)); };
  const Shape ids = iota(3000, 3000 * Index{me()});
  Reals weights;
  for (const Index id : ids) weights.push_back(weight(id));
  const Route route = Route::balanced(world(), Array::of({3000}, weights).tensor());
  Shape mine(route.rows_out());
  exchange(world(), route, ids, mine);
  EXPECT_EQ(mine, iota(route.rows_out(), exclusive_scan(world(), route.rows_out())));
  double load = 0;
  for (const Index id : mine) load += weight(id);
  EXPECT_LE(load, all_reduce(world(), load, Op::avg) + std::ldexp(1.0 / 3, 39));
}

TEST(Routes, FindTheirPartnersByConsensusAgainAndAgain) {
  const ScopedTuning scope;
  detail::tuning().whole_group_ranks = 0;
  const int ranks = world().size();
  for (int round = 0; round < 200; ++round) {
    Shape sent(ranks);
    Shape expected(ranks);
    sent[(me() + round) % ranks] = round + me();
    const int from = (me() + ranks - round % ranks) % ranks;
    expected[from] = round + from;
    EXPECT_EQ(Route::by_splits(world(), sent).recv_counts(), expected);
  }
}

TEST(Migration, IntoAnArrayThatIsTooShortCanBeMadeAgain) {
  const int ranks = world().size();
  const Route route = Route::by_destination(world(), {ranks - 1, me(), ranks - 1});
  const Index needed = std::max<Index>(route.rows_out(), 3);
  std::vector<int> values{3 * me(), 3 * me() + 1, 3 * me() + 2};
  values.resize(needed);
  const Array field = Array::of({needed}, values);
  // In checked mode all ranks learn of it. Otherwise the others go on waiting.
  if (odd() || detail::Access::is_checked(world())) {
    EXPECT_INVALID(migrate(world(), route, field.slice(0, 0, odd() ? needed - 1 : needed)),
                   "but needs " + std::to_string(2 * ranks + 1));
    EXPECT_EQ(field.values<int>(), values);
  }
  migrate(world(), route, field.tensor());
  values = field.values<int>();
  values.resize(route.rows_out());
  std::vector<int> expected{3 * me() + 1};
  if (odd()) expected = {3 * me(), 3 * me() + 1, 3 * me() + 2};
  for (int r = 0; odd() && r < me(); ++r) expected.insert(expected.end(), {3 * r, 3 * r + 2});
  EXPECT_EQ(values, expected);
}

}  // namespace
}  // namespace riffle::test
