#pragma once

#include <algorithm>
#include <array>
#include <chrono>

#include "kernels/src/engine.hpp"

namespace riffle::detail {

/// Learns how best to write chunks to shared memory. Between cores that share a cache, ordinary
/// stores keep a chunk there. Between others, each store must first take its line back from the
/// reader, and streaming stores take half the time or less. A virtual machine hides which it is,
/// and may change it, so now and then one chunk is written the other way and timed against the
/// chunk before it.
class ChunkWrites {
 public:
  /// Calls `fill(Write)` for a chunk of that size, of a call whose data is `cached` or not.
  template <class Fill>
  void write(Index bytes, bool cached, const Fill& fill) {
    if (bytes < smallest_timed) return fill(Write::store);
    const std::uint64_t period = ++chunks_ < first_chunks ? first_period : later_period;
    const bool is_trial = chunks_ % period == first_period - 1;
    const bool streams = (votes_ > 0) != is_trial;
    const auto start = std::chrono::steady_clock::now();
    fill(streams ? Write::stream : Write::store);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    cost_[streams ? 1 : 0] = time.count() / static_cast<double>(bytes);
    if (!is_trial) return;
    const bool streaming_won = cost_[1] < (cached ? bar_when_cached : bar) * cost_[0];
    votes_ = std::clamp(votes_ + (streaming_won ? 1 : -1), -most_votes, most_votes + 1);
  }

 private:
  /// Reading the clock would show in the time of anything shorter.
  static constexpr Index smallest_timed = 8192;
  // Trials are frequent at first, and then rare enough to cost under 2%. The period is prime, so
  // that they do not fall on the same chunk of every call.
  static constexpr std::uint64_t first_chunks = 64;
  static constexpr std::uint64_t first_period = 4;
  static constexpr std::uint64_t later_period = 61;
  /// So that one interrupted chunk changes nothing.
  static constexpr int most_votes = 5;
  // Streaming must win clearly, since it makes the reader go to memory; and by far, if nothing else
  // in the call does.
  static constexpr double bar = 0.85;
  static constexpr double bar_when_cached = 0.55;

  std::array<double, 2> cost_{};
  std::uint64_t chunks_ = 0;
  int votes_ = 0;
};

}  // namespace riffle::detail
