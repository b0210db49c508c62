#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include <riffle/group.hpp>

#include "core/src/text.hpp"

namespace riffle::detail {

/// What one poll of something under way found.
enum class Progress : std::uint8_t { idle, moved, done };

inline Progress progress_of(bool done, bool moved) {
  return done ? Progress::done : moved ? Progress::moved : Progress::idle;
}

/// Of two things together.
inline Progress both(Progress a, Progress b) {
  return a == b ? a : progress_of(false, a == Progress::moved || b == Progress::moved);
}

/// Set by a language that handles signals itself.
inline std::atomic<bool (*)()> interruption{nullptr};

/// For a loop that has been idle for that long. Throws if the wait has been interrupted.
inline void heed_interruption(Seconds waited) {
  constexpr Seconds period(0.05);
  if (waited < period) return;
  const auto is_interrupted = interruption.load(std::memory_order_relaxed);
  thread_local std::chrono::steady_clock::time_point last;
  const auto now = std::chrono::steady_clock::now();
  if (is_interrupted == nullptr || now - last < period) return;
  last = now;
  if (is_interrupted()) throw TransportError("the wait was interrupted by a signal");
}

/// Paces a loop that polls: it spins while an answer may be near, and then gives way.
class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  /// With more ranks than processors, spinning only keeps the peer from running.
  static void set_crowded(bool value) { crowded().store(value, std::memory_order_relaxed); }

  void progressed() { polls_ = 0; }

  /// Call after a poll that found nothing. True when it is time for chores that cost more.
  bool idle() {
    if (++polls_ > spinning_polls || crowded().load(std::memory_order_relaxed)) {
      std::this_thread::yield();
    } else {
#if defined(__x86_64__) && !defined(__HIP_DEVICE_COMPILE__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    if (polls_ == chore_period) idle_since_ = Clock::now();
    return polls_ % chore_period == 0;
  }

  /// The time without progress. Only meaningful once `idle` has returned true.
  Seconds waited() const { return Clock::now() - idle_since_; }

 private:
  /// About 0.1 ms: longer than any wait for a peer that is running, and short beside a time slice.
  static constexpr std::uint64_t spinning_polls = 4096;
  /// About 1 µs, so that a call whose peers are on time never pays for the chores.
  static constexpr std::uint64_t chore_period = 32;

  static std::atomic<bool>& crowded() {
    static std::atomic<bool> value{false};
    return value;
  }

  std::uint64_t polls_ = 0;
  Clock::time_point idle_since_;
};

/// Polls until `done()`, or throws `Timeout`.
template <class Done>
void await(const Done& done, Seconds timeout, const char* what) {
  for (Backoff backoff; !done();) {
    if (!backoff.idle()) continue;
    heed_interruption(backoff.waited());
    if (backoff.waited() > timeout) {
      throw Timeout(text("gave up after ", timeout.count(), " s of waiting for ", what));
    }
  }
}

}  // namespace riffle::detail
