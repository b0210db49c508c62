// Calls that do not block, between ranks that share memory: what they use, and what they do
// without.
#include <sys/resource.h>

#include <cstdlib>
#include <deque>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

int previous() { return (me() + world().size() - 1) % world().size(); }

class SharedPayloads : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(ranks > 1 && test_memory() == Memory::host &&
                  world().backend(Memory::host) == "shared-memory");
  }

  static Group group_with(const char* shared_bytes) {
    setenv("RIFFLE_SHARED_BYTES", shared_bytes, 1);
    Group group = fresh_group();
    unsetenv("RIFFLE_SHARED_BYTES");
    return group;
  }

  /// Rank 0 starts all its shifts before any other rank starts one, and then makes no Riffle call
  /// until they have all finished.
  static void expect_shifts_arrive(const Group& group, int calls, Index size) {
    std::deque<Array> in;
    std::deque<Array> out;
    std::vector<Task> tasks;
    if (me() != 0) MPI_Barrier(MPI_COMM_WORLD);
    tasks.reserve(calls);
    for (int i = 0; i < calls; ++i) {
      tasks.push_back(shift(group.async(),
                            in.emplace_back(Array::filled({size}, 100 * i + me())).tensor(),
                            out.emplace_back(Array::filled({size}, -1)).tensor()));
    }
    if (me() == 0) MPI_Barrier(MPI_COMM_WORLD);
    for (int turn = 0; turn < 2; ++turn) {
      for (int i = calls - 1; i >= 0 && (turn == 1 || me() != 0); --i) tasks[i].wait();
      MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = 0; i < calls; ++i) {
      ASSERT_TRUE(out[i].values<int>() == std::vector<int>(size, 100 * i + previous())) << i;
    }
  }
};

// With MPI, a message this long waits for its sender to call something.
TEST_F(SharedPayloads, NeedNothingMoreOfTheirSenderNotEvenMpi) {
  const Array in = Array::filled({1 << 18}, me());
  const Array out = Array::filled({1 << 18}, -1);
  const int next = (me() + 1) % world().size();
  EXPECT_TRUE(send(world().async(), in.tensor(), next).test());
  recv(world(), out.tensor(), previous());
  EXPECT_EQ(out.values<int>().back(), previous());
}

TEST_F(SharedPayloads, KeepWithinTheSetting) {
  const Group group = group_with("1M");
  expect_shifts_arrive(group, 2, Index{1} << 13);
  EXPECT_GT(group.buffer_bytes(), 0);
  EXPECT_LE(group.buffer_bytes(), 1 << 20);
  group.release_buffers();
  // Consecutive data that is too long for it goes straight from the tensor, as messages.
  expect_shifts_arrive(group, 2, Index{1} << 19);
  EXPECT_EQ(group.buffer_bytes(), 0);
  expect_shifts_arrive(group_with("0"), 2, Index{1} << 13);
  EXPECT_INVALID(group_with("plenty"), "RIFFLE_SHARED_BYTES is \"plenty\"");
}

TEST_F(SharedPayloads, GoAsMessagesWhenTheStoreOrTheQueueIsFull) {
  expect_shifts_arrive(group_with("1M"), 50, Index{1} << 13);
  for (const Index size : {1, 100}) expect_shifts_arrive(world(), 300, size);
}

// A limit on the size of files makes /dev/shm look full, once the group has been made.
TEST_F(SharedPayloads, GoAsMessagesWhenSharedMemoryRunsOut) {
  const Group group = fresh_group();
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
  const rlimit tight{1 << 20, limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  expect_shifts_arrive(group, 3, Index{1} << 16);
  setrlimit(RLIMIT_FSIZE, &limit);
}

TEST_F(SharedPayloads, ReleasingBuffersSparesWhatAPeerHasStillToRead) {
  const Group group = fresh_group();
  const Array in = Array::filled({1 << 16}, me() + 1);
  const Array out = Array::filled({1 << 16}, -1);
  send(group, in.tensor(), (me() + 1) % group.size());
  group.release_buffers();
  MPI_Barrier(MPI_COMM_WORLD);
  recv(group, out.tensor(), previous());
  EXPECT_TRUE(out.values<int>() == std::vector<int>(1 << 16, previous() + 1));
}

}  // namespace
}  // namespace riffle::test
