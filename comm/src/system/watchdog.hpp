#pragma once

#include <chrono>
#include <functional>
#include <string>

#include <riffle/group.hpp>

// The last resort for waits that nothing can interrupt. A thread that is otherwise asleep prints
// why the rank is stuck, and ends the process, whereupon the launcher ends the job. It never calls
// MPI.
namespace riffle::detail {

/// False with `RIFFLE_WATCHDOG=0`. Throws `InvalidArgument` if that setting is nonsense.
bool watchdog_is_on();

/// Something that must be over by a deadline. A derived class disarms it before it is destroyed.
class Watched {
 public:
  Watched() = default;
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;

  /// Neither allocates nor makes a system call, unless this deadline is the earliest yet.
  void arm(Seconds limit);
  void disarm() noexcept;

 protected:
  ~Watched() = default;

 private:
  friend class Watchdog;

  // The watchdog's thread calls these once the deadline has passed.
  virtual bool is_over() const noexcept { return false; }
  virtual std::string report() const = 0;

  std::chrono::steady_clock::time_point deadline_;
  Seconds limit_{};
  bool is_armed_ = false;  ///< As its owner knows it.
  Watched* previous_ = this;
  Watched* next_ = this;
};

/// Says which rank this is, and what it has been doing.
using Describe = std::function<std::string()>;

/// Watches a call of another library that can only block, for as long as it lives.
class Blocking final : public Watched {
 public:
  /// `describe` may be empty, and must outlive this.
  Blocking(const char* function, Seconds limit, const Describe& describe)
      : function_(function), describe_(describe) {
    arm(limit);
  }
  ~Blocking() { disarm(); }

 private:
  std::string report() const override {
    return std::string(function_) + " has not returned" + (describe_ ? describe_() : "");
  }

  const char* function_;
  const Describe& describe_;
};

}  // namespace riffle::detail
