#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace riffle::detail {

/// One rank's end of the rings through which a node's ranks stream chunks to each other.
///
/// Each sender owns a few buffers, whatever the number of ranks. It fills one and names it in the
/// list that each reader keeps for that sender; the last reader to finish frees it. Chunks
/// between two ranks stay in order. Filling happens before reading by release and acquire on
/// `posted`, and reading before refilling by release and acquire on `readers`; nothing relies on
/// a processor's own ordering.
class Ring {
 public:
  static constexpr int buffers = 16;
  static constexpr std::size_t buffer_bytes = std::size_t{128} << 10;

  /// Says what a chunk holds: `rows` windows of its leg, `pitch` apart, of `bytes` each. With
  /// no rows, it is a request that awaits an answer.
  struct Note {
    std::int64_t offset;
    std::int64_t bytes;
    std::int64_t rows;
    std::int64_t pitch;
    std::int64_t done;  ///< With this chunk, all of the leg before that has been sent.
  };
  /// Says what a chunk is part of.
  struct Label {
    std::uint64_t call;
    std::int64_t leg_bytes;
  };

  /// The size of each rank's area, which must start as zero bytes, aligned to 128.
  static std::size_t area_bytes(int ranks) { return lists_bytes(ranks) + buffers * buffer_bytes; }
  /// The end of an area has the buffers but the first. They are not touched before `use_all`.
  static constexpr std::size_t optional_bytes = (buffers - 1) * buffer_bytes;

  /// Rank r's area is at `first_area + r * area_stride`.
  Ring(std::byte* first_area, std::size_t area_stride, int ranks, int me)
      : first_area_(first_area),
        area_stride_(area_stride),
        lists_bytes_(lists_bytes(ranks)),
        me_(me),
        sent_(ranks),
        taken_(ranks) {}

  bool uses_all() const { return in_use_ == buffers; }
  void use_all() { in_use_ = buffers; }

  /// A buffer to fill, or null while all are being read. The lowest free one takes the least cache.
  /// With `in_turn`, the next one, which its readers have long dropped and is cheaper to write.
  std::byte* try_fill(bool in_turn) {
    if (!in_turn) filling_ = in_use_ - 1;
    for (int tried = 0; tried < in_use_; ++tried) {
      filling_ = filling_ + 1 < in_use_ ? filling_ + 1 : 0;
      if (readers(me_, filling_).load(std::memory_order_acquire) == 0) return data(me_, filling_);
    }
    return nullptr;
  }

  /// Labels the buffer from `try_fill`.
  void set_label(const Label& label) { state(me_, filling_).label = label; }

  /// Hands the buffer from `try_fill` to `count` ranks.
  void post(const int* ranks, int count, const Note& note = {}) {
    state(me_, filling_).note = note;
    readers(me_, filling_).store(count, std::memory_order_relaxed);
    for (int i = 0; i < count; ++i) announce(ranks[i], filling_);
  }

  /// Hands it to one rank, which may write an answer in it. Returns its number, for `reclaim`.
  int post_request(int rank) {
    state(me_, filling_).note = {};
    readers(me_, filling_).store(2, std::memory_order_relaxed);
    announce(rank, filling_);
    return filling_;
  }

  /// Whether such a buffer has been released. If so, it keeps its answer until it is filled again.
  bool reclaim(int buffer) {
    if (readers(me_, buffer).load(std::memory_order_acquire) > 1) return false;
    readers(me_, buffer).store(0, std::memory_order_relaxed);
    return true;
  }

  /// The next chunk from a sender, or null.
  std::byte* peek(int sender) const {
    const ChunkList& list = list_of(me_, sender);
    if (list.posted.load(std::memory_order_acquire) == taken_[sender]) return nullptr;
    return data(sender, list.buffer[taken_[sender] % buffers]);
  }

  /// The note of the chunk from `peek`.
  const Note& note(int sender) const {
    return state(sender, list_of(me_, sender).buffer[taken_[sender] % buffers]).note;
  }

  const Label& label(int sender) const {
    return state(sender, list_of(me_, sender).buffer[taken_[sender] % buffers]).label;
  }

  /// Gives back the chunk from `peek`.
  void release(int sender) {
    const int buffer = list_of(me_, sender).buffer[taken_[sender]++ % buffers];
    readers(sender, buffer).fetch_sub(1, std::memory_order_release);
  }

 private:
  // 128 bytes apart, since processors fetch cache lines in pairs.
  struct alignas(128) State {
    std::atomic<int> readers;
    Note note;
    Label label;
  };
  struct alignas(128) ChunkList {
    std::atomic<std::uint32_t> posted;
    std::array<std::uint8_t, buffers> buffer;
  };
  static_assert(std::atomic<int>::is_always_lock_free, "locks do not work between processes");

  void announce(int rank, int buffer) {
    // A list cannot overflow: each entry that has not been taken holds one of the buffers.
    ChunkList& list = list_of(rank, me_);
    list.buffer[sent_[rank] % buffers] = static_cast<std::uint8_t>(buffer);
    list.posted.store(++sent_[rank], std::memory_order_release);
  }

  static std::size_t lists_bytes(int ranks) {
    return buffers * sizeof(State) + ranks * sizeof(ChunkList);
  }
  std::byte* area(int rank) const { return first_area_ + rank * area_stride_; }
  std::byte* data(int rank, int buffer) const {
    return area(rank) + lists_bytes_ + buffer * buffer_bytes;
  }
  State& state(int rank, int buffer) const { return reinterpret_cast<State*>(area(rank))[buffer]; }
  std::atomic<int>& readers(int rank, int buffer) const { return state(rank, buffer).readers; }
  ChunkList& list_of(int reader, int sender) const {
    return reinterpret_cast<ChunkList*>(area(reader) + buffers * sizeof(State))[sender];
  }

  std::byte* first_area_;
  std::size_t area_stride_;
  std::size_t lists_bytes_;
  int me_;
  int in_use_ = 1;
  int filling_ = 0;
  std::vector<std::uint32_t> sent_;
  std::vector<std::uint32_t> taken_;
};

}  // namespace riffle::detail
