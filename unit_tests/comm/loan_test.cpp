// Ranks that read each other's memory. Needs RIFFLE_SINGLE_COPY=1.
#include <sys/mman.h>

#include <numeric>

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

// The kernel will not read a page that is mapped for writing only, though the processor can. So it
// is with memory that a GPU's driver has mapped.
TEST_F(Loans, WhatTheKernelCannotReadFollowsThroughTheRing) {
  constexpr Index count = 1 << 19;
  constexpr std::size_t bytes = count * sizeof(int);
  const int from = (world().rank() + world().size() - 1) % world().size();
  std::vector<int> expected(count);
  std::iota(expected.begin(), expected.end(), from);
  for (const std::size_t readable : {std::size_t{0}, bytes / 4 * 3}) {
    void* const memory = mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    ASSERT_EQ(mprotect(memory, readable, PROT_READ | PROT_WRITE), 0);
    int* const numbers = static_cast<int*>(memory);
    std::iota(numbers, numbers + count, world().rank());
    const Array out = Array::filled({count}, -1);
    shift(world(), Tensor::wrap(numbers, {count}, {1}), out.tensor());
    EXPECT_TRUE(out.values<int>() == expected);
    munmap(memory, bytes);
  }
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

}  // namespace
}  // namespace riffle::test
