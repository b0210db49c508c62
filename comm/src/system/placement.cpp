#include "comm/src/system/placement.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>

#include <riffle/launch.hpp>

#include "comm/src/system/assignment.hpp"
#include "comm/src/system/mpi.hpp"
#include "core/src/gpu/runtime.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/settings.hpp"
#include "core/src/text.hpp"

namespace riffle {

using namespace detail;

namespace {

// Each rank measures its own distances, since a cgroup may hide the others' cores from it.
std::vector<Candidate> visible_gpus() {
  std::vector<Candidate> gpus;
  for (int ordinal = 0; ordinal < gpu::device_count(); ++ordinal) {
    const Topology& machine = Topology::of_this_machine();
    const std::string bus = gpu::bus_id(ordinal);
    gpus.push_back({bus, machine.distance(machine.binding(), bus)});
  }
  return gpus;
}

/// Slurm's comes last, since a launcher that runs inside a job step inherits it.
std::optional<int> launchers_local_rank() {
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
        "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"}) {
    if (const char* const value = std::getenv(name)) return std::max(std::atoi(value), 0);
  }
  return std::nullopt;
}

}  // namespace

int detail::choose_device_early() {
  const std::optional<int> local_rank = launchers_local_rank();
  const int device = local_rank ? choose_gpu_alone(visible_gpus(), *local_rank) : -1;
  if (device >= 0) gpu::set_device(device);
  return device;
}

int detail::settle_device(const SetupComm& all, int early_choice) {
  const Communicator node = all.split_by_node();
  std::vector<Candidate> candidates = visible_gpus();
  if (early_choice >= 0) candidates = {{candidates[early_choice].bus_id, Distance::near}};
  std::string mine;
  for (const auto& [bus, distance] : candidates) {
    mine += text(' ', bus, ' ', static_cast<int>(distance));
  }
  std::vector<std::vector<Candidate>> ranks;
  for (const std::string& seen : all.of(node.get()).all_gather(mine)) {
    std::istringstream in(seen);
    ranks.emplace_back();
    std::string bus;
    for (int distance = 0; in >> bus >> distance;) {
      ranks.back().push_back({bus, static_cast<Distance>(distance)});
    }
  }
  const int device = early_choice >= 0 ? early_choice : assign_gpus(ranks)[rank_in(node.get())];
  if (device >= 0) gpu::set_device(device);
  return device;
}

int choose_device(MPI_Comm comm) try {
  if (!mpi_is_running()) reject("MPI is not running; call MPI_Init first");
  return settle_device(SetupComm(comm, timeout_setting()).patient(), -1);
} catch (...) {
  rethrow_from("riffle::choose_device");
}

void detail::pin_threads(const SetupComm& ranks, int device) {
  const Topology& machine = Topology::of_this_machine();
  const Communicator node = ranks.split_by_node();
  const Cpus given = machine.binding();
  const Cpus cores =
      machine.one_per_core(device < 0 ? given : machine.near_part(given, gpu::bus_id(device)));
  // Ranks with the same cores divide them.
  const std::vector<std::string> all = ranks.of(node.get()).all_gather(to_string(cores));
  const auto me = all.begin() + rank_in(node.get());
  const auto sharers = static_cast<std::size_t>(std::count(all.begin(), all.end(), *me));
  const auto place = static_cast<std::size_t>(std::count(all.begin(), me, *me));
  const std::size_t first = place * cores.size() / sharers;
  const std::size_t count = std::max<std::size_t>((place + 1) * cores.size() / sharers - first, 1);

  const auto bind = [&](int thread) {
    const int cpu = cores[first + thread % count];
    if (!machine.bind_this_thread({cpu})) {
      std::fprintf(stderr, "riffle::launch: warning: could not bind a thread to core %d\n", cpu);
    }
  };
  const HostThreads& threads = *host_threads({});
  threads.run(
      threads.count(), [](const void* body, int i) { (*static_cast<decltype(&bind)>(body))(i); },
      &bind);
}

std::string detail::host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME + 1> name{};
  int length = 0;
  RIFFLE_MPI(MPI_Get_processor_name, name.data(), &length);
  return name.data();
}

}  // namespace riffle
