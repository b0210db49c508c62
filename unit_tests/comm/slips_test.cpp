// Ordinary slips, which must give the right result or an error, and never a wrong result.
#include <cmath>
#include <numeric>

#include <riffle/shard.hpp>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

/// Two ranks' halves of a square, cut across its second axis.
Domain halves(bool periodic, double low, double high) {
  return {Grid::blocks({4, 4}, {1, 2}).periodic({periodic, periodic}), {low, low}, {high, high}};
}

TEST(Slips, ABodyMakesOnlyCallsThatARunRepeats) {
  const Group row = world().split(0);
  const Array x = Array::filled({1, 1}, 0.5);
  const Array y = Array::filled({1, 1}, 0.0);
  const Domain line(Grid::compact({world().size()}, world().size()).periodic({true}), {0}, {1});
  const Route ghosts = Route::to_ghosts(world(), line, x.slice(0, 0, 0), 0.1);
  const auto record = [](const auto& call) {
    (void)prepare(world(), [&](const Group&) { call(); });
  };
  EXPECT_INVALID(record([&] { all_reduce(row, x.tensor(), y.tensor()); }), "another group");
  EXPECT_INVALID(record([&] { line.wrap(x.tensor()); }), "a local call");
  EXPECT_INVALID(record([&] { add_images(ghosts, x.slice(0, 0, 0)); }), "use fill_ghosts");
  EXPECT_INVALID(record([&] { shard(Sharding::blocks(1, 1), 0, x.tensor(), y.tensor()); }),
                 "a local call");
  EXPECT_INVALID(record([&] { Route::by_destination(row, {0}); }), "cannot be recorded");
  EXPECT_EQ(y.values<double>()[0], 0);
  EXPECT_EQ(all_reduce(row, 1), row.size());
}

TEST(Slips, MigrateAndExchangeShareOnlyARouteInPlace) {
  REQUIRE_RANKS(ranks == 2);
  const Route route = Route::by_destination(world(), {1, 0, 1, 0});
  const std::vector ids{10 * me(), 10 * me() + 1, 10 * me() + 2, 10 * me() + 3};
  const Array positions = Array::of({4}, ids);
  const Array before = Array::of({4}, ids);
  const Array after = Array::filled({4}, -1);
  migrate(world(), route, positions.tensor());
  EXPECT_INVALID(exchange(world(), route, before.tensor(), after.tensor()), "route.in_place()");
  EXPECT_INVALID(exchange_back(world(), route, before.tensor(), after.tensor()), "in_place()");
  EXPECT_INVALID(route.ragged(world(), {1, 1, 1, 1}), "route.in_place()");

  const Route both = route.in_place();
  exchange(world(), both, before.tensor(), after.tensor());
  EXPECT_EQ(after.values<int>(),
            (me() == 0 ? std::vector{11, 1, 13, 3} : std::vector{10, 0, 12, 2}));
  EXPECT_EQ(after.values<int>(), positions.values<int>());
  exchange(world(), both.ragged(world(), {1, 1, 1, 1}), before.tensor(), after.tensor());
  EXPECT_EQ(after.values<int>(), positions.values<int>());
  exchange_back(world(), both, positions.tensor(), after.tensor(), Combine::replace);
  EXPECT_EQ(after.values<int>(), ids);

  const Route other = Route::by_destination(world(), {1, 0, 1, 0});
  exchange(world(), other, before.tensor(), after.tensor());
  EXPECT_INVALID(migrate(world(), other, after.tensor()), "has already served exchange");
}

TEST(Slips, GhostsDoNotOverwriteParticlesThatHaveMigratedSince) {
  REQUIRE_RANKS(ranks == 2);
  const Domain line = Domain::blocks({0}, {2}, {2});
  const std::vector<double> before =
      me() == 0 ? std::vector{0.9, 1.5, 0.0, 0.0} : std::vector{1.1, 1.8, 0.0, 0.0};
  const Array x = Array::of({4, 1}, before);
  const Array late = Array::filled({4}, me());
  const Route old = Route::to_ghosts(world(), line, x.slice(0, 0, 2), 0.2);
  const Prepared update =
      prepare(world(), [&](const Group& g) { fill_ghosts(g, old, x.tensor()); });
  migrate(world(), Route::by_destination(world(), {me(), me()}), x.tensor());
  update.run();  // That has moved nothing.

  const Route home = Route::to_owners(world(), line, x.slice(0, 0, 2));
  const Prepared move = prepare(world(), [&](const Group& g) { migrate(g, home, x.tensor()); });
  update.run();
  move.run();
  const std::vector<double> moved = x.values<double>();
  const char* const words = "tensor 0 has migrated since the route was built";
  EXPECT_INVALID(update.run(), words);
  EXPECT_INVALID(fill_ghosts(world(), old, x.tensor()), words);
  EXPECT_INVALID(fill_ghosts(world().async(), old, {}, x.tensor()), words);
  EXPECT_INVALID(fold_ghosts(world(), old, x.tensor()), words);
  EXPECT_INVALID(
      exchange(world(), old, x.slice(0, 0, 2), Array::filled({old.rows_out(), 1}, 0.0).tensor()),
      words);
  EXPECT_INVALID(fill_ghosts(world(), old, Array::of({4, 1}, moved).tensor()), words);
  EXPECT_EQ(x.values<double>(), moved);
  fold_ghosts(world(), old, late.tensor());

  const Route fresh = Route::to_ghosts(world(), line, x.slice(0, 0, home.rows_out()), 0.2);
  migrate(world(), home, late.tensor());
  fill_ghosts(world(), fresh, x.tensor(), late.tensor());
  EXPECT_EQ(x.values<double>()[home.rows_out()], me() == 0 ? 1.1 : 0.9);
}

TEST(Slips, ARouteInPlaceLinesUpWithMigrateWhateverMoves) {
  Random random(seed() + me());
  for (int round = 0; round < 30; ++round) {
    std::vector<Index> to(random.between(0, 12));
    for (Index& rank : to) rank = random.one_in(2) ? me() : random.between(-1, world().size() - 1);
    const Route route = Route::by_destination(world(), to).in_place();
    std::vector<int> ids(std::max(route.rows_in(), route.rows_out()));
    std::iota(ids.begin(), ids.end(), 100 * me());
    const Array field = Array::of({static_cast<Index>(ids.size())}, ids);
    const Array copy = Array::filled({route.rows_out()}, -1);
    exchange(world(), route, field.slice(0, 0, route.rows_in()), copy.tensor());
    migrate(world(), route, field.tensor());
    ids = field.values<int>();
    ids.resize(route.rows_out());
    EXPECT_EQ(copy.values<int>(), ids);
  }
}

TEST(Slips, ANanWinsWhereRowsAreCombined) {
  const Route twice = Route::by_pairs(world(), 2, {0, 0, 1, 1}, {me(), me(), me(), me()});
  for (const Combine combine : {Combine::min, Combine::max}) {
    const Array copies = Array::of<double>({4}, {NAN, 1, 1, NAN});
    const Array rows = Array::filled({2}, 0.5);
    exchange_back(world(), twice, copies.tensor(), rows.tensor(), combine);
    for (const double value : rows.values<double>()) EXPECT_TRUE(std::isnan(value));
  }
}

TEST(Slips, ANegativePeerIsNotTakenForNoRank) {
  static_assert(no_rank == MPI_PROC_NULL);
  const Array x = Array::filled({1}, 0);
  EXPECT_INVALID(recv(world(), x.tensor(), MPI_ANY_SOURCE), "cannot take MPI_ANY_SOURCE");
  EXPECT_INVALID(send(world(), x.tensor(), -7), "-7, which is neither a rank nor riffle::no_rank");
}

TEST(Slips, BoxesThatOverlapOnADiagonalAreRefused) {
  std::array<int, 49> a{};
  const Tensor upper = Tensor::wrap(&a[1], {6, 6}, {7, 1});
  const Tensor lower = Tensor::wrap(&a[7], {6, 6}, {7, 1});
  EXPECT_INVALID(shift(world(), upper, lower), "overlaps");
  EXPECT_INVALID(shard(Sharding::blocks(6, 1), 0, upper, lower), "overlaps");
}

TEST(Slips, APendingTasksTensorsAreNotForOtherCalls) {
  std::array<int, 3> numbers{1, 0, 0};
  const auto number = [&](int i) { return Tensor::wrap(&numbers[i], {1}, {1}); };
  const Prepared reads_it =
      prepare(world(), [&](const Group& g) { shift(g, number(1), number(2)); });
  const Prepared sum =
      prepare(world(), [&](const Group& g) { all_reduce(g, number(0), number(1)); });
  for (const bool is_prepared : {false, true}) {
    Task task = is_prepared ? sum.start() : all_reduce(world().async(), number(0), number(1));
    const char* const words = "overlaps an output of a pending all_reduce";
    EXPECT_INVALID(shift(world(), number(1), number(2)), words);
    EXPECT_INVALID(broadcast(world(), number(1), 0), words);
    EXPECT_INVALID(shard(Sharding::blocks(1, 1), 0, number(1), number(2)), words);
    EXPECT_INVALID(reads_it.run(), words);
    EXPECT_INVALID(shift(world(), number(2), number(0)), "overlaps an input of a pending");
    shift(world(), number(0), number(2));
    task.wait();
    reads_it.run();
    EXPECT_EQ(numbers[2], world().size());
  }
}

TEST(Slips, EveryPendingColumnOfAMatrixIsCompared) {
  constexpr int columns = 100;
  std::vector<int> matrix(std::size_t{4} * 2 * columns);
  std::vector<int> four(4, 7);
  const Group alone = world().split(me());
  std::vector<Task> tasks;
  tasks.reserve(columns);
  for (int column = 0; column < columns; ++column) {
    tasks.push_back(recv(alone.async(), Tensor::wrap(&matrix[column], {4}, {2 * columns}), 0));
  }
  for (int first = 0; first < 4 * 2 * columns - 3; ++first) {
    const auto read = [&] { shift(alone, Tensor::wrap(&matrix[first], {4}, {1}), four); };
    const bool is_free = first % (2 * columns) >= columns && (first + 3) % (2 * columns) >= columns;
    EXPECT_SAYS(thrown<InvalidArgument>(read),
                is_free ? "(nothing)" : "overlaps an output of a pending recv")
        << first;
  }
  for (int column = 0; column < columns; ++column) send(alone, four, 0);
}

TEST(Slips, GhostsReachPastAnOpenEdge) {
  REQUIRE_RANKS(ranks == 2);
  const Array mine = Array::of<double>({1, 2}, {4.6, me() == 0 ? 1.9 : 2.1});
  EXPECT_EQ(Route::to_owners(world(), halves(false, 0, 4), mine.tensor()).send_counts()[me()], 1);
  EXPECT_EQ(Route::to_ghosts(world(), halves(false, 0, 4), mine.tensor(), 0.5).rows_out(), 1);
}

TEST(Slips, AnImageIsNeverInsideItsHoldersBox) {
  REQUIRE_RANKS(ranks == 2);
  const Domain domain = halves(true, -3.3, 7.1);
  const Array mine = Array::of<double>({1, 2}, {-3.3, me() == 0 ? -1.0 : 4.0});
  const Route route = Route::to_ghosts(world(), domain, mine.tensor(), 0.5);
  const Array ghost = Array::filled({1, 2}, 0.0);
  exchange(world(), route, mine.tensor(), ghost.tensor());
  add_images(test_stream(), route, ghost.tensor());
  const double x = ghost.read(true).as<double>()[0];
  EXPECT_GE(x, 7.1);
  EXPECT_NEAR(x, 7.1, 1e-14);
}

TEST(Slips, ACallWithoutAGroupStillNamesItselfAndItsRank) {
  const std::string rank = "(on rank " + std::to_string(me()) + " of MPI_COMM_WORLD)";
  const std::vector<std::pair<const char*, std::function<void()>>> mistakes{
      {"Sharding::blocks", [] { Sharding::blocks(-1, 1); }},
      {"Sharding::owner", [] { Sharding::blocks(1, 1).owner(5); }},
      {"Grid::box", [] { Grid::blocks({1}, {1}).box(5); }},
      {"Domain", [] { Domain::blocks({0}, {1}, {1}).low(5); }},
      {"partial", [] { partial(Tensor(), 1); }},
      {"Tensor::wrap", [] { Tensor::wrap(static_cast<int*>(nullptr), {1}, {1}); }},
      {"IndexList", [] { IndexList({~std::uint64_t{0}}).values(); }},
      {"shard", [] { shard(Sharding::blocks(1, 1), 5, Tensor(), Tensor()); }},
      {"barrier", [] { barrier(Group()); }},
      {"Group::with_timeout", [] { (void)world().with_timeout(Seconds(0)); }},
      {"Prepared", [] { Prepared().run(); }}};
  for (const auto& [call, mistake] : mistakes) {
    const std::string message = thrown<InvalidArgument>(mistake);
    EXPECT_SAYS(message, std::string("riffle::") + call);
    EXPECT_SAYS(message, rank);
  }
}

TEST(Slips, ADomainTooLongForItsCellsIsRefused) {
  EXPECT_INVALID(Domain(Grid::blocks({1024}, {2}), {-1e306}, {1e306}), "too long for a double");
}

}  // namespace
}  // namespace riffle::test
