// Ranks that read each other's memory. Needs RIFFLE_SINGLE_COPY=1.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <numeric>

#include "comm/src/transport/shared_memory/direct_read.hpp"
#include "unit_tests/support/harness.hpp"

namespace {
riffle::Index bytes_read_directly = 0;
int reads_forbidden = 0;
}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t process_vm_readv(pid_t process, const iovec* here, unsigned long count_here,
                                    const iovec* there, unsigned long count_there,
                                    unsigned long flags) noexcept {
  const ssize_t bytes =
      syscall(SYS_process_vm_readv, process, here, count_here, there, count_there, flags);
  if (bytes > 0) bytes_read_directly += bytes;
  if (bytes < 0 && errno != EFAULT) ++reads_forbidden;
  return bytes;
}

namespace riffle::test {
namespace {

class DirectReads : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(ranks > 1 && world().backend(Memory::host) == "shared-memory");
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

/// How many of so many calls of `shift` this rank reads directly, on a group with that setting.
Index direct_shifts(const char* setting, int calls) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv("RIFFLE_SINGLE_COPY", setting, 1);
  const Group group = fresh_group();
  setenv("RIFFLE_SINGLE_COPY", "1", 1);
  // NOLINTEND(concurrency-mt-unsafe)
  const Mapping in(count, 4 * quarter, 0);
  const Array out = Array::filled({count}, -1);
  bytes_read_directly = 0;
  for (int call = 0; call < calls; ++call) {
    out.write(Dense::of({count}, std::vector<int>(count, -1)));
    shift(group, in.tensor(), out.tensor());
    EXPECT_TRUE(out.values<int>() == shifted_numbers());
  }
  return bytes_read_directly / static_cast<Index>(4 * quarter);
}

TEST_F(DirectReads, MoveAllOfALegOrAreTriedOrAreOffAsTheSettingSays) {
  reads_forbidden = 0;
  const Index when_on = direct_shifts("1", 4);
  if (!everybody().all(reads_forbidden == 0)) GTEST_SKIP() << "no process may read another here";
  EXPECT_EQ(when_on, 4);
  EXPECT_EQ(direct_shifts("", 4), 2);
  EXPECT_EQ(direct_shifts("0", 4), 0);
}

TEST_F(DirectReads, TrialsFollowTheFasterWay) {
  detail::DirectReadTrials trials;
  const auto direct_of_next = [&](int runs, double direct_seconds) {
    int direct = 0;
    for (int run = 0; run < runs; ++run) {
      const bool is_direct = trials.choose();
      trials.count(is_direct ? direct_seconds : 1);
      direct += is_direct ? 1 : 0;
    }
    return direct;
  };
  for (const double seconds : {0.5, 2.0, 0.5}) {
    direct_of_next(128, seconds);
    EXPECT_EQ(direct_of_next(64, seconds), seconds < 1 ? 62 : 2);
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
