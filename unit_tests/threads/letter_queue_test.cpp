// A queue of letters and a store of parcels, with threads for ranks, for ThreadSanitizer to check.
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <thread>

#include "comm/src/system/parcel_store.hpp"

namespace riffle::detail {
namespace {

constexpr int depth = 8;

struct alignas(sharing_distance) QueueMemory {
  LetterQueue queue{};
  std::array<Letter, depth> cells{};
};

TEST(LetterQueue, ACellIsFreeOnlyWhenAllUpToItsLetterAreReleased) {
  QueueMemory memory;
  Outbox outbox(&memory.queue, depth);
  Inbox inbox(&memory.queue, depth);
  EXPECT_EQ(inbox.find(1), nullptr);
  for (; outbox.has_room(); outbox.post()) inbox.expect();
  EXPECT_EQ(outbox.posted(), depth);
  EXPECT_FALSE(outbox.is_expected(depth + 1));
  outbox.divert();
  EXPECT_EQ(inbox.diverted(), 1);
  EXPECT_EQ(inbox.find(depth + 1), nullptr);
  for (const int number : {3, 2}) inbox.release(number);
  EXPECT_FALSE(outbox.has_room());
  inbox.release(1);
  EXPECT_TRUE(outbox.is_released(3));
  EXPECT_FALSE(outbox.is_released(4));
  EXPECT_TRUE(outbox.has_room());
}

TEST(LetterQueue, ParcelsArriveWholeThoughTheyAreReleasedOutOfOrder) {
  constexpr std::uint64_t letters = 6000;
  constexpr Index longest = 700;
  for (const Index stride : {0, 4096}) {
    QueueMemory memory;
    std::vector<unsigned char> area(4096 + 2 * depth * ParcelStore::padded(longest));
    int wrong = 0;
    std::thread reader([&] {
      Inbox inbox(&memory.queue, depth);
      for (std::uint64_t first = 1; first <= letters; first += 3) {
        for (const std::uint64_t number : {first + 2, first, first + 1}) {
          while (inbox.find(number) == nullptr) std::this_thread::yield();
          const Letter::Slip& slip = inbox.find(number)->slip();
          const unsigned char* const data = &area[slip.offset];
          wrong += std::count(data, data + slip.bytes, number % 251) == slip.bytes ? 0 : 1;
          inbox.release(number);
        }
      }
    });
    Outbox outbox(&memory.queue, depth);
    ParcelStore store(stride, depth);
    std::mt19937 random(1);
    for (std::uint64_t number = 1; number <= letters; ++number) {
      while (!outbox.has_room()) std::this_thread::yield();
      const Index bytes = 1 + static_cast<Index>(random() % longest);
      const Index offset = store.find(bytes);
      std::memset(&area.at(offset + bytes) - bytes, static_cast<int>(number % 251), bytes);
      store.claim(offset, bytes, outbox, number);
      outbox.next().slip().bytes = bytes;
      outbox.next().slip().offset = offset;
      outbox.post();
    }
    reader.join();
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(store.bytes_in_use(), 0);
  }
}

// The writer changes its memory as soon as it may, so a read that is not ordered is a race.
TEST(Offer, EachChunkIsCopiedOnceByTheWriterOrTheReader) {
  constexpr Index chunks = 16;
  for (int round = 0; round < 2000; ++round) {
    std::vector<int> source(chunks, round);
    std::vector<int> parcel(chunks, 0);
    std::vector<int> result(chunks, 0);
    std::atomic<Index> ready{0};
    Offer offer{};
    offer.reset(true);
    std::thread reader([&] {
      for (Index done = 0; done < chunks; std::this_thread::yield()) {
        for (; done < ready.load(std::memory_order_acquire); ++done) result[done] += parcel[done];
        if (!offer.borrow(done)) continue;
        // In every other round, it cannot read the second half.
        for (; done < chunks >> (round % 2); ++done) result[done] += source[done];
        offer.give_back(done);
      }
    });
    bool is_out = true;
    for (Index done = 0; done < chunks; std::this_thread::yield()) {
      if (const auto taken = is_out ? offer.returned() : std::nullopt) {
        done = *taken;
        is_out = false;
        continue;
      }
      const bool is_last = done + 1 == chunks;
      if (is_out && !(is_last ? offer.recall_the_rest(done) : offer.recall(done, done + 1)))
        continue;
      parcel[done] = source[done];
      ready.store(++done, std::memory_order_release);
    }
    std::fill(source.begin(), source.end(), -1);
    reader.join();
    ASSERT_EQ(result, std::vector<int>(chunks, round));
  }
}

}  // namespace
}  // namespace riffle::detail
