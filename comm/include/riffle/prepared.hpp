#pragma once

#include <exception>
#include <functional>
#include <memory>

#include <riffle/group.hpp>
#include <riffle/task.hpp>

namespace riffle {
namespace detail {
class PreparedCalls;
struct Recording;
}  // namespace detail

/// Calls that have been checked and planned once, to be run many times. It keeps their Views,
/// routes and buffers alive, and the stream and timeout of their group. A cheap handle: copies are
/// the same calls.
///
/// Each run moves what the Views hold then, and plans and uploads nothing. All ranks of a
/// collective choose alike between `run` and `start`. Either is an `InvalidArgument` while the task
/// of an earlier `start` is pending, and once the caller has resized or dropped a View that it held
/// at `prepare`.
class Prepared {
 public:
  /// An empty handle, which tests false and cannot be run.
  Prepared() = default;

  explicit operator bool() const { return calls_ != nullptr; }

  /// Blocks until the calls are done.
  void run() const;
  /// Returns once peers can finish without any further call from this rank.
  Task start() const;

  /// Whether all its calls run on a GPU stream alone: device data under NCCL or RCCL, and
  /// collectives on the device data of a single rank.
  bool can_enqueue() const;
  /// Queues one run on that instance or stream, which may be capturing a graph, and does nothing
  /// else. The ranks are not compared again, so all of them must run it this way. Keep the
  /// `Prepared` for as long as the graph. `Unsupported` unless `can_enqueue`.
  void enqueue(const Stream& stream) const;

 private:
  friend detail::Access;
  explicit Prepared(std::shared_ptr<detail::PreparedCalls> calls) : calls_(std::move(calls)) {}

  std::shared_ptr<detail::PreparedCalls> calls_;
};

/// Calls `body` once, and records the operations that it makes on the group. Nothing moves. They
/// must be independent: no output of one may overlap a tensor of another, and their order cannot
/// deadlock. A call that could not be repeated is an `InvalidArgument`: a local one, one on
/// another group, or one that gives its result at once, such as building a route.
///
/// Collective. It blocks, and compares the ranks' calls as checked mode does.
[[nodiscard]] Prepared prepare(const Group& group, const std::function<void(const Group&)>& body);

/// `prepare` in two halves, for code that cannot pass a function. From its making until `prepare`,
/// this thread's operations on the group are recorded. Dropping it earlier forgets them.
class Recorder {
 public:
  explicit Recorder(const Group& group);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Collective, and for one call only. If this rank's recording has ended in an exception, pass
  /// that: the other ranks are told, and it is thrown again.
  [[nodiscard]] Prepared prepare(const std::exception_ptr& thrown = nullptr);

 private:
  std::unique_ptr<detail::Recording> stop() noexcept;

  Group group_;
  std::unique_ptr<detail::Recording> recording_;
};

}  // namespace riffle
