// The ring alone, with threads for ranks, so that ThreadSanitizer can check its ordering against
// the language's memory model, and so for every processor.
#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "comm/src/node/ring.hpp"

namespace {

using riffle::detail::Ring;

constexpr int ranks = 3;
constexpr int chunks = 2000;
constexpr int words = 40;

/// A rank's n-th chunk goes to one peer or to both.
bool goes_to(int sender, int n, int reader) {
  return reader != sender && (n + sender) % 4 != reader;
}

int run_rank(Ring ring, int me) {
  if (me > 0) ring.use_all();
  int wrong = 0;
  std::array<int, ranks> next{};
  while (*std::min_element(next.begin(), next.end()) < chunks) {
    if (auto* buffer = reinterpret_cast<int*>(
            next[me] < chunks ? ring.try_fill(next[me] % 1000 < 500) : nullptr)) {
      std::vector<int> readers;
      for (int rank = 0; rank < ranks; ++rank) {
        if (goes_to(me, next[me], rank)) readers.push_back(rank);
      }
      std::fill_n(buffer, words, next[me]++ * ranks + me);
      ring.post(readers.data(), static_cast<int>(readers.size()));
    }
    for (int sender = 0; sender < ranks; ++sender) {
      if (sender == me || next[sender] == chunks) continue;
      if (!goes_to(sender, next[sender], me)) {
        ++next[sender];
      } else if (const auto* buffer = reinterpret_cast<const int*>(ring.peek(sender))) {
        wrong += words - static_cast<int>(
                             std::count(buffer, buffer + words, next[sender]++ * ranks + sender));
        ring.release(sender);
      }
    }
    std::this_thread::yield();
  }
  return wrong;
}

struct alignas(128) Line {
  std::array<std::byte, 128> bytes;
};

TEST(Ring, ABufferComesBackWithItsAnswer) {
  const std::size_t area = Ring::area_bytes(2);
  std::vector<Line> memory(2 * area / sizeof(Line));
  std::thread answerer([&] {
    Ring ring(memory[0].bytes.data(), area, 2, 1);
    for (int n = 0; n < chunks; ++n) {
      while (ring.peek(0) == nullptr) std::this_thread::yield();
      if (ring.note(0).rows == 0) *reinterpret_cast<int*>(ring.peek(0)) *= 2;
      ring.release(0);
    }
  });
  Ring ring(memory[0].bytes.data(), area, 2, 0);
  for (int n = 0; n < chunks; ++n) {
    int* const number = reinterpret_cast<int*>(ring.try_fill(true));
    *number = n;
    for (const int buffer = ring.post_request(1); !ring.reclaim(buffer);) std::this_thread::yield();
    EXPECT_EQ(*number, 2 * n);
  }
  answerer.join();
}

TEST(Ring, DeliversEveryChunkInOrder) {
  const std::size_t area = Ring::area_bytes(ranks);
  std::vector<Line> memory(ranks * area / sizeof(Line));
  std::array<int, ranks> wrong{};
  std::array<std::thread, ranks> threads;
  for (int me = 0; me < ranks; ++me) {
    threads[me] = std::thread(
        [&, me] { wrong[me] = run_rank({memory[0].bytes.data(), area, ranks, me}, me); });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(wrong, (std::array<int, ranks>{}));
  EXPECT_LT(Ring::area_bytes(4096), std::size_t{4} << 20);
}

}  // namespace
