#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace riffle::detail {

/// One rank's end of the rings through which a node's ranks stream chunks to each other.
///
/// Each sender owns a few slots, whatever the number of ranks. It fills one and names it in the
/// inbox that each reader keeps for that sender; the last reader to finish frees it. Chunks
/// between two ranks stay in order. Filling happens before reading by release and acquire on
/// `posted`, and reading before refilling by release and acquire on `readers`; nothing relies on
/// a processor's own ordering.
class Ring {
 public:
  static constexpr int slots = 16;
  static constexpr std::size_t slot_bytes = std::size_t{128} << 10;

  /// The size of each rank's area, which must start as zero bytes, aligned to 128.
  static std::size_t area_bytes(int ranks) {
    return slots * (slot_bytes + sizeof(Readers)) + ranks * sizeof(Inbox);
  }

  /// Rank r's area is at `first_area + r * area_stride`.
  Ring(std::byte* first_area, std::size_t area_stride, int ranks, int me)
      : first_area_(first_area), area_stride_(area_stride), me_(me), sent_(ranks), taken_(ranks) {}

  /// A slot to fill, or null while all are being read. The lowest is likeliest to be in cache.
  std::byte* try_fill() {
    for (filling_ = 0; filling_ < slots; ++filling_) {
      if (readers(me_, filling_).load(std::memory_order_acquire) == 0) return data(me_, filling_);
    }
    return nullptr;
  }

  /// Hands the slot from `try_fill` to `count` ranks.
  void post(const int* ranks, int count) {
    readers(me_, filling_).store(count, std::memory_order_relaxed);
    for (int i = 0; i < count; ++i) {
      // An inbox cannot overflow: each entry that has not been taken holds one of the slots.
      Inbox& box = inbox(ranks[i], me_);
      std::uint32_t& sent = sent_[ranks[i]];
      box.slot[sent % slots] = static_cast<std::uint8_t>(filling_);
      box.posted.store(++sent, std::memory_order_release);
    }
  }

  /// The next chunk from a sender, or null.
  const std::byte* peek(int sender) const {
    const Inbox& box = inbox(me_, sender);
    if (box.posted.load(std::memory_order_acquire) == taken_[sender]) return nullptr;
    return data(sender, box.slot[taken_[sender] % slots]);
  }

  /// Gives back the chunk from `peek`.
  void release(int sender) {
    const int slot = inbox(me_, sender).slot[taken_[sender]++ % slots];
    readers(sender, slot).fetch_sub(1, std::memory_order_release);
  }

 private:
  // 128 bytes apart, since processors fetch cache lines in pairs.
  struct alignas(128) Readers {
    std::atomic<int> count;
  };
  struct alignas(128) Inbox {
    std::atomic<std::uint32_t> posted;
    std::array<std::uint8_t, slots> slot;
  };
  static_assert(std::atomic<int>::is_always_lock_free, "locks do not work between processes");

  std::byte* data(int rank, int slot) const {
    return first_area_ + rank * area_stride_ + slot * slot_bytes;
  }
  std::atomic<int>& readers(int rank, int slot) const {
    return reinterpret_cast<Readers*>(data(rank, slots))[slot].count;
  }
  Inbox& inbox(int reader, int sender) const {
    return reinterpret_cast<Inbox*>(data(reader, slots) + slots * sizeof(Readers))[sender];
  }

  std::byte* first_area_;
  std::size_t area_stride_;
  int me_;
  int filling_ = 0;
  std::vector<std::uint32_t> sent_;
  std::vector<std::uint32_t> taken_;
};

}  // namespace riffle::detail
