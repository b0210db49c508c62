// Which GPU a rank gets, and that it touches no other. Every rank but the first has one that is not
// GPU 0, where each new thread starts.
#include <nccl.h>
#include <sched.h>

#include <thread>

#include <riffle/shard.hpp>

#include "unit_tests/support/harness.hpp"
#include "unit_tests/support/scoped_variable.hpp"

namespace riffle::test {
namespace {

std::set<int> own_gpu() { return {world().device()}; }

template <class Body>
void on_a_new_thread(const Body& body) {
  std::thread([&] { EXPECT_EQ(thrown<Error>(body), "(nothing)"); }).join();
}

TEST(Gpus, LocalCallsRunWhereTheirArraysAre) {
  const Sharding halves = Sharding::blocks(4, 2);
  const Array whole = Array::of<int>({4}, {5, 6, 7, 8});
  const Array part = Array::filled({2}, 0);
  const Array indices = Array::filled({2}, 0);
  const Array x = Array::filled({1, 1}, 1.25);
  const Domain domain(Grid::blocks({1}, {1}).periodic({1}), {0}, {1});
  on_a_new_thread([&] { shard(test_stream(), halves, 1, whole.tensor(), part.tensor()); });
  on_a_new_thread([&] { fill_indices(test_stream(), halves, 1, indices.tensor()); });
  on_a_new_thread([&] { domain.wrap(test_stream(), x.tensor()); });
  on_a_new_thread([&] { EXPECT_EQ(IndexList(whole.tensor()).values(test_stream())[3], 8); });
  EXPECT_EQ(part.values<int>()[1], 8);
  EXPECT_EQ(indices.values<int>()[1], 3);
  EXPECT_EQ(x.values<double>()[0], 0.25);
  EXPECT_EQ(stand_in::contexts(), own_gpu());
}

TEST(Gpus, ANewThreadTouchesOnlyTheGroupsGpu) {
  Group group = fresh_group();
  const Array x = Array::filled({4, 2}, 1);
  const Array to = Array::filled({4}, 0);
  const Tensor column = x.slice(1, 0, 1);
  std::optional<Route> route;
  Prepared sum;
  Task task;
  on_a_new_thread([&] { inclusive_scan(group, x.slice(1, 1, 1), x.slice(1, 1, 1)); });
  on_a_new_thread([&] { route = Route::by_destination(group, to.tensor()); });
  on_a_new_thread(
      [&] { sum = prepare(group, [&](const Group& g) { all_reduce(g, column, column); }); });
  on_a_new_thread([&] { task = sum.start(); });
  on_a_new_thread([&] { task.wait(test_stream()); });
  on_a_new_thread([&] { sum.run(); });
  on_a_new_thread([&] { barrier(group); });
  on_a_new_thread([&] { EXPECT_EQ(group.split(0).device(), group.device()); });
  on_a_new_thread([&] { group.release_buffers(); });
  on_a_new_thread([&] { sum = {}, group = {}; });
  on_a_new_thread([&] { route.reset(); });
  EXPECT_EQ(x.values<int>()[0], world().size() * world().size());
  EXPECT_EQ(x.values<int>()[1], me() + 1);
  EXPECT_EQ(stand_in::contexts(), own_gpu());
}

TEST(Gpus, TheWatchdogTouchesOnlyTheGroupsGpu) {
  REQUIRE_RANKS(ranks == 2 && on_nccl());
  const Group group = fresh_group().async().with_timeout(Seconds(0.25));
  const Array x = Array::filled({4}, 1);
  all_reduce(group, x.tensor(), x.tensor()).wait(test_stream());
  EXPECT_EQ(x.read(true).as<int>()[0], 2);
  std::this_thread::sleep_for(Seconds(1.8));  // It looks after twice the timeout, and a second.
  EXPECT_EQ(stand_in::contexts(), own_gpu());
}

// It runs alone, since it leaves a context on a second GPU.
TEST(SecondGpu, ItsArraysAreRefusedBesideThoseOfTheFirst) {
  const Array mine = Array::filled({4}, 1);
  void* memory = nullptr;
  cudaSetDevice(5);
  cudaMalloc(&memory, 16);
  const Tensor theirs = Tensor::wrap(static_cast<int*>(memory), {4}, {1}, Memory::device);
  EXPECT_INVALID(broadcast(world(), theirs, 0), "is on GPU 5, but the group's is 0");
  EXPECT_INVALID(shard(Sharding::blocks(4, 1), 0, mine.tensor(), theirs), "is on GPU 5");
  broadcast(world(), mine.tensor(), 0);
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_EQ(current, 5);
  cudaSetDevice(0);
}

// It runs alone, since any earlier sort would have loaded the kernels.
TEST(FirstUse, OfAKernelDoesNotWaitBehindAnNcclCall) {
  const Array x = Array::filled({4}, me());
  const Array few = Array::filled({3}, 0);
  const Array many = Array::filled({20000}, 1);
  const Array unused = Array::filled({4}, 0);
  send_recv(world(), x.tensor(), 1 - me(), unused.tensor(), 1 - me());
  Task task = me() == 0 ? recv(world().async(), x.tensor(), 1) : Task();
  barrier(world());
  EXPECT_FALSE(me() == 0 && task.test());
  EXPECT_EQ(Route::by_destination(world(), few.tensor()).rows_out(), me() == 0 ? 6 : 0);
  EXPECT_EQ(Route::by_destination(world(), many.tensor()).rows_out(), me() == 1 ? 40000 : 0);
  if (me() == 1) send(world(), x.tensor(), 0);
  task.wait();
  EXPECT_EQ(x.values<int>()[0], 1);
}

TEST(Launch, ChoosesTheGpuBeforeMpiStarts) {
  EXPECT_EQ(stand_in::contexts_at_mpi_init(), own_gpu());
}

// Open MPI 4 deals ranks to sockets in turn. In two_small_sockets.xml a socket is one processor.
const bool is_dealt_to_a_socket = [] {
  const char* const rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  if (rank == nullptr || !stand_in::asked_for("sockets-in-turn")) return false;
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(std::atoi(rank) % 2, &cpus);
  return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}();

// It runs alone, on four ranks whose GPUs are in exclusive mode.
TEST(SocketsInTurn, EachRankEverTouchesOneNearGpu) {
  if (!is_dealt_to_a_socket) GTEST_SKIP();
  EXPECT_EQ(world().device(), (std::array{0, 2, 1, 3}.at(me())));
  EXPECT_EQ(stand_in::contexts(), own_gpu());
}

TEST(SharedGpu, DeviceDataGoesThroughMpiUnlessNcclIsDemanded) {
  ASSERT_EQ(world().backend(Memory::device), "staged");
  const Array x = Array::filled({4}, 1);
  all_reduce(world(), x.tensor(), x.tensor());
  EXPECT_EQ(x.values<int>()[3], 2);
  GroupOptions options;
  options.transport = Transport::nccl;
  EXPECT_SAYS(thrown<Unsupported>([&] { fresh_group(options); }),
              "ranks 0 and 1 share GPU 0000:e0:00.0, which NCCL refuses");
}

std::string backend_of_a_new_group() { return fresh_group().backend(Memory::device); }

TEST(SharedGpu, NcclIsUsedWhereItAllowsThat) {
  {
    const ScopedVariable host("NCCL_HOSTID", "one for all");
    EXPECT_EQ(backend_of_a_new_group(), "staged");
  }
  {
    const ScopedVariable host("NCCL_HOSTID", std::to_string(me()));
    EXPECT_EQ(backend_of_a_new_group(), "nccl");
  }
  const ScopedVariable allowed("NCCL_MULTI_RANK_GPU_ENABLE", "1");
  EXPECT_EQ(backend_of_a_new_group(), "staged");
  const ScopedVariable version("RIFFLE_STAND_IN", "one-gpu nccl-2.30");
  EXPECT_EQ(backend_of_a_new_group(), "nccl");
}

}  // namespace
}  // namespace riffle::test
