// What only the stand-in can observe of graphs: the calls that `enqueue` makes, and stuck replays.
#include <thread>

#include "benchmarks/gpu/graph.hpp"
#include "unit_tests/stand_in/harness.hpp"

namespace riffle::test {
namespace {

using bench::Graph;

int calls_of(const char* function) { return stand_in::Call::counts()[function]; }

cudaStream_t new_stream() {
  cudaStream_t made = nullptr;
  cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, 0);
  return made;
}

cudaEvent_t event_behind(cudaStream_t first) {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, first);
  return event;
}

/// The sum of the first column, which must be packed.
Prepared prepare_column_sum(const Group& group, const Array& x) {
  return prepare(group, [&](const Group& g) { all_reduce(g, x.slice(1, 0, 1), x.slice(1, 0, 1)); });
}

TEST(StandIn, RefusesInACaptureWhatCudaRefuses) {
  cudaEvent_t outside = event_behind(stream());
  const auto outcome = [](const auto& body) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal);
    body();
    return cudaStreamEndCapture(stream(), &graph);
  };
  void* memory = nullptr;
  cudaEvent_t inside = nullptr;
  constexpr cudaError_t broken = cudaErrorStreamCaptureInvalidated;
  EXPECT_EQ(outcome([&] { cudaStreamWaitEvent(stream(), outside, 0); }), broken);
  EXPECT_EQ(outcome([&] { cudaEventQuery(outside); }), broken);
  EXPECT_EQ(outcome([&] { cudaStreamSynchronize(stream()); }), broken);
  EXPECT_EQ(outcome([&] { cudaMalloc(&memory, 8); }), broken);
  EXPECT_EQ(outcome([&] {
              cudaStream_t branch = new_stream();
              cudaStreamWaitEvent(branch, inside = event_behind(stream()), 0);
              stand_in::enqueue(branch, [] { return true; });
            }),
            cudaErrorStreamCaptureUnjoined);
  EXPECT_EQ(cudaEventQuery(inside), cudaErrorCapturedEvent);
}

TEST(Enqueue, IsUnsupportedWhereTheHostMovesTheData) {
  std::vector<int> numbers(4);
  const Prepared on_host = prepare(world(), [&](const Group& g) { broadcast(g, numbers, 0); });
  EXPECT_FALSE(on_host.can_enqueue());
  EXPECT_SAYS(thrown<Unsupported>([&] { on_host.enqueue(test_stream()); }),
              "the body's broadcast needs the host, since it has no device data");
  const Array x = Array::filled({4, 2}, 1);
  const Prepared sum = prepare_column_sum(world(), x);
  ASSERT_EQ(sum.can_enqueue(), on_nccl() || world().size() == 1);
  if (!sum.can_enqueue()) {
    EXPECT_SAYS(thrown<Unsupported>([&] { sum.enqueue(test_stream()); }), "goes through MPI");
    return sum.run();
  }
  const Task pending = sum.start();
  EXPECT_INVALID(sum.enqueue(test_stream()), "still pending");
}

class NcclGraphs : public ::testing::Test {
 protected:
  void SetUp() override { REQUIRE_RANKS(ranks == 2 && on_nccl()); }
};

TEST_F(NcclGraphs, EnqueueNeitherCallsMpiNorQueriesAnEventNorWaitsForAPeer) {
  constexpr int runs = 20;
  const Array x = Array::filled({4, 2}, 1);
  const Prepared sum = prepare_column_sum(world(), x);
  if (me() == 1) MPI_Barrier(MPI_COMM_WORLD);
  const int queries = calls_of("cudaEventQuery");
  const int mpi_calls = stand_in::mpi_calls;
  for (int run = 0; run < runs; ++run) sum.enqueue(test_stream());
  EXPECT_EQ(calls_of("cudaEventQuery"), queries);
  EXPECT_EQ(stand_in::mpi_calls, mpi_calls);
  if (me() == 0) MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(x.read(true).as<int>()[0], 1 << runs);
}

TEST_F(NcclGraphs, AnEnqueuedRunKeepsItsMemoryAfterItsPreparedHasGone) {
  const Group group = fresh_group();
  const Array x = Array::filled({4, 2}, 1);
  prepare_column_sum(group, x).enqueue(test_stream());
  group.release_buffers();
  EXPECT_GT(group.buffer_bytes(), 0);
  EXPECT_EQ(x.read(true).as<int>()[0], 2);
  barrier(group);
  group.release_buffers();
  EXPECT_EQ(group.buffer_bytes(), 0);
}

TEST_F(NcclGraphs, ThePerThreadStreamCanBeCaptured) {
  const Array x = Array::filled({4, 2}, 1);
  const Prepared sum = prepare_column_sum(world(), x);
  cudaStreamSynchronize(stream());
  Graph(cudaStreamPerThread, [&] { sum.enqueue(Stream(cudaStreamPerThread)); }).replay();
  cudaStreamSynchronize(cudaStreamPerThread);
  EXPECT_EQ(x.values<int>()[0], 2);
}

TEST_F(NcclGraphs, LaunchesOnTwoBranchesOfAGraphKeepOneOrder) {
  const Array x = Array::filled({4, 2}, 1);
  const Array mine = Array::filled({4}, me());
  const Array theirs = Array::filled({4}, -1);
  const Prepared sum = prepare_column_sum(world(), x);
  const Prepared swap = prepare(world(), [&](const Group& g) {
    send_recv(g, mine.tensor(), 1 - me(), theirs.tensor(), 1 - me());
  });
  bool may_run = false;
  const Graph graph(stream(), [&] {
    cudaStream_t branch = new_stream();
    cudaStreamWaitEvent(branch, event_behind(stream()), 0);
    stand_in::enqueue(stream(), [&] { return may_run; });
    sum.enqueue(test_stream());
    swap.enqueue(Stream(branch));
    cudaStreamWaitEvent(stream(), event_behind(branch), 0);
  });
  graph.replay();
  for (int turn = 0; turn < 20; ++turn) MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(theirs.values<int>()[0], -1);
  may_run = true;
  EXPECT_EQ(theirs.read(true).as<int>()[0], 1 - me());
}

TEST_F(NcclGraphs, ACommunicatorEndsOnceNoGraphHoldsIt) {
  const Array x = Array::filled({4, 2}, 1);
  const auto ended = [] { return calls_of("ncclCommDestroy") + calls_of("ncclCommAbort"); };
  for (const bool graph_ends_first : {true, false}) {
    Prepared sum = prepare_column_sum(fresh_group(), x);
    std::optional<Graph> graph(std::in_place, stream(), [&] { sum.enqueue(test_stream()); });
    const int before = ended();
    if (graph_ends_first) graph.reset();
    sum = {};
    EXPECT_EQ(ended() - before, graph_ends_first ? 2 : 0);
    graph.reset();
    world().release_buffers();
    EXPECT_EQ(ended() - before, 2);
  }
}

/// Only rank 0 replays a graph. Then a group fails, which is the graph's own or another.
void fail_beside_a_stuck_replay(bool is_own_group,
                                const std::function<void(const Graph&)>& afterwards) {
  const Group group = fresh_group();
  const Group failing = (is_own_group ? group : fresh_group()).on(Stream());
  const Prepared sum = prepare_column_sum(group, for_good(Array::filled({4, 2}, 1)));
  const Graph graph(stream(), [&] { sum.enqueue(test_stream()); });
  if (me() == 0) graph.replay();
  std::vector<int> numbers(1);
  EXPECT_SAYS(thrown<Mismatch>([&] { broadcast(failing, numbers, me()); }), "the root");
  failing.release_buffers();
  MPI_Barrier(MPI_COMM_WORLD);
  if (!is_own_group && me() == 1) graph.replay();
  afterwards(graph);
}

TEST_F(NcclGraphs, AFailureStopsTheGroupsStuckReplayAndAllLaterOnes) {
  const int aborts = stand_in::aborts_in_background();
  fail_beside_a_stuck_replay(true, [&](const Graph& graph) {
    cudaStreamSynchronize(stream());
    if (me() == 0) graph.replay();
    cudaStreamSynchronize(stream());
    EXPECT_EQ(stand_in::aborts_in_background(), aborts);
  });
  for (int nap = 0; nap < 5000 && stand_in::aborts_in_background() < aborts + 2; ++nap) {
    std::this_thread::sleep_for(Seconds(0.001));
  }
  EXPECT_EQ(stand_in::aborts_in_background(), aborts + 2);
}

TEST_F(NcclGraphs, AnotherGroupsFailureDoesNotWaitForAStuckReplay) {
  fail_beside_a_stuck_replay(false,
                             [](const Graph& /*graph*/) { cudaStreamSynchronize(stream()); });
}

TEST_F(NcclGraphs, AFailureBesideAGraphEndsALaunchThatIsOnItsWay) {
  const Array x = Array::filled({4, 2}, 1);
  const Prepared sum = prepare_column_sum(world(), x);
  const Graph graph(stream(), [&] { sum.enqueue(test_stream()); });
  const Group group = fresh_group().async().with_timeout(Seconds(0.2));
  if (me() == 0) {
    EXPECT_SAYS(
        thrown<Timeout>([&] { recv(group, for_good(Array::filled({4}, 0)).tensor(), 1).wait(); }),
        "rank 1");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  graph.replay();
  EXPECT_EQ(x.read(true).as<int>()[0], 2);
}

// The stream that is capturing is none of Riffle's, and an earlier call is still being polled.
TEST_F(NcclGraphs, ACallLeavesAnotherStreamsCaptureWhole) {
  const Group group = fresh_group();
  const Array x = Array::filled({4, 2}, 1);
  all_reduce(group.async(), x.slice(1, 0, 1), x.slice(1, 0, 1)).wait(test_stream());
  cudaStream_t capturing = new_stream();
  cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal);
  std::vector<int> numbers(1);
  barrier(group);
  broadcast(group, numbers, 0);
  all_reduce(group, x.slice(1, 1, 1), x.slice(1, 1, 1));
  group.release_buffers();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(capturing, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_EQ(x.values<int>(), std::vector<int>(8, 2));
}

// It runs alone, and the watchdog must end the process.
TEST(Trap, AFenceWaitsForARunThatAPeerDoesNotEnqueue) {
  const Prepared sum = prepare_column_sum(fresh_group().with_timeout(Seconds(0.3)),
                                          for_good(Array::filled({4, 2}, 1)));
  if (me() == 0) sum.enqueue(test_stream()), cudaStreamSynchronize(stream());
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace riffle::test
