// Whole-process behaviour, one scene per run. A scene that fails returns 1 or throws.
#include <sched.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <optional>
#include <thread>

#include <riffle/launch.hpp>

#include "unit_tests/support/scenario.hpp"

namespace {

using namespace riffle;

void require(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error("not so: " + what);
}

void run_scenarios(const Group& group, std::uint64_t first) {
  for (std::uint64_t n = first; n < first + 300; ++n) {
    test::Scenario scenario(group, n);
    test::recipes()[n % test::recipes().size()].make(scenario, group);
    scenario.start(n % 2 == 0 ? group : group.async()).wait();
    require(scenario.verify().empty(), "the result is right");
  }
}

int outlive_mpi() {
  MPI_Init(nullptr, nullptr);
  const Group group(MPI_COMM_WORLD);
  const Route route = Route::by_destination(group, {0, 0});
  Task task = barrier(group.async());
  task.wait();
  MPI_Finalize();
  const bool refuses = test::thrown<InvalidArgument>([&] { barrier(group); }) != "(nothing)";
  return refuses && task.test() && route.rows_in() == 2 ? 0 : 1;
}

int threads() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (provided == MPI_THREAD_MULTIPLE) {
    const Group first(MPI_COMM_WORLD);
    const Group second(MPI_COMM_WORLD);
    std::thread other(run_scenarios, second, 1000);
    run_scenarios(first, 0);
    other.join();
  } else {
    std::puts("RIFFLE TEST SKIPPED: this MPI has no MPI_THREAD_MULTIPLE");
  }
  return MPI_Finalize();
}

/// A limit on the size of files makes /dev/shm look full, to the last rank only.
void short_of_shared_memory(const Group& world) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = 1 << 20;
  std::signal(SIGXFSZ, SIG_IGN);
  if (world.rank() == world.size() - 1) setrlimit(RLIMIT_FSIZE, &limit);
  const Group group(MPI_COMM_WORLD);
  require(group.backend(Memory::host) == "messages", "all ranks fall back to messages");
  run_scenarios(group, 0);
}

/// A stride of 0 describes more bytes than any machine could stage.
void out_of_memory(const Group& world) {
  float x = 0;
  const Group group(MPI_COMM_WORLD);
  const Tensor vast = Tensor::wrap(&x, {Index{1} << 55}, {0});
  if (world.rank() == 0) return;
  const std::string message =
      test::thrown<TransportError>([&] { reduce(group.async(), vast, {}, 0); });
  require(message.find("out of host memory") != std::string::npos, message);
}

int cpus_of_this_thread() {
  cpu_set_t set{};
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 0;
}

int in_launch(const std::string& scene, const Group& world) {
  const bool odd = world.rank() == 1;
  if (scene == "short_of_shared_memory") return short_of_shared_memory(world), 0;
  if (scene == "out_of_memory") return out_of_memory(world), 0;
  if (scene == "pin") return cpus_of_this_thread() == 1 ? 0 : 1;
  if (scene == "throw" && odd) throw std::runtime_error("the reactor is too warm");
  if (scene == "exit" && odd) std::exit(0);
  if (scene == "kill" && odd) std::raise(SIGKILL);
  if (scene == "return" && odd) return 0;
  if (scene == "drop") {
    int x = 0;
    broadcast(world.async(), Tensor::wrap(&x, {1}, {1}), world.rank());
    return 0;
  }
  barrier(world);
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string scene = argc > 1 ? argv[1] : "";
  if (scene == "outlive_mpi") return outlive_mpi();
  if (scene == "threads") return threads();
  static std::optional<Group> outlives_kokkos;
  LaunchOptions options;
  options.pin_threads = scene == "pin";
  return launch(
      argc, argv,
      [&](const Group& world) { return in_launch(scene, outlives_kokkos.emplace(world)); },
      options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
