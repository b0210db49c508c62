#pragma once

#include <chrono>
#include <utility>

#include "comm/src/transport/shared_memory/votes.hpp"
#include "kernels/src/engine.hpp"

namespace riffle::detail {

/// Learns how best to write chunks to shared memory. Between cores that share a cache, ordinary
/// stores keep a chunk there. Between others, each store must first take its line back from the
/// reader, and streaming stores take half the time or less. Some processors take lines back faster
/// in a vector loop than in `memcpy`. A virtual machine hides which case it is, and may change it,
/// so now and then one chunk is written another way and timed against the chunk before it.
class ChunkWrites {
 public:
  /// Calls `fill(Write)` for a chunk of that size, of a call whose data may all stay in the cache.
  /// Returns the seconds that it took, or 0 if it was too short to time.
  template <class Fill>
  double write(Index bytes, bool fits_cache, const Fill& fill) {
    if (bytes < smallest_timed) {
      fill(Write::store);
      return 0;
    }
    const bool is_settled = ++chunks_ >= first_chunks && streams_.is_settled();
    const std::uint64_t period = is_settled ? long_period : short_period;
    const bool tries_streams = chunks_ % period == turn_of_streams;
    const bool tries_loops = chunks_ % period == turn_of_loops && !streams_.is_ahead();
    const bool streams = streams_.is_ahead() != tries_streams;
    const bool loops = loops_.is_ahead() != tries_loops;
    const auto start = std::chrono::steady_clock::now();
    fill(streams ? Write::stream : loops ? Write::loop : Write::store);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const double cost = time.count() / static_cast<double>(bytes);
    const double usual = std::exchange(last_cost_, cost);
    if (tries_streams)
      streams_.count(cost, usual, fits_cache ? bar_within_the_cache : bar_past_the_cache);
    if (tries_loops) loops_.count(cost, usual, loop_bar);
    return time.count();
  }

 private:
  /// Reading the clock would show in the time of anything shorter.
  static constexpr Index smallest_timed = 8192;
  // Trials are frequent at first and after a surprise, and otherwise rare enough to cost under 2%.
  // The long period is prime, so that they do not fall on the same chunk of every call. An ordinary
  // chunk comes before each.
  static constexpr std::uint64_t first_chunks = 64;
  static constexpr std::uint64_t short_period = 4;
  static constexpr std::uint64_t long_period = 61;
  static constexpr std::uint64_t turn_of_loops = 1;
  static constexpr std::uint64_t turn_of_streams = 3;
  // Streaming must cost less than this share of ordinary stores. It must win clearly, since it
  // makes the reader go to memory; and by far, if nothing else in the call does. Between cores that
  // share no cache, it costs about 0.6.
  static constexpr double bar_past_the_cache = 0.85;
  static constexpr double bar_within_the_cache = 0.7;
  /// To the reader, loops and `memcpy` are alike.
  static constexpr double loop_bar = 0.97;

  double last_cost_ = 0;
  std::uint64_t chunks_ = 0;
  Votes streams_;
  Votes loops_;
};

}  // namespace riffle::detail
