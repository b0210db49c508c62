#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <vector>

#include <riffle/stream.hpp>
#include <riffle/tensor.hpp>

#include "core/src/gpu/runtime.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// The end of a batch on its stream.
struct BatchEnd {
  gpu::Handle event = gpu::make_event();
  std::atomic<bool> is_reached{false};
};

/// Holds a pool's memory for a tensor or a list.
struct LeaseOwner final : Owner {
  explicit LeaseOwner(Pool::Lease taken) : lease(std::move(taken)) {}
  std::string label() const override { return {}; }
  Pool::Lease lease;
  std::shared_ptr<BatchEnd> written_by;  ///< Null unless a batch has made it.
};

/// Work on lists that is queued on a GPU's stream, and that the host does not wait for. Its lists
/// go back to their pool only once the stream has passed its end, which others that use them wait
/// for.
class Batch {
 public:
  /// The stream must outlive this. `device` is its GPU, or -1 for the current one.
  Batch(const Stream& stream, int device) : stream_(stream), device_(device) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  /// It waits after all if an exception is ending it, or a `prepare` is recording.
  ~Batch();

  /// For a list that it writes.
  std::shared_ptr<LeaseOwner> lease(Pool& pool, Index bytes);
  /// For one that it reads.
  void keep(std::shared_ptr<const Owner> list);
  /// Once the host has waited for the stream: lets go of the lists that nothing else holds.
  void forget_unused();
  bool has_written(const LeaseOwner& list) const { return list.written_by == end_; }

  /// Lets go of the lists of all batches that have run.
  static void retire_finished();

 private:
  void begin();

  const Stream& stream_;
  int device_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::shared_ptr<BatchEnd> end_;  ///< Null until it has a list.
  std::vector<std::shared_ptr<const Owner>> lists_;
};

}  // namespace riffle::detail
