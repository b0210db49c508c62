#pragma once

#include <memory>
#include <vector>

#include <riffle/group.hpp>
#include <riffle/index_list.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

namespace riffle {
namespace detail {
class RouteState;
}

/// Which rows go to which ranks. Built once by a collective call, which blocks even under
/// `async()`, and then used for any fields, on host or device. Cheap to copy.
///
/// With `neighbours`, building and using it involves those ranks only. If a lists b, b must list a.
class Route {
 public:
  /// For rows that are already grouped: the first `send_counts[0]` go to rank 0, and so on.
  static Route by_splits(const Group& group, const IndexList& send_counts);
  /// The same where the receivers know their counts. They are checked, without an all-to-all.
  static Route by_splits(const Group& group, const IndexList& send_counts,
                         const IndexList& recv_counts);

  /// Row i goes to `ranks[i]`; -1 drops it.
  static Route by_destination(const Group& group, const IndexList& ranks);
  static Route by_destination(const Group& group, const IndexList& ranks,
                              const IndexList& neighbours);

  /// Row `rows[k]` of `rows_in` goes to `ranks[k]`; -1 drops the pair. A row may appear many times.
  static Route by_pairs(const Group& group, Index rows_in, const IndexList& rows,
                        const IndexList& ranks);
  static Route by_pairs(const Group& group, Index rows_in, const IndexList& rows,
                        const IndexList& ranks, const IndexList& neighbours);

  /// The rows of `exchange`'s inputs and outputs.
  Index rows_in() const;
  Index rows_out() const;
  /// Rows to and from each rank of the group.
  const std::vector<Index>& send_counts() const;
  const std::vector<Index>& recv_counts() const;

 private:
  friend detail::Access;
  explicit Route(std::shared_ptr<const detail::RouteState> state);

  std::shared_ptr<const detail::RouteState> state_;
};

/// Sends rows (axis 0) to their ranks. They arrive ordered by source rank, then in the sender's
/// order.
Task exchange(const Group& group, const Route& route, const In& in, const Out& out);

/// Sends each row back to where it came from. Copies of one row are combined with what is there
/// in order of rank, then in the order sent. Rows that were never sent are untouched.
Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   Combine combine = Combine::add);

}  // namespace riffle
