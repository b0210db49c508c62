#pragma once

#include <atomic>
#include <exception>
#include <utility>

namespace riffle::detail {

/// The first error in flight of a group, after which it takes no more calls.
class Failure {
 public:
  /// How many groups have one that a destructor had to swallow, and that nothing has thrown since.
  static int unseen_count() { return unseen(); }

  explicit operator bool() const { return error_ != nullptr; }
  const std::exception_ptr& error() const { return error_; }
  bool is_unseen() const { return is_unseen_; }

  void record(std::exception_ptr error) {
    if (!error_) error_ = std::move(error);
  }
  void mark_swallowed() {
    if (!std::exchange(is_unseen_, true)) ++unseen();
  }
  [[noreturn]] void rethrow() {
    if (std::exchange(is_unseen_, false)) --unseen();
    std::rethrow_exception(error_);
  }

 private:
  static std::atomic<int>& unseen() {
    static std::atomic<int> count{0};
    return count;
  }

  std::exception_ptr error_;
  bool is_unseen_ = false;
};

}  // namespace riffle::detail
