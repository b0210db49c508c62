// How the time to build a route grows with its rows.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>

#include <riffle/reductions.hpp>
#include <riffle/route.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

void time_route(const Group& world, const char* name, Index rows,
                const std::function<Route()>& build) {
  std::array<double, 5> samples{};
  Index arriving = 0;
  for (double& seconds : samples) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    arriving = build().rows_out();
    seconds = all_reduce(world, MPI_Wtime() - start, Op::max);
  }
  std::sort(samples.begin(), samples.end());
  if (world.rank() != 0) return;
  std::printf("%-12s %10lld %10lld %10.2f %12.1f\n", name, static_cast<long long>(rows),
              static_cast<long long>(arriving), 1e3 * samples[2],
              1e9 * samples[2] / static_cast<double>(rows));
}

}  // namespace

// The cutoff stays the same share of the domain, so that the ghosts grow as the particles do.
void time_routes(const Group& world, Index most) {
  const int me = world.rank();
  const int ranks = world.size();
  const Domain domain(Grid::compact({120, 120, 120}, ranks).periodic({1, 1, 1}), {0, 0, 0},
                      {1, 1, 1});
  const std::vector<double> low = domain.low(me);
  const std::vector<double> high = domain.high(me);
  if (me == 0) {
    std::printf("%-12s %10s %10s %10s %12s\n", "route", "rows", "arriving", "ms", "ns per row");
  }
  for (Index rows = std::min<Index>(10000, most); rows <= most; rows *= 10) {
    std::mt19937_64 random(me);
    std::vector<std::array<double, 3>> x(rows);
    std::vector<Index> ids(rows);
    std::vector<Index> wanted(rows / 10);
    for (Index i = 0; i < rows; ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        x[i][axis] = std::uniform_real_distribution(low[axis] - 0.002, high[axis] + 0.002)(random);
      }
      ids[i] = i * ranks + me;
    }
    for (Index& id : wanted) id = static_cast<Index>(random() % (rows * ranks));
    const Sharding striped = Sharding::striped(rows * ranks, ranks);
    time_route(world, "to_owners", rows, [&] { return Route::to_owners(world, domain, x); });
    time_route(world, "to_ghosts", rows, [&] { return Route::to_ghosts(world, domain, x, 0.02); });
    time_route(world, "by_request", rows,
               [&] { return Route::by_request(world, striped, wanted); });
    time_route(world, "by_ids", rows, [&] { return Route::by_ids(world, ids, wanted); });
    time_route(world, "balanced", rows, [&] { return Route::balanced(world, ids); });
  }
}

}  // namespace riffle::bench
