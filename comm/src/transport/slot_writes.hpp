#pragma once

#include <algorithm>
#include <array>
#include <chrono>

#include "kernels/src/engine.hpp"

namespace riffle::detail {

/// Learns how best to fill the ring's slots. Between cores that share a cache, ordinary stores keep
/// a chunk there. Between others, each store must first take its line back from the reader, and
/// streaming stores take half the time or less. A virtual machine hides which it is, and may change
/// it, so now and then one chunk is written the other way and timed against the chunk before it.
class SlotWrites {
 public:
  /// Calls `fill(Write)` for a chunk of that size, of a call whose data is `cached` or not.
  template <class Fill>
  void write(Index bytes, bool cached, const Fill& fill) {
    if (bytes < smallest_timed) return fill(Write::store);
    const std::uint64_t period = ++chunks_ < 64 ? 4 : 61;
    const std::uint64_t turn = chunks_ % period;
    const bool streams = (votes_ > 0) != (turn == 3);
    const auto start = std::chrono::steady_clock::now();
    fill(streams ? Write::stream : Write::store);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    cost_[streams ? 1 : 0] = time.count() / static_cast<double>(bytes);
    // Streaming must win clearly, since it makes the reader go to memory; and by far, if nothing
    // else in the call does.
    const double bar = cached ? 0.4 : 0.85;
    if (turn == 3) votes_ = std::clamp(votes_ + (cost_[1] < bar * cost_[0] ? 1 : -1), -5, 6);
  }

 private:
  static constexpr Index smallest_timed = 8192;

  std::array<double, 2> cost_{};
  std::uint64_t chunks_ = 0;
  int votes_ = 0;
};

}  // namespace riffle::detail
