#include "comm/src/system/watchdog.hpp"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "core/src/settings.hpp"

namespace riffle::detail {

bool watchdog_is_on() {
  static const bool on = flag_setting("RIFFLE_WATCHDOG").value_or(true);
  return on;
}

class Watchdog final : Watched {
 public:
  using Clock = std::chrono::steady_clock;

  /// Never destroyed, since its thread runs until the process ends.
  static Watchdog& instance() {
    static auto& dog = *new Watchdog;
    return dog;
  }

  void add(Watched& entry, Seconds limit) {
    constexpr Seconds longest(1e9);  // The clock would overflow.
    const std::lock_guard lock(mutex_);
    entry.limit_ = limit;
    entry.deadline_ =
        Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(limit, longest));
    unlink(entry);
    entry.next_ = this;
    entry.previous_ = previous_;
    previous_ = previous_->next_ = &entry;
    if (entry.deadline_ >= wakes_at_) return;
    wakes_at_ = entry.deadline_;
    changed_.notify_one();
  }

  void remove(Watched& entry) {
    const std::lock_guard lock(mutex_);
    unlink(entry);
  }

 private:
  // The application's signals are not for this thread, which inherits its mask.
  Watchdog() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread([this] {
      pthread_setname_np(pthread_self(), "riffle-watchdog");
      watch();
    }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  std::string report() const override { return {}; }

  static void unlink(Watched& entry) {
    entry.previous_->next_ = entry.next_;
    entry.next_->previous_ = entry.previous_;
    entry.previous_ = entry.next_ = &entry;
  }

  [[noreturn]] void watch() {
    for (std::unique_lock lock(mutex_);;) {
      if (wakes_at_ == never) {
        changed_.wait(lock);
      } else if (changed_.wait_until(lock, Clock::time_point(wakes_at_)) ==
                 std::cv_status::timeout) {
        inspect();
      }
    }
  }

  void inspect() {
    wakes_at_ = never;
    for (Watched* next = next_; next != this;) {
      Watched& entry = *std::exchange(next, next->next_);
      if (entry.deadline_ > Clock::now()) {
        wakes_at_ = std::min(wakes_at_, entry.deadline_);
      } else if (entry.is_over()) {
        unlink(entry);
      } else {
        std::fprintf(stderr, "riffle: the watchdog ends the job, since after %g s %s\n",
                     entry.limit_.count(), entry.report().c_str());
        std::_Exit(EXIT_FAILURE);
      }
    }
  }

  static constexpr Clock::time_point never = Clock::time_point::max();

  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point wakes_at_ = never;
};

void Watched::arm(Seconds limit) {
  is_armed_ = watchdog_is_on();
  if (is_armed_) Watchdog::instance().add(*this, limit);
}

void Watched::disarm() noexcept {
  if (std::exchange(is_armed_, false)) Watchdog::instance().remove(*this);
}

}  // namespace riffle::detail
