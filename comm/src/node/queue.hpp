#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "comm/src/node/queue_entry.hpp"

// The entries from one rank to another, numbered from 1. Entry n goes in cell n modulo the depth.
//
// Writing an entry happens before reading it by release and acquire on its `stamp`, and reading it
// before the cell is used again by release and acquire on `released`. The writer looks at the
// reader's counters only when the queue seems full, so most entries cost one crossing between
// cores. An entry that finds no room keeps its number, and travels some other way.
namespace riffle::detail {

/// The shared part of a queue, which starts as zero bytes. Its cells follow it.
struct Queue {
  static Index bytes(int depth) { return sizeof(Queue) + depth * sizeof(QueueEntry); }
  QueueEntry* cells() { return reinterpret_cast<QueueEntry*>(this + 1); }

  /// The reader is done with all entries up to this one.
  alignas(sharing_distance) std::atomic<std::uint64_t> released;
  /// The reader has made the calls that all entries up to this one are for.
  std::atomic<std::uint64_t> expected;
  /// How many entries have gone some other way.
  alignas(sharing_distance) std::atomic<std::uint64_t> diverted;
};

/// The writer's end. The depth is a power of two.
class QueueWriter {
 public:
  QueueWriter(Queue* queue, int depth) : queue_(queue), depth_(depth) {}

  /// The number of the last entry.
  std::uint64_t posted() const { return posted_; }
  bool has_room() { return posted_ < depth_ || is_released(posted_ + 1 - depth_); }
  /// The cell for the next entry, if there is room.
  QueueEntry& next() const { return queue_->cells()[(posted_ + 1) & (depth_ - 1)]; }
  void post() {
    QueueEntry& entry = next();
    entry.stamp.store(static_cast<std::uint32_t>(++posted_), std::memory_order_release);
  }
  /// Gives the next number to an entry that goes some other way.
  void divert() {
    ++posted_;
    queue_->diverted.fetch_add(1, std::memory_order_release);
  }

  bool is_released(std::uint64_t number) {
    if (number > released_) released_ = queue_->released.load(std::memory_order_acquire);
    return number <= released_;
  }
  bool is_expected(std::uint64_t number) const {
    return number <= queue_->expected.load(std::memory_order_acquire);
  }

 private:
  Queue* queue_;
  std::uint64_t depth_;
  std::uint64_t posted_ = 0;
  std::uint64_t released_ = 0;
};

/// The reader's end. Entries may be read, and released, in any order.
class QueueReader {
 public:
  QueueReader(Queue* queue, int depth) : queue_(queue), depth_(depth) { early_.reserve(depth); }

  /// The number of the entry for the call that is being made.
  std::uint64_t expect() {
    queue_->expected.store(++expected_, std::memory_order_release);
    return expected_;
  }
  /// Null unless the entry is in its cell.
  const QueueEntry* find(std::uint64_t number) const {
    const QueueEntry& entry = queue_->cells()[number & (depth_ - 1)];
    const std::uint32_t stamp = entry.stamp.load(std::memory_order_acquire);
    return stamp == static_cast<std::uint32_t>(number) ? &entry : nullptr;
  }
  /// Whether an entry has come for a call that has not been made.
  bool has_unexpected() const { return find(expected_ + 1) != nullptr; }
  std::uint64_t diverted() const { return queue_->diverted.load(std::memory_order_acquire); }

  void release(std::uint64_t number) {
    if (number != released_ + 1) {
      early_.push_back(number);
      return std::push_heap(early_.begin(), early_.end(), std::greater());
    }
    for (++released_; !early_.empty() && early_.front() == released_ + 1; ++released_) {
      std::pop_heap(early_.begin(), early_.end(), std::greater());
      early_.pop_back();
    }
    queue_->released.store(released_, std::memory_order_release);
  }

 private:
  Queue* queue_;
  std::uint64_t depth_;
  std::uint64_t expected_ = 0;
  std::uint64_t released_ = 0;
  std::vector<std::uint64_t> early_;  ///< A heap of those released before an earlier one.
};

}  // namespace riffle::detail
