// Times each workload once on a simulated cluster, from a moment at which all ranks start together.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <stdexcept>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

namespace s4u = simgrid::s4u;

double started_at = 0;

/// What a message costs the rank at each of its ends. On a node, the sender also copies it.
void charge_for_messages() {
  constexpr double far_seconds = 0.4e-6;
  constexpr double near_seconds = 0.1e-6;
  constexpr double copy_bytes_per_second = 10e9;
  for (const SmpiOperation operation :
       {SmpiOperation::SEND, SmpiOperation::ISEND, SmpiOperation::RECV}) {
    const double seconds_per_byte =
        operation == SmpiOperation::RECV ? 0 : 1 / copy_bytes_per_second;
    smpi_register_op_cost_callback(
        operation, [=](std::size_t bytes, s4u::Host* from, s4u::Host* to) {
          return from == to ? near_seconds + static_cast<double>(bytes) * seconds_per_byte
                            : far_seconds;
        });
  }
}

double latest(double seconds) {
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/// The slowest rank's. Ranks sleep before and after, so that no other message is on its way.
double simulated_seconds(const Workload& workload, const Contender& contender) {
  constexpr double pause = 1;
  workload.reset();
  started_at = latest(s4u::Engine::get_clock()) + pause;
  s4u::this_actor::sleep_until(started_at);
  contender.run();
  const double seconds = s4u::Engine::get_clock() - started_at;
  s4u::this_actor::sleep_until(started_at + pause);
  return latest(seconds);
}

void simulate(const std::vector<std::string>& only) {
  // Shared memory would cost nothing in the model, so a node's ranks send messages too.
  const Group world(MPI_COMM_WORLD, {Transport::messages});
  const bool prints = world.rank() == 0;
  if (prints) {
    std::printf("%d simulated ranks\n%-22s %11s %11s  %-20s %7s\n", world.size(), "workload",
                "riffle (us)", "best (us)", "best baseline", "faster");
  }
  for (const auto& [name, make] : cluster_workloads({world, false, false})) {
    const auto names_it = [&name = name](const std::string& part) {
      return name.find(part) != std::string::npos;
    };
    // SimGrid's own non-blocking collectives send a message to every rank, unlike a real MPI's.
    if (names_it("async") || (!only.empty() && std::none_of(only.begin(), only.end(), names_it)))
      continue;
    const Workload workload = make();
    Timing best{"", 1e30};
    for (const Contender& baseline : workload.baselines) {
      const double seconds = simulated_seconds(workload, baseline);
      if (seconds < best.seconds) best = {baseline.name, seconds};
    }
    const std::uint64_t expected = workload.digest();
    const double seconds = simulated_seconds(workload, workload.riffle);
    if (workload.digest() != expected) throw std::runtime_error(name + ": Riffle and MPI differ");
    if (!prints) continue;
    std::printf("%-22s %11.1f %11.1f  %-20s %6.2fx\n", name.c_str(), 1e6 * seconds,
                1e6 * best.seconds, best.name.c_str(), best.seconds / seconds);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace riffle::bench

// The linker puts these two in the place of `sched_yield` and of the steady clock.
extern "C" {

// Time passes where a rank polls in vain. Polls grow rarer in a long call, to keep the simulation
// short.
int __wrap_sched_yield() {  // NOLINT(bugprone-reserved-identifier)
  const double so_far = simgrid::s4u::Engine::get_clock() - riffle::bench::started_at;
  simgrid::s4u::this_actor::sleep_for(std::max(0.1e-6, 0.003 * so_far));
  return 0;
}

std::int64_t
__wrap__ZNSt6chrono3_V212steady_clock3nowEv() {  // NOLINT(bugprone-reserved-identifier)
  return static_cast<std::int64_t>(1e9 * simgrid::s4u::Engine::get_clock());
}
}

[[gnu::visibility("default")]] int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) riffle::bench::charge_for_messages();
  riffle::bench::simulate({argv + 1, argv + argc});
  return MPI_Finalize();
}
