// Whole-process behaviour, one scene per run. A scene that fails returns 1 or throws.
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <deque>
#include <fstream>
#include <optional>
#include <thread>

#include <riffle/launch.hpp>

#include "unit_tests/support/fake_nodes.hpp"
#include "unit_tests/support/scenario.hpp"
#include "unit_tests/support/scoped_variable.hpp"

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

/// Starts many long shifts on each of several groups before it waits for any.
void flood_shared_memory(int group_count) {
  std::vector<Group> groups;
  std::deque<std::vector<int>> arrays;
  std::vector<Task> tasks;
  groups.reserve(group_count);
  for (int i = 0; i < group_count; ++i) groups.emplace_back(MPI_COMM_WORLD);
  const int me = groups[0].rank();
  for (const Group& group : groups) {
    for (int call = 0; call < 60; ++call) {
      const std::size_t size = (std::size_t{32} << 10) * (1 + call % 3);
      const std::vector<int>& in = arrays.emplace_back(size, 100 * call + me);
      tasks.push_back(shift(group.async(), in, arrays.emplace_back(size, -1)));
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  struct statvfs space{};
  require(statvfs("/dev/shm", &space) == 0, "/dev/shm says how full it is");
  require(space.f_bavail > space.f_blocks / 4, "room is left for MPI");
  for (Task& task : tasks) task.wait();
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    require(arrays[2 * i + 1].back() == arrays[2 * i].back() + 1 - 2 * me, "the data arrives");
  }
}

/// With 1 GiB of address space to spare, a program can still have nearly all of it.
void short_of_addresses() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  std::ifstream("/proc/self/statm") >> limit.rlim_cur;
  limit.rlim_cur = limit.rlim_cur * sysconf(_SC_PAGESIZE) + (rlim_t{1} << 30);
  require(setrlimit(RLIMIT_AS, &limit) == 0, "the limit is set");
  const test::ScopedVariable fits("RIFFLE_SHARED_BYTES", "400M");
  const Group group(MPI_COMM_WORLD);
  const std::vector<int> in(1 << 18, group.rank());
  std::vector<int> out(in.size());
  shift(group.async(), in, out).wait();
  require(out.back() == 1 - group.rank() && group.buffer_bytes() > 0,
          "shared memory carries the data");
  const std::size_t bytes = std::size_t{950} << 20;
  void* const own = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(own != MAP_FAILED, "the program gets its memory");
  require(Route::by_destination(group, {0}).rows_in() == 1, "a route is built");
  munmap(own, bytes);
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

int asked_level = MPI_THREAD_SINGLE;
/// The most that MPI grants, or seems to.
int highest_level = MPI_THREAD_MULTIPLE;

/// The MPI function in which rank 1 stops, as if by SIGSTOP, the third time that it gets there.
std::string stops_in;
int stopping_signal = SIGSTOP;

void stop_if_in(const char* function) {
  static int visits = 0;
  if (stops_in == function && ++visits == 3) std::raise(stopping_signal);
}

void go_on_until_stopped(const std::string& scene, const Group& world) {
  const Group group = world.with_timeout(Seconds(1));
  if (world.rank() == 1) {
    stops_in = scene == "stop_in_split"   ? "MPI_Comm_split"
               : scene == "stop_in_check" ? "MPI_Iallreduce"
                                          : "MPI_Isend";
  }
  if (scene == "stop_in_relay_for_good") stopping_signal = SIGKILL;
  for (int i = 0; i < 10; ++i) {
    if (scene == "stop_in_split") group.split(0);

    if (scene == "stop_in_check") barrier(group.checked());
    if (scene.rfind("stop_in_relay", 0) == 0) {
      require(all_reduce(group, 1) == group.size(), "the sum is right");
    }
  }
}

/// The child tries a call, drops its copies of a group and of a pending task, and exits.
void fork_a_child(const Group& world) {
  Group part = world.split(0);
  std::vector<int> sum{1};
  Task task = all_reduce(part.async(), sum, sum);
  const pid_t child = fork();
  if (child == 0) {
    const std::string refusal =
        test::thrown<InvalidArgument>([&] { (void)all_reduce(world, 100); });
    task = Task();
    part = Group();
    std::exit(refusal.find("a child that a rank has forked") != std::string::npos ? 3 : 4);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 3,
          "the child is refused, and exits");
  task.wait();
  require(sum[0] == 2 && all_reduce(world, 1) == 2 && all_reduce(part, 1) == 2, "1 + 1 is 2");
}

/// One rank's list has a stride of 0, and more entries than there is memory for.
void route_out_of_memory(const Group& world) {
  const Index zero = 0;
  const double one = 1;
  const Index rows = world.rank() == 1 ? Index{1} << 45 : 1;
  const ConstTensor list = ConstTensor::wrap(&zero, {rows}, {0});
  const auto fails = [&](const std::string& name, const auto& build) {
    const std::string message = test::thrown<Error>([&] { build(world.split(0)); });
    require(message.find(name) != std::string::npos && message.find("out of") != std::string::npos,
            name + " says that memory ran out: " + message);
  };
  fails("by_destination", [&](const Group& g) { Route::by_destination(g, list); });
  fails("by_ids", [&](const Group& g) { Route::by_ids(g, {g.rank()}, list); });
  fails("by_request", [&](const Group& g) { Route::by_request(g, Sharding::blocks(2, 2), list); });
  fails("balanced",
        [&](const Group& g) { Route::balanced(g, ConstTensor::wrap(&one, {rows}, {0})); });
  // This runs out after the last of its steps, so the other rank learns of it in its next call.
  fails("ragged", [&](const Group& g) {
    Route::by_destination(g, {1, 0, 1}).ragged(g, {rows, 1, 1});
    barrier(g);
  });
}

/// Rank 0 makes no call of Riffle's or MPI's until rank 1, which is on its node, has finished.
void compute_during_a_shift(const Group& world) {
  static std::atomic<bool> peer_is_done{false};
  std::signal(SIGUSR1, [](int) { peer_is_done = true; });
  const auto first = static_cast<pid_t>(all_reduce(world, world.rank() == 0 ? getpid() : 0));
  const std::vector<char> in(64 << 20, 1);
  std::vector<char> out(in.size());
  const Prepared pass =
      prepare(world.with_timeout(Seconds(20)), [&](const Group& g) { shift(g, in, out); });
  Task task = pass.start();
  while (world.rank() == 0 && !peer_is_done) std::this_thread::sleep_for(Seconds(0.01));
  task.wait();
  if (world.rank() == 1) kill(first, SIGUSR1);
  require(out == in, "the shift arrives");
}

/// The error of one is caught, and that is also the error of the other, which is dropped.
void fail_two_tasks(const Group& world) {
  static std::array<int, 2> numbers{};
  const Group group = world.split(0).async();
  Task caught = broadcast(group, Tensor::wrap(numbers.data(), {1}, {1}), 0);
  try {
    broadcast(group, Tensor::wrap(&numbers[1], {1}, {1}), world.rank());
    caught.wait();
    barrier(group).wait();
  } catch (const Mismatch&) {
    return;
  }
  require(false, "the tasks fail");
}

int in_launch(const std::string& scene, const Group& world) {
  const bool odd = world.rank() == 1;
  if (scene == "short_of_shared_memory") return short_of_shared_memory(world), 0;
  if (scene == "short_of_addresses") return short_of_addresses(), 0;
  if (scene == "container") return flood_shared_memory(2), flood_shared_memory(4), 0;
  if (scene == "out_of_memory") return out_of_memory(world), 0;
  if (scene == "fork") return fork_a_child(world), 0;
  if (scene == "route_out_of_memory") return route_out_of_memory(world), 0;
  if (scene == "compute") return compute_during_a_shift(world), 0;
  if (scene == "two_tasks") return fail_two_tasks(world), 0;
  if (scene.rfind("stop_in", 0) == 0) go_on_until_stopped(scene, world);
  if (scene == "thread_level") return asked_level >= MPI_THREAD_SERIALIZED ? 0 : 1;
  if (scene == "pin") return cpus_of_this_thread() == 1 ? 0 : 1;
  if (scene == "throw" && odd) throw std::runtime_error("the reactor is too warm");
  if (scene == "exit" && odd) std::exit(0);
  if (scene == "kill" && odd) std::raise(SIGKILL);
  if (scene == "return" && odd) return 0;
  if (scene == "unreceived" || scene == "unreceived_in_a_part") {
    const Group group = scene == "unreceived" ? world : world.split(0);
    if (odd) send(group, std::vector{1}, 2);
    MPI_Barrier(MPI_COMM_WORLD);
    return scene == "unreceived" ? 0 : 1;
  }
  if (scene == "drop") {
    int x = 0;
    broadcast(world.async(), Tensor::wrap(&x, {1}, {1}), world.rank());
    return 0;
  }
  barrier(world);
  return 0;
}

}  // namespace

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  asked_level = required;
  return PMPI_Init_thread(argc, argv, std::min(required, highest_level), provided);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* part) {
  stop_if_in(__func__);
  return PMPI_Comm_split(comm, color, key, part);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  stop_if_in(__func__);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  stop_if_in(__func__);
  return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

int main(int argc, char** argv) try {
  const std::string scene = argc > 1 ? argv[1] : "";
  if (scene == "outlive_mpi") return outlive_mpi();
  if (scene == "threads") return threads();
  static std::optional<Group> outlives_kokkos;
  LaunchOptions options;
  options.pin_threads = scene == "pin";
  // Rank 1 then carries the sums between its node and another.
  if (scene.rfind("stop_in_relay", 0) == 0) test::fake_nodes() = "aaaabbccb";
  if (scene == "too_few_threads") {
    options.thread_level = MPI_THREAD_MULTIPLE;
    highest_level = MPI_THREAD_FUNNELED;
  }
  return launch(
      argc, argv,
      [&](const Group& world) { return in_launch(scene, outlives_kokkos.emplace(world)); },
      options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
