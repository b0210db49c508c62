// Checked mode must not change what a correct program does.
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

class Checking : public ::testing::Test {
 protected:
  void SetUp() override { REQUIRE_RANKS(ranks > 1 && !on_nccl()); }

  int next_ = (me() + 1) % world().size();
  int before_ = (me() + world().size() - 1) % world().size();
};

TEST_F(Checking, AReceiveMayBeStartedBeforeItsSend) {
  const Group group = fresh_group().checked();
  for (const Index size : {1, 1 << 18}) {
    for (const bool send_blocks : {false, true}) {
      const Array mine = Array::filled({size}, me());
      const Array theirs = Array::filled({size}, -1);
      Task receiving = recv(group.async(), theirs.tensor(), before_);
      Task sending = send(send_blocks ? group : group.async(), mine.tensor(), next_);
      receiving.wait();
      sending.wait();
      EXPECT_EQ(theirs.values<int>().back(), before_);
    }
  }
}

TEST_F(Checking, BothEndsOfAnAsyncMessageLearnThatTheyDiffer) {
  const Group group = fresh_group().checked().async();
  const Tensor x = for_good(Array::filled({me() == 0 ? 3 : 4}, 1)).tensor();
  if (me() > 1) return;
  EXPECT_SAYS(thrown<Mismatch>([&] { (me() == 0 ? send(group, x, 1) : recv(group, x, 0)).wait(); }),
              "rank 0 has 3, rank 1 has 4");
}

// The last rank starts its calls only after a barrier that the others enter with theirs pending.
TEST_F(Checking, ACollectiveThatDoesNotBlockGoesAheadOfALateRank) {
  const Group group = fresh_group().checked();
  const Array x = Array::filled({3}, 1);
  const Array y = Array::filled({3}, 1);
  const Array theirs = Array::filled({1}, -1);
  const Array mine = Array::filled({1}, me());
  const Prepared sum =
      prepare(group, [&](const Group& g) { all_reduce(g, y.tensor(), y.tensor()); });
  if (odd()) MPI_Barrier(MPI_COMM_WORLD);
  std::array tasks{all_reduce(group.async(), x.tensor(), x.tensor()), sum.start(),
                   shift(group.async(), mine.tensor(), theirs.tensor())};
  if (!odd()) MPI_Barrier(MPI_COMM_WORLD);
  for (Task& task : tasks) task.wait();
  EXPECT_EQ(x.values<int>()[2], group.size());
  EXPECT_EQ(y.values<int>()[2], group.size());
  EXPECT_EQ(theirs.values<int>()[0], before_);
  barrier(group);
}

TEST_F(Checking, ALateRanksMistakeStillReachesAll) {
  for (const bool invalid : {false, true}) {
    const Group group = fresh_group().checked().async();
    const Tensor x = for_good(Array::filled({3}, 1)).tensor();
    if (odd()) MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_SAYS(thrown<Error>([&] {
                  Task task = broadcast(group, x, !odd() ? 0 : invalid ? 99 : 1);
                  if (!odd()) MPI_Barrier(MPI_COMM_WORLD);
                  task.wait();
                }),
                invalid ? "root 99" : "the root");
  }
}

}  // namespace
}  // namespace riffle::test
