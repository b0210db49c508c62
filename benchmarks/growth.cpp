// How the time grows with pending tasks, the tensors in a list, the calls in a body, messages that
// wait for their receiver, and routes that are alive.
#include <algorithm>
#include <cstdio>

#include <riffle/collectives.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/reductions.hpp>
#include <riffle/route.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

/// The columns of a matrix, which interleave in memory, as a list.
struct Columns {
  Columns(Index rows, Index count) : numbers(rows * count, 1) {
    for (Index i = 0; i < count; ++i) list.push_back(Tensor::wrap(&numbers[i], {rows}, {count}));
  }

  std::vector<int> numbers;
  std::vector<Tensor> list;
};

template <class Start>
void wait_for_each(Index count, const Start& start) {
  std::vector<Task> tasks(count);
  for (Index i = 0; i < count; ++i) tasks[i] = start(i);
  for (Task& task : tasks) task.wait();
}

using Work = std::function<void(const Columns& in, const Columns& out)>;

void time_work(const Group& world, const char* name, Index most, const Work& work) {
  double last = 0;
  for (Index count = std::min<Index>(1000, most); count <= most; count *= 10) {
    const Columns in(2, count);
    const Columns out(2, count);
    std::array<double, 3> samples{};
    for (double& seconds : samples) {
      MPI_Barrier(MPI_COMM_WORLD);
      const double start = MPI_Wtime();
      work(in, out);
      seconds = MPI_Wtime() - start;
      MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    std::sort(samples.begin(), samples.end());
    const double growth = last > 0 ? samples[1] / last : 1;
    last = samples[1];
    if (world.rank() != 0) continue;
    std::printf("%-32s %8lld %10.2f %8.1fx\n", name, static_cast<long long>(count), 1e3 * last,
                growth);
    std::fflush(stdout);
  }
}

}  // namespace

void time_growth(const Group& world, Index most) {
  const Group async = world.async();
  const int to = (world.rank() + 1) % world.size();
  const int from = (world.rank() + world.size() - 1) % world.size();
  if (world.rank() == 0)
    std::printf("%-32s %8s %10s %9s\n", "work", "count", "time (ms)", "growth");
  const auto size = [](const Columns& columns) { return static_cast<Index>(columns.list.size()); };
  time_work(world, "pending reductions", most, [&](const Columns& in, const Columns& out) {
    wait_for_each(size(in), [&](Index i) { return all_reduce(async, in.list[i], out.list[i]); });
  });
  time_work(
      world, "pending receives, then sends", most, [&](const Columns& in, const Columns& out) {
        const Index half = size(in) / 2;
        wait_for_each(2 * half, [&](Index i) {
          return i < half ? recv(async, out.list[i], from) : send(async, in.list[i - half], to);
        });
      });
  time_work(world, "tensors in a shift", most,
            [&](const Columns& in, const Columns& out) { shift(world, in.list, out.list); });
  time_work(world, "tensors in a reduction", most,
            [&](const Columns& in, const Columns& out) { all_reduce(world, in.list, out.list); });
  time_work(world, "calls in a body", most, [&](const Columns& in, const Columns& out) {
    prepare(world, [&](const Group& g) {
      for (Index i = 0; i < size(in) / 2; ++i) recv(g, out.list[i], from);
      for (Index i = 0; i < size(in) / 2; ++i) send(g, in.list[i], to);
    }).run();
  });
  time_work(world, "blocking messages", most, [&](const Columns& in, const Columns& out) {
    for (Index i = 0; i < size(in) && world.size() > 1 && world.rank() < 2; ++i) {
      world.rank() == 0 ? send(world, in.list[i], 1) : recv(world, out.list[i], 0);
    }
  });
  time_work(world, "routes alive", most, [&](const Columns& in, const Columns& /*out*/) {
    std::vector<Route> routes;
    routes.reserve(size(in));
    // Their lists differ in length, as those of a real code's routes do.
    const std::vector<int> ranks(1000, to);
    for (Index i = 0; i < size(in); ++i) {
      routes.push_back(
          Route::by_destination(world, Tensor::wrap(ranks.data(), {1 + i % 1000}, {1})));
    }
  });
}

}  // namespace riffle::bench
