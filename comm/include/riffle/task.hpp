#pragma once

#include <memory>

#include <riffle/stream.hpp>

namespace riffle {
namespace detail {
class Completion;
struct GroupState;
struct Access;
}  // namespace detail

/// An operation's completion. While it is pending it keeps its Views alive; leave their elements
/// alone until it is done. Peers never need a further call from its owner in order to finish.
class Task {
 public:
  /// A task that is complete.
  Task() = default;
  Task(Task&&) noexcept = default;
  Task& operator=(Task&& other) noexcept;

  /// Waits, unless an exception is unwinding: then it marks the group failed. An error that
  /// nobody could catch is printed, and fails the group's next call and `launch`.
  ~Task();

  /// Whether the operation is done. Does not wait for peers.
  bool test();
  /// Blocks the host until it is done.
  void wait();
  /// Makes later work on `stream` wait for the data, and hands the task to the group, which reports
  /// any later error at its next call. The host waits until the peers have made the same call. If
  /// the data goes through MPI or shared memory, it waits for that too.
  void wait(const Stream& stream);

 private:
  friend detail::Access;

  void forget();

  std::shared_ptr<detail::GroupState> group_;
  std::shared_ptr<detail::Completion> completion_;
  int exceptions_at_start_ = 0;
};

}  // namespace riffle
