// Ranks that read each other's memory. Needs RIFFLE_SINGLE_COPY=1.
#include <sys/mman.h>

#include <numeric>
#include <thread>

#include "comm/src/runtime/group_state.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

class Loans : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto& shared = detail::Access::state(world())->shared;
    REQUIRE_RANKS(ranks > 1 && world().backend(Memory::host) == "shared-memory");
    if (!shared->transport.reads_peer_memory())
      GTEST_SKIP() << "this system lets no process read another";
  }
};

/// Ascending numbers, in memory of which the kernel can read only so many bytes at each end.
class Mapping {
 public:
  Mapping(Index count, std::size_t readable_first, std::size_t readable_last)
      : count_(count),
        numbers_(static_cast<int*>(
            mmap(nullptr, bytes(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    EXPECT_EQ(mprotect(numbers_, readable_first, PROT_READ | PROT_WRITE), 0);
    EXPECT_EQ(mprotect(reinterpret_cast<char*>(numbers_) + bytes() - readable_last, readable_last,
                       PROT_READ | PROT_WRITE),
              0);
    std::iota(numbers_, numbers_ + count, me());
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(numbers_, bytes()); }

  Tensor tensor() const { return Tensor::wrap(numbers_, {count_}, {1}); }

 private:
  std::size_t bytes() const { return count_ * sizeof(int); }

  Index count_;
  int* numbers_;
};

constexpr Index count = 1 << 19;
constexpr std::size_t quarter = count * sizeof(int) / 4;

/// What a `shift` of a mapping brings.
std::vector<int> shifted_numbers() {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), (me() + world().size() - 1) % world().size());
  return numbers;
}

/// All ranks start a shift. The others finish it while `sitter` is in a barrier of its own.
void expect_shift_beside(int sitter, const Mapping& in) {
  const Array out = Array::filled({count}, -1);
  Task task = shift(world().with_timeout(Seconds(20)).async(), in.tensor(), out.tensor());
  if (me() != sitter) task.wait();
  MPI_Barrier(MPI_COMM_WORLD);
  task.wait();
  EXPECT_TRUE(out.values<int>() == shifted_numbers());
}

// The kernel will not read a page that is mapped for writing only, though the processor can. So it
// is with memory that a GPU's driver has mapped.
TEST_F(Loans, WhatTheKernelCannotReadFollowsThroughSharedMemory) {
  for (const auto& [first, last] :
       {std::pair<std::size_t, std::size_t>(0, 0), {3 * quarter, 0}, {2 * quarter, quarter}}) {
    for (const Group& group : {world(), world().async()}) {
      const Mapping in(count, first, last);
      const Array out = Array::filled({count}, -1);
      shift(group, in.tensor(), out.tensor()).wait();
      EXPECT_TRUE(out.values<int>() == shifted_numbers());
    }
  }
}

TEST_F(Loans, WhatTheKernelCannotReadIsPackedBeforeAnAsyncCallReturns) {
  expect_shift_beside(0, Mapping(count, 0, 0));
  expect_shift_beside(0, Mapping(count, 3 * quarter, 0));
}

TEST_F(Loans, NeitherEndOfALentParcelNeedsAFurtherCallFromTheOther) {
  for (int sitter = 0; sitter < world().size(); ++sitter) {
    expect_shift_beside(sitter, Mapping(count, 4 * quarter, 0));
  }
}

// No program may change what it is sending. Doing so here shows when the data is read.
TEST_F(Loans, ALentParcelIsReadByItsReceiverOrElseWhenItsSenderWaits) {
  constexpr Index size = 1 << 16;
  for (const bool sender_waits_first : {false, true}) {
    std::vector<int> data(size, 1);
    Task task = me() == 0 ? send(world().async(), data, 1) : Task();
    std::fill(data.begin(), data.end(), 2);
    if (sender_waits_first) {
      task.wait();
      std::fill(data.begin(), data.end(), 3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (me() == 1) {
      recv(world(), data, 0);
      EXPECT_TRUE(data == std::vector<int>(size, 2));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST_F(Loans, AShortParcelOfAPlainCallIsPacked) {
  constexpr Index size = 1 << 13;
  std::vector<int> data(size, 1);
  Task task = me() == 0 ? send(world().async(), data, 1) : Task();
  std::fill(data.begin(), data.end(), 2);
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() == 1) {
    recv(world(), data, 0);
    EXPECT_TRUE(data == std::vector<int>(size, 1));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(Loans, AGatherIsPackedByItsSenders) {
  constexpr Index size = 1 << 15;
  std::vector<int> part(size, 1);
  std::vector<int> all(size * world().size());
  if (me() == 0) MPI_Barrier(MPI_COMM_WORLD);
  Task task = gather(world().async(), part, all, 0);
  if (me() != 0) {
    std::fill(part.begin(), part.end(), 2);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  task.wait();
  if (me() == 0) {
    EXPECT_TRUE(all == std::vector<int>(all.size(), 1));
  }
}

// By the time the sender looks, later calls have taken the letter's cell and the parcel's space.
TEST_F(Loans, ASenderThatLooksLateStillFindsItsLoanOver) {
  const Group group = fresh_group().with_timeout(Seconds(20));
  std::vector<int> first(1 << 16, me());
  Task task = me() == 0 ? send(group.async(), first, 1) : Task();
  if (me() == 1) recv(group, first, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  std::vector<int> second(1 << 18, me());
  if (me() == 0) {
    send(group, second, 1);
    task.wait();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() != 1) return;
  recv(group, second, 0);
  EXPECT_TRUE(first == std::vector<int>(first.size(), 0));
  EXPECT_TRUE(second == std::vector<int>(second.size(), 0));
}

// Ranks come at all distances from each other, so that the receiver borrows after any number of
// chunks have been recalled.
TEST_F(Loans, AParcelThatIsPartlyPackedAndPartlyLentArrivesWhole) {
  std::vector<int> in(count);
  std::vector<int> out(count);
  const Prepared step = prepare(world(), [&](const Group& g) { shift(g, in, out); });
  const int from = (me() + world().size() - 1) % world().size();
  std::vector<int> expected(count);
  for (int round = 0; round < 60; ++round) {
    std::iota(in.begin(), in.end(), 7 * round + me());
    std::iota(expected.begin(), expected.end(), 7 * round + from);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime() + (odd() ? 5e-6 * round : 0);
    while (MPI_Wtime() < start) std::this_thread::yield();
    step.start().wait();
    EXPECT_TRUE(out == expected) << round;
  }
}

TEST_F(Loans, ALateRankDoesNotTakeAParcelThatItsOwnerHasGivenUpOn) {
  const Group group = fresh_group().with_timeout(Seconds(0.3));
  const Array data = for_good(Array::filled({1 << 16}, me()));
  if (me() == 0) {
    try {
      [[maybe_unused]] const Task task = send(group.async(), data.tensor(), 1);
      throw std::runtime_error("the application's own error");
    } catch (const std::runtime_error&) {
      data.write(Dense::of({1 << 16}, std::vector<int>(1 << 16, -1)));
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() != 1) return;
  const std::string error = thrown<TransportError>([&] { recv(group, data.tensor(), 0); });
  EXPECT_SAYS(error, "rank 0 gave up on the call");
}

TEST_F(Loans, ALateRankDoesNotTakeDataThatItsOwnerHasGivenUpOn) {
  const Group group = fresh_group().with_timeout(Seconds(0.3));
  const Array data = Array::filled({1 << 14}, group.rank());
  const Array all = Array::filled({Index{group.size()} << 14}, -1);
  const auto call = [&] { gather(group, data.tensor(), all.tensor(), 0); };
  if (group.rank() != 0) {
    EXPECT_SAYS(thrown<Timeout>(call), "no progress");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (group.rank() == 0) {
    EXPECT_SAYS(thrown<TransportError>(call), "rank 1 gave up on the call");
  }
}

TEST_F(Loans, ALateRankDoesNotTakeALoanInTheRingThatItsOwnerHasGivenUpOn) {
  const Group group = fresh_group().with_timeout(Seconds(0.3));
  const Array part = Array::filled({1 << 14}, -1);
  const Array all = Array::filled({Index{group.size()} << 14}, 1);
  const auto call = [&] { scatter(group, all.tensor(), part.tensor(), 1); };
  if (me() != 0) {
    EXPECT_SAYS(thrown<Timeout>(call), "no progress");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() == 0) {
    EXPECT_SAYS(thrown<TransportError>(call), "rank 1 gave up on the call");
  }
}

}  // namespace
}  // namespace riffle::test
