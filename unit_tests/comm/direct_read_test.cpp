// Ranks that read each other's memory. Needs RIFFLE_SINGLE_COPY=1.
#include <sys/mman.h>

#include <numeric>

#include "comm/src/runtime/group_state.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

class DirectReads : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(ranks > 1 && world().backend(Memory::host) == "shared-memory");
    if (!detail::Access::state(world())->abilities.reads_directly)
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

// The kernel will not read a page that is mapped for writing only, though the processor can. So it
// is with memory that a GPU's driver has mapped.
TEST_F(DirectReads, WhatTheKernelCannotReadFollowsThroughSharedMemory) {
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

TEST_F(DirectReads, AreNotUsedByACallThatMayNotBlock) {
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
  recv(group, data.tensor(), 0);
  EXPECT_TRUE(data.values<int>() == std::vector<int>(1 << 16, 0));
}

TEST_F(DirectReads, ALateRankDoesNotTakeDataThatItsOwnerHasGivenUpOn) {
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

TEST_F(DirectReads, ALateRankDoesNotReadMemoryThatItsOwnerHasGivenUpOn) {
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
