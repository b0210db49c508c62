#pragma once

#include <vector>

#include "comm/src/node/queue.hpp"

namespace riffle::detail {

/// Shares out a stretch of one rank's shared memory among the payloads that it posts. A payload's
/// space is free again once every entry that names it has been released.
class PayloadStore {
 public:
  /// Asking the readers what they have released costs a crossing between cores, so the store does
  /// not ask while it can go on within the first `stride_bytes`. At most `most_entries` can be
  /// unreleased at once.
  PayloadStore(Index stride_bytes, std::size_t most_entries) : stride_bytes_(stride_bytes) {
    claims_.reserve(2 * most_entries);
  }

  /// The offset of a free stretch, which is the lowest unless the store has not asked.
  Index find(Index bytes) {
    bytes = padded(bytes);
    if (next_ + bytes <= std::min(stride_bytes_, gap_end())) return next_;
    collect();
    while (next_ + bytes > gap_end()) next_ = std::max(next_, claims_[place_++].end);
    return next_;
  }

  /// Gives the stretch from the last `find` to an entry. A payload for several readers has several.
  void claim(Index offset, Index bytes, QueueWriter& queue_to, std::uint64_t number) {
    if (claims_.size() == claims_.capacity()) {
      collect();
      while (gap_end() <= offset) ++place_;
    }
    next_ = offset + padded(bytes);
    claims_.insert(claims_.begin() + static_cast<std::ptrdiff_t>(place_++),
                   {offset, next_, &queue_to, number});
  }

  /// The end of the last payload that a reader may still want.
  Index bytes_in_use() {
    collect();
    return claims_.empty() ? 0 : claims_.back().end;
  }

  static Index padded(Index bytes) {
    return (bytes + sharing_distance - 1) / sharing_distance * sharing_distance;
  }

 private:
  struct Claim {
    Index begin;
    Index end;
    QueueWriter* queue_to;
    std::uint64_t number;
  };

  Index gap_end() const { return place_ < claims_.size() ? claims_[place_].begin : INT64_MAX; }

  void collect() {
    const auto is_over = [](const Claim& claim) {
      return claim.queue_to->is_released(claim.number);
    };
    claims_.erase(std::remove_if(claims_.begin(), claims_.end(), is_over), claims_.end());
    next_ = 0;
    place_ = 0;
  }

  Index stride_bytes_;
  std::vector<Claim> claims_;  ///< By offset.
  Index next_ = 0;             ///< Where the next payload would start,
  std::size_t place_ = 0;      ///< and the first claim after that.
};

}  // namespace riffle::detail
