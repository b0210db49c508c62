#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

/// The slowest rank's time for one call, over `calls` in a row.
double time_of(const Contender& contender, int calls) {
  const int bursts = contender.untimed ? calls : 1;
  double seconds = 0;
  for (int burst = 0; burst < bursts; ++burst) {
    if (contender.untimed) contender.untimed();
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < calls / bursts; ++i) contender.run();
    seconds += (MPI_Wtime() - start) / calls;
  }
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

void check(const std::string& name, const Workload& workload,
           const std::vector<Contender>& contenders) {
  std::uint64_t expected = 0;
  for (const Contender& contender : contenders) {
    workload.reset();
    if (contender.untimed) contender.untimed();
    contender.run();
    const std::uint64_t digest = workload.digest();
    if (&contender == contenders.data()) expected = digest;
    if (digest == expected) continue;
    throw std::runtime_error(name + ": " + contender.name + " and " + contenders[0].name +
                             " differ");
  }
}

}  // namespace

Result measure(const std::string& name, const Workload& workload, int rounds) {
  std::vector<Contender> contenders = workload.baselines;
  contenders.push_back(workload.riffle);
  check(name, workload, contenders);
  contenders.insert(contenders.end(), workload.extras.begin(), workload.extras.end());
  const Index bytes = workload.output_bytes;
  if (workload.on_host) {
    const Bytes from(bytes, 1);
    const Bytes to(bytes, 2);
    contenders.push_back({"copy, memcpy", [=] { std::memcpy(to.data(), from.data(), bytes); }});
    contenders.push_back(
        {"copy, streaming", [=] { stream_copy(to.data(), from.data(), bytes), stream_fence(); }});
  }

  // Short calls are timed in bursts of about 2 ms, after a call that warms the cache.
  std::vector<int> calls;
  calls.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    const double once = std::min(time_of(contender, 1), time_of(contender, 1));
    calls.push_back(static_cast<int>(std::clamp(2e-3 / (once + 1e-7), 1.0, 2000.0)));
  }
  std::vector<std::vector<double>> samples(contenders.size());
  // What ran last leaves its mark on the cache, so the order changes, in the same way on all ranks.
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(rounds);
  for (int round = 0; round < rounds; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t i : order) {
      if (calls[i] > 1) contenders[i].run();
      samples[i].push_back(time_of(contenders[i], calls[i]));
    }
  }

  Result result{name, bytes, 0, 1e30, {"", 1e30}, {}};
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    std::sort(samples[i].begin(), samples[i].end());
    const Timing& timing =
        result.all.emplace_back(Timing{contenders[i].name, samples[i][rounds / 2]});
    if (i < workload.baselines.size() && timing.seconds < result.best.seconds) result.best = timing;
    if (i == workload.baselines.size()) result.riffle = timing.seconds;
    if (timing.name.rfind("copy", 0) == 0) result.copy = std::min(result.copy, timing.seconds);
  }
  return result;
}

}  // namespace riffle::bench
