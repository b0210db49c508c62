#pragma once

#include <sys/uio.h>

#include <array>
#include <optional>

#include "comm/src/plan/plan.hpp"
#include "comm/src/transport/shared_memory/votes.hpp"

namespace riffle::detail {

/// What a buffer of the ring holds in place of a chunk: where a leg lies in its sender's own
/// memory, for the receiver to copy through the kernel. If that is refused, chunks follow.
class DirectRead {
 public:
  /// Makes one in a buffer. Null unless the leg's runs are worth the kernel's cost for each.
  static DirectRead* offer(std::byte* buffer, const Plan& plan, const Leg& leg);

  /// At the receiver: copies the leg to its place, and says how long that took. Empty if the system
  /// forbids it, or if the leg must be added there or falls into short runs.
  std::optional<double> take(const Plan& plan, const Leg& leg) const;

  /// What the sender learns of that.
  std::optional<double> answer;

 private:
  /// The kernel takes no more in one call.
  using Runs = std::array<iovec, 1024>;

  /// Fills all of `runs` but the first, and returns the count with the first; or 0 if they average
  /// less than `least_bytes`.
  static std::size_t list_runs(const Plan& plan, const Leg& leg, Index least_bytes, Runs& runs);

  int process_;
  /// A process id means nothing in another container, so the first run is a word with this value.
  std::uint64_t secret_;
  std::size_t count_;
  Runs runs_;
};

/// Learns whether one leg of a repeated call is better read directly. The kernel's pinning of pages
/// costs more than a second copy between cores that share a cache, and less between others.
class DirectReadTrials {
 public:
  /// Whether the next run should offer one.
  bool choose() {
    turn_ = turn_ + 1 < (direct_.is_settled() ? long_period : short_period) ? turn_ + 1 : 0;
    return direct_.is_ahead() != (turn_ > last_usual && turn_ <= last_trial);
  }
  /// What that run cost.
  void count(double seconds) {
    if (turn_ == last_usual) usual_ = seconds;
    if (turn_ == last_trial) direct_.count(seconds, usual_, 1);
  }

 private:
  // Each way has two runs in turn, and the first only settles the caches.
  static constexpr int last_usual = 1;
  static constexpr int last_trial = 3;
  static constexpr int short_period = 4;
  static constexpr int long_period = 64;

  int turn_ = -1;
  double usual_ = 0;
  Votes direct_;
};

}  // namespace riffle::detail
