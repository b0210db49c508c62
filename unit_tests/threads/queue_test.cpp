// A queue of entries and a store of payloads, with threads for ranks, for ThreadSanitizer to check.
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <thread>

#include "comm/src/node/payload_store.hpp"

namespace riffle::detail {
namespace {

constexpr int depth = 8;

struct alignas(sharing_distance) QueueMemory {
  Queue queue{};
  std::array<QueueEntry, depth> cells{};
};

TEST(Queue, ACellIsFreeOnlyWhenAllUpToItsEntryAreReleased) {
  QueueMemory memory;
  QueueWriter queue_to(&memory.queue, depth);
  QueueReader queue_from(&memory.queue, depth);
  EXPECT_EQ(queue_from.find(1), nullptr);
  for (; queue_to.has_room(); queue_to.post()) queue_from.expect();
  EXPECT_EQ(queue_to.posted(), depth);
  EXPECT_FALSE(queue_to.is_expected(depth + 1));
  queue_to.divert();
  EXPECT_EQ(queue_from.diverted(), 1);
  EXPECT_EQ(queue_from.find(depth + 1), nullptr);
  for (const int number : {3, 2}) queue_from.release(number);
  EXPECT_FALSE(queue_to.has_room());
  queue_from.release(1);
  EXPECT_TRUE(queue_to.is_released(3));
  EXPECT_FALSE(queue_to.is_released(4));
  EXPECT_TRUE(queue_to.has_room());
}

TEST(Queue, PayloadsArriveWholeThoughTheyAreReleasedOutOfOrder) {
  constexpr std::uint64_t headers = 6000;
  constexpr Index longest = 700;
  for (const Index stride : {0, 4096}) {
    QueueMemory memory;
    std::vector<unsigned char> area(4096 + 2 * depth * PayloadStore::padded(longest));
    int wrong = 0;
    std::thread reader([&] {
      QueueReader queue_from(&memory.queue, depth);
      for (std::uint64_t first = 1; first <= headers; first += 3) {
        for (const std::uint64_t number : {first + 2, first, first + 1}) {
          while (queue_from.find(number) == nullptr) std::this_thread::yield();
          const QueueEntry::Location& location = queue_from.find(number)->location();
          const unsigned char* const data = &area[location.offset];
          wrong += std::count(data, data + location.bytes, number % 251) == location.bytes ? 0 : 1;
          queue_from.release(number);
        }
      }
    });
    QueueWriter queue_to(&memory.queue, depth);
    PayloadStore store(stride, depth);
    std::mt19937 random(1);
    for (std::uint64_t number = 1; number <= headers; ++number) {
      while (!queue_to.has_room()) std::this_thread::yield();
      const Index bytes = 1 + static_cast<Index>(random() % longest);
      const Index offset = store.find(bytes);
      std::memset(&area.at(offset + bytes) - bytes, static_cast<int>(number % 251), bytes);
      store.claim(offset, bytes, queue_to, number);
      queue_to.next().location().bytes = bytes;
      queue_to.next().location().offset = offset;
      queue_to.post();
    }
    reader.join();
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(store.bytes_in_use(), 0);
  }
}

}  // namespace
}  // namespace riffle::detail
