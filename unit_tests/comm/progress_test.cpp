// A pending task needs nothing of its owner, and a blocked rank keeps MPI moving.
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

constexpr Index large = 1 << 18;

TEST(Progress, PeersFinishWhileTheOwnerSitsInItsOwnBarrier) {
  std::uint64_t n = seed();
  for (const Recipe& recipe : recipes()) {
    for (int sitter = 0; sitter < world().size(); ++sitter) {
      Scenario scenario(world(), ++n);
      recipe.make(scenario, world());
      Task task = scenario.start(world().async());
      if (world().rank() != sitter) task.wait();
      MPI_Barrier(MPI_COMM_WORLD);
      task.wait();
      EXPECT_EQ(scenario.verify(), "") << recipe.name;
    }
  }
}

TEST(Progress, SoDoTheyWithLargeStridedTensors) {
  const int p = world().size();
  const Array in = Array::filled({large, 2}, 1.0F);
  const Array sum = Array::filled({large, 2}, 0.0F);
  const Array moved = Array::filled({large, 2}, 0.0F);
  Task reduction = all_reduce(world().async(), in.slice(1, 0, 1), sum.slice(1, 1, 1));
  Task message = shift(world().async(), in.slice(1, 0, 1), moved.slice(1, 1, 1));
  for (int turn = 0; turn < 2; ++turn) {
    if (turn == 1 || world().rank() != 0) message.wait(), reduction.wait();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  EXPECT_EQ(sum.values<float>().back(), static_cast<float>(p));
  EXPECT_EQ(moved.values<float>().back(), 1);
}

TEST(Progress, ABlockedRankKeepsTheApplicationsRequestsMoving) {
  REQUIRE_RANKS(ranks > 1);
  const int me = world().rank();
  std::vector<int> data(16 * large, me);
  MPI_Request request = MPI_REQUEST_NULL;
  const int count = static_cast<int>(data.size());
  if (me == 0) MPI_Isend(data.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  if (me == 1) MPI_Recv(data.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  barrier(world().with_timeout(Seconds(20)));
  if (me == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(data.back(), me == 1 ? 0 : me);
}

TEST(Progress, NobodyLeavesABarrierEarly) {
  REQUIRE_RANKS(ranks > 1);
  const bool late = world().rank() == 0;
  Task task = late ? Task() : barrier(world().async());
  for (int poll = 0; poll < 100 && !late; ++poll) EXPECT_FALSE(task.test());
  MPI_Barrier(MPI_COMM_WORLD);
  if (late) task = barrier(world().async());
}

TEST(Progress, ADroppedTaskIsWaitedFor) {
  const Array x = Array::filled({large}, world().rank());
  broadcast(world().async(), x.tensor(), world().size() - 1);
  EXPECT_EQ(x.values<int>().back(), world().size() - 1);
}

TEST(Buffers, ArePooledBoundedAndCanBeReleased) {
  const Group group = fresh_group();
  const Index p = group.size();
  const Array in = Array::filled({large / 4, p, 2}, 1.0F);
  const Array out = Array::filled({p * large / 4, 1, 2}, 0.0F);
  const auto call = [&](const Group& g) {
    all_to_all(g, in.slice(2, 0, 1), out.slice(2, 0, 1), 1, 0).wait();
  };
  call(group);
  if (test_memory() == Memory::host && group.backend(Memory::host) == "shared-memory") {
    EXPECT_EQ(group.buffer_bytes(), 0);
  }
  group.release_buffers();  // A call that is kept for next time keeps its buffers.
  call(group.async());
  const Index held = group.buffer_bytes();
  if (test_memory() == Memory::host) {
    EXPECT_EQ(held, 2 * (p - 1) * large);
  }
  for (int repeat = 0; repeat < 3; ++repeat) call(group.async());
  EXPECT_EQ(group.buffer_bytes(), held);
  group.release_buffers();
  EXPECT_EQ(group.buffer_bytes(), 0);
}

}  // namespace
}  // namespace riffle::test
