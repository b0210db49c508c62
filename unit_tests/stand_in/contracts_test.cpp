// What NCCL, CUDA and MPI demand of their callers, and what a prepared call asks of them.
#include <thread>

#include <riffle/shard.hpp>

#include "unit_tests/stand_in/harness.hpp"
#include "unit_tests/support/scoped_variable.hpp"

namespace riffle::test {
namespace {

int other() { return 1 - me(); }

Tensor lasting_ints(Index size) { return for_good(Array::filled({size}, 1)).tensor(); }

Group connected_group() {
  Group group = fresh_group();
  send_recv(group, lasting_ints(1), other(), lasting_ints(1), other());
  return group;
}

class Nccl : public ::testing::Test {
 protected:
  void SetUp() override { REQUIRE_RANKS(ranks == 2 && on_nccl()); }
};

TEST_F(Nccl, DataArrivesAfterItsSenderHasDroppedTheGroup) {
  const Array x = Array::filled({4}, me());
  const Group group = connected_group().with_timeout(Seconds(2));
  if (me() == 0) return send(group, x.tensor(), 1).wait();
  std::this_thread::sleep_for(Seconds(0.3));
  recv(group, x.tensor(), 0);
  EXPECT_EQ(x.values<int>()[3], 0);
}

TEST_F(Nccl, AFirstAsyncCallDoesNotWaitForItsPeerToConnect) {
  const Group group = fresh_group().async().with_timeout(Seconds(2));
  const Array x = Array::filled({4}, 1);
  if (me() == 1) MPI_Barrier(MPI_COMM_WORLD);
  Task task = all_reduce(group, x.tensor(), x.tensor());
  me() == 1 ? task.wait() : static_cast<void>(MPI_Barrier(MPI_COMM_WORLD));
  MPI_Barrier(MPI_COMM_WORLD);
  task.wait();
  EXPECT_EQ(x.values<int>()[0], 2);
}

// As with DDP's buckets. Only on rank 1 does NCCL's thread get its turn before the other launch.
TEST_F(Nccl, AnAsyncCallKeepsItsPlaceBeforeAnotherLibrarysLaunch) {
  const ScopedVariable ordered("NCCL_LAUNCH_ORDER_IMPLICIT", "1");
  const Group group = fresh_group().async().with_timeout(Seconds(3));
  ncclUniqueId id{};
  ncclGetUniqueId(&id);
  ncclComm_t others = nullptr;
  ncclCommInitRank(&others, 2, everybody().broadcast(id, 0), me());
  cudaStream_t its_stream = nullptr;
  cudaStreamCreateWithPriority(&its_stream, cudaStreamNonBlocking, 0);
  const Array x = Array::filled({4}, 1);
  const Array bucket = Array::filled({4}, 1);
  for (int step = 0; step < 2; ++step) {
    Task task = all_reduce(group, x.tensor(), x.tensor());
    if (me() == 1 || step == 0) task.wait(test_stream());
    ncclAllReduce(bucket.tensor().data(), bucket.tensor().data(), 4, ncclInt32, ncclSum, others,
                  its_stream);
    task.wait();
    cudaStreamSynchronize(its_stream);
  }
  EXPECT_EQ(x.read(true).as<int>()[0], 4);
  EXPECT_EQ(bucket.values<int>()[0], 4);
}

TEST_F(Nccl, BlocksInTheVersionThatOtherwiseHangs) {
  const ScopedVariable loaded("RIFFLE_STAND_IN", "nccl-2.26");
  const Array x = Array::filled({4}, 1);
  all_reduce(fresh_group().with_timeout(Seconds(3)), x.tensor(), x.tensor());
  EXPECT_EQ(x.values<int>()[0], 2);
}

TEST_F(Nccl, CallsThatCanNeverConnectAreAMismatch) {
  const Group group = fresh_group().async().with_timeout(Seconds(10));
  const Tensor x = lasting_ints(me() == 0 ? 4 : 4000);
  EXPECT_SAYS(thrown<Mismatch>([&] { all_reduce(group, x, x).wait(test_stream()); }), "has 4000");
}

TEST_F(Nccl, PrepareMakesAllConnectionsAndTouchesNoTensor) {
  const Array small = Array::filled({4}, 1);
  const Array large = Array::filled({4000}, 1);
  const Array moved = Array::filled({4}, -1);
  const Array mine = Array::filled({4}, me());
  const int before = stand_in::connections();
  const Prepared step = prepare(fresh_group(), [&](const Group& g) {
    all_reduce(g, small.tensor(), small.tensor());
    all_reduce(g, large.tensor(), large.tensor());
    send_recv(g, mine.tensor(), other(), moved.tensor(), other());
  });
  EXPECT_EQ(stand_in::connections() - before, 6);
  EXPECT_EQ(moved.values<int>()[0], -1);
  step.run();
  EXPECT_EQ(stand_in::connections() - before, 6);
  EXPECT_EQ(large.values<int>()[0], 2);
  EXPECT_EQ(moved.values<int>()[0], other());
}

TEST_F(Nccl, GroupsThatAreStuckOnOneGpuAreAbortedTogether) {
  const Group first = connected_group().async().with_timeout(Seconds(0.3));
  const Group second = connected_group().async().with_timeout(Seconds(10));
  if (me() == 0) {
    Task ahead = recv(first, lasting_ints(4), 1);
    Task behind = recv(second, lasting_ints(4), 1);
    EXPECT_SAYS(thrown<Timeout>([&] { ahead.wait(); }), "rank 1");
    EXPECT_SAYS(thrown<TransportError>([&] { behind.wait(); }), "could only abort them together");
  }
  shift(world(), lasting_ints(1), lasting_ints(1));  // An idle group is left alone.
}

TEST_F(Nccl, NothingIsFreedOrAbortedBehindAnotherGroupsKernel) {
  const Group waiting = connected_group();
  const Array x = Array::filled({4}, me());
  Group healthy = fresh_group();
  const Group failing = fresh_group();
  const Array strided = Array::filled({4, 2}, 1);
  all_reduce(healthy, strided.slice(1, 0, 1), strided.slice(1, 0, 1));
  Task task = me() == 0 ? recv(waiting.async(), x.tensor(), 1) : Task();
  const int frees = stand_in::Call::counts()["cudaFree"];
  healthy.release_buffers();
  healthy = {};
  EXPECT_SAYS(thrown<Mismatch>([&] { broadcast(failing, lasting_ints(1), me()); }), "the root");
  EXPECT_EQ(stand_in::Call::counts()["cudaFree"] > frees, me() == 1);
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() == 1) send(waiting, x.tensor(), 0);
  task.wait();
  EXPECT_EQ(x.values<int>()[0], 1);
  waiting.release_buffers();
  EXPECT_GT(stand_in::Call::counts()["cudaFree"], frees);
}

TEST_F(Nccl, AReceiveBeforeItsSendOnBothRanksIsExplained) {
  for (const bool connected : {false, true}) {
    const Group group =
        (connected ? connected_group() : fresh_group()).async().with_timeout(Seconds(0.4));
    EXPECT_SAYS(thrown<Timeout>([&] {
                  Task receiving = recv(group, lasting_ints(4), other());
                  Task sending = send(group, lasting_ints(4), other());
                  receiving.wait();
                }),
                "Use send_recv, or record both in one prepare");
  }
}

TEST_F(Nccl, ASendIsNeverTakenForACollectivesData) {
  const Group group = connected_group();
  const Array message = Array::filled({4}, me() == 0 ? 7 : -1);
  const Array mine = Array::filled({4}, me());
  const Array theirs = Array::filled({4}, -1);
  if (me() == 0) send(group, message.tensor(), 1);
  shift(group, mine.tensor(), theirs.tensor());
  if (me() == 1) recv(group, message.tensor(), 0);
  EXPECT_EQ(theirs.values<int>()[0], other());
  EXPECT_EQ(message.values<int>()[0], 7);
}

// It runs alone, and the watchdog must end the process.
TEST(Trap, AFenceWaitsForACallThatAPeerSkips) {
  const Group group = connected_group().async().with_timeout(Seconds(0.2));
  if (me() == 0) send(group, lasting_ints(4000), 1).wait(test_stream());
  if (me() == 0) cudaStreamSynchronize(stream());
}

TEST_F(Nccl, ThePerThreadStreamIsTheCallersAndNotThatOfNcclsThread) {
  const Array in = Array::filled({4, 2}, me());
  const Array out = Array::filled({4, 2}, -1);
  cudaStreamSynchronize(stream());
  shift(world().on(Stream(cudaStreamPerThread)), in.slice(1, 0, 1), out.slice(1, 0, 1));
  EXPECT_EQ(out.values<int>()[0], other());
}

TEST_F(Nccl, UnalignedTensorsAreStaged) {
  const Array in = Array::of<std::uint8_t>({5}, {1, 2, 3, 4, 5});
  const Array out = Array::filled<std::uint8_t>({5}, 0);
  shift(world(), in.slice(0, 1, 2), out.slice(0, 3, 2));
  reduce_scatter(world(), Sharding::from_sizes({1, 2}), in.slice(0, 0, 3),
                 out.slice(0, 1, me() + 1));
  using Bytes = std::vector<std::uint8_t>;
  EXPECT_EQ(out.values<std::uint8_t>(), (me() == 0 ? Bytes{0, 2, 0, 2, 3} : Bytes{0, 4, 6, 2, 3}));
}

TEST_F(Nccl, APreparedCallWaitsOnTheHostForItsPeersAndNotForItsData) {
  constexpr int runs = 8;
  const Array x = Array::filled({4, 2}, 1);
  const Prepared sum =
      prepare(world(), [&](const Group& g) { all_reduce(g, x.slice(1, 0, 1), x.slice(1, 0, 1)); });
  bool may_run = false;
  stand_in::enqueue(stream(), [&] { return may_run; });
  std::map<std::string, int>& counts = stand_in::Call::counts();
  counts.clear();
  for (int run = 0; run < runs; ++run) sum.start().wait(test_stream());
  for (const char* poll :
       {"cudaEventQuery", "cudaGetDevice", "cudaGetLastError", "ncclCommGetAsyncError"}) {
    counts.erase(poll);
  }
  const std::map<std::string, int> expected{{"cudaEventRecord", 3 * runs},
                                            {"cudaLaunchKernel", 2 * runs},
                                            {"cudaStreamIsCapturing", 2 * runs},
                                            {"cudaStreamWaitEvent", 3 * runs},
                                            {"ncclAllReduce", runs},
                                            {"ncclGroupEnd", runs},
                                            {"ncclGroupStart", runs}};
  EXPECT_EQ(counts, expected);
  may_run = true;
  EXPECT_EQ(x.read(true).as<int>()[0], 1 << runs);
}

// NCCL would carry these calls, whose sizes match, and a kernel would then read what it delivers.
TEST_F(Nccl, AStreamIsNotLedPastACallThatTheRanksDisagreeOn) {
  for (const bool prepared : {false, true}) {
    const Group group = fresh_group().with_timeout(Seconds(10));
    const Tensor x = lasting_ints(4);
    const auto prepare_one = [&] {
      return prepare(group, [&](const Group& g) { all_reduce(g, x, x); });
    };
    const std::array sums{prepare_one(), prepare_one()};
    if (me() == 1) std::this_thread::sleep_for(Seconds(0.1));
    Task task = prepared ? sums.at(me()).start()
                         : all_reduce(group.async(), x, x, me() == 0 ? Op::sum : Op::max);
    EXPECT_SAYS(thrown<Mismatch>([&] { task.wait(test_stream()); }),
                prepared ? "disagree on the prepared call" : "disagree on the reduction");
  }
}

TEST(Capture, IsRefusedAndTheGroupGoesOn) {
  const Array x = Array::filled({4}, 1);
  const Array y = Array::filled({4}, 1);
  const Array part = Array::filled({4}, 0);
  const Prepared sum =
      prepare(world(), [&](const Group& g) { all_reduce(g, x.tensor(), x.tensor()); });
  sum.start().wait(test_stream());
  Task pending = all_reduce(world().async(), y.tensor(), y.tensor());
  int number = 0;
  const Tensor on_host = Tensor::wrap(&number, {1}, {1});
  const std::vector<std::function<void()>> calls{
      [&] { all_reduce(world(), x.tensor(), x.tensor()); },
      [&] { broadcast(world().async(), on_host, 0); },
      [&] { sum.start(); },
      [&] { pending.wait(test_stream()); },
      [&] { Route::by_destination(world(), x.tensor()); },
      [&] { shard(test_stream(), Sharding::blocks(4, 1), 0, x.tensor(), part.tensor()); }};
  cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal);
  for (const auto& call : calls) EXPECT_SAYS(thrown<Unsupported>(call), "is capturing a graph");
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream(), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  pending.wait();
  sum.run();
  EXPECT_EQ(x.values<int>()[0], world().size() * world().size());
  EXPECT_EQ(y.values<int>()[0], world().size());
}

#ifdef OPEN_MPI
TEST(GpuAwareMpi, IsBelievedOfOpenMpiFromVersion5) {
  const ScopedVariable claim("RIFFLE_STAND_IN", "claims-cuda");
  GroupOptions options;
  options.transport = Transport::messages;
  EXPECT_EQ(fresh_group(options).backend(Memory::device),
            OMPI_MAJOR_VERSION < 5 ? "staged" : "gpu-aware-mpi");
}
#endif

}  // namespace
}  // namespace riffle::test
