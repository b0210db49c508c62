#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "comm/src/plan/planners.hpp"
#include "comm/src/runtime/call.hpp"
#include "kernels/src/buckets.hpp"

namespace riffle::detail {

/// What a `Route` knows. Only its copies of the row list change after it is built.
class RouteState {
 public:
  /// The rows to send, in order of destination, in the call's memory. Null for `by_splits`.
  RowList rows(const Call& call) const;
  /// On the device: the same rows ascending, and then where each stands in `rows`.
  RowList inverse(const Call& call) const;

  std::uint64_t made_by = 0;  ///< The number of the call that built it,
  std::uint64_t made_in = 0;  ///< and the id of that call's group.
  int rank = 0;
  Index rows_in = 0;
  Index rows_out = 0;
  Index rows_sent = 0;
  bool may_repeat = false;
  Buckets buckets;
  Memory memory = Memory::host;  ///< Of `buckets.rows`.
  std::vector<Index> recv_counts;
  std::vector<Partner> partners;
  std::optional<std::vector<int>> neighbours;

 private:
  mutable std::mutex mutex_;
  mutable Pool::Lease mirror_;
  mutable Pool::Lease inverse_;
};

}  // namespace riffle::detail
