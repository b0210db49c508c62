#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <riffle/domain.hpp>
#include <riffle/group.hpp>
#include <riffle/index_list.hpp>
#include <riffle/sharding.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

namespace riffle {
namespace detail {
class RouteState;
}  // namespace detail

/// How `Route::by_buckets` lays out a rank's buckets.
struct BucketOptions {
  /// Each bucket starts at a multiple of this, and the last one's padding ends at one.
  Index align = 1;
  /// If set, it is `rows_out()`. A rank that needs more is an `InvalidArgument` on every rank.
  std::optional<Index> capacity = std::nullopt;
};

/// Which rows go to which ranks. Built once by a collective call, which blocks even under
/// `async()`, and then used for any fields, on host or device. Cheap to copy.
///
/// With `neighbours`, building and using it involves those ranks only. If a lists b, b must list a.
/// Entries that are `no_rank` are skipped. A large group finds the neighbours
/// for itself.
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

  /// Output row i is row `positions[i]` of the whole, of which the inputs are the ranks' parts. The
  /// positions may come in any order, and may repeat.
  static Route by_request(const Group& group, const Sharding& sharding, const IndexList& positions);
  /// The same by any 64-bit ids. Input row i has the id `owned_ids[i]`. An id that is needed and
  /// has no owner, or that has two, is an `InvalidArgument` on every rank.
  static Route by_ids(const Group& group, const IndexList& owned_ids, const IndexList& needed_ids);

  /// Each row goes to the bucket of each of its `ids`, which are `[rows]` or `[rows, k]`; -1 drops
  /// an entry. `buckets` says which rank holds each. Rows arrive in order of bucket, and then of
  /// source rank, row and entry. `exchange` writes zeros to the padding. A row crosses to a rank
  /// once, however many of that rank's buckets get it.
  static Route by_buckets(const Group& group, const Sharding& buckets, const ConstTensor& ids,
                          const BucketOptions& options = {});

  /// Keeps the order of all ranks' rows, and gives no rank more than the mean load plus one row's
  /// weight. `weights` has one axis, of any real type. If all are zero, rows count alike.
  static Route balanced(const Group& group, const ConstTensor& weights);

  /// Each particle goes to the rank whose box holds it or, on periodic axes, its image. One that is
  /// past an open edge or in a hole goes to the nearest rank. A NaN is an `InvalidArgument`.
  static Route to_owners(const Group& group, const Domain& domain, const ConstTensor& positions);
  /// Each rank gets every periodic image that lies in its box grown by `cutoff` on each axis,
  /// except its own particles unshifted. A box at an open edge reaches outward without end.
  /// `fill_ghosts` shifts the positions, and `exchange` moves rows as they are.
  static Route to_ghosts(const Group& group, const Domain& domain, const ConstTensor& positions,
                         double cutoff);

  /// The route for the values of this one's rows, where input row i has `counts[i]` consecutive
  /// values. They arrive in the order of their rows. It holds an index for each value, so give long
  /// rows wide values.
  Route ragged(const Group& group, const IndexList& counts) const;

  /// A copy on which every call puts the rows in the order that `migrate` does, so that some fields
  /// can migrate while others are exchanged. Local. `migrate` must be able to take this route.
  [[nodiscard]] Route in_place() const;

  /// For a route from `to_ghosts`: a copy with the same ghosts, whose periodic shifts are those of
  /// that domain's cell. Local, and cheap enough for every step of a cell that stretches or tilts.
  [[nodiscard]] Route in_domain(const Domain& domain) const;

  /// The rows of `exchange`'s inputs and outputs.
  Index rows_in() const;
  Index rows_out() const;
  /// The rows that cross to, and from, each rank of the group.
  const std::vector<Index>& send_counts() const;
  const std::vector<Index>& recv_counts() const;

  /// For a route from `by_buckets`: where each of this rank's buckets starts, and where the last
  /// one's padding ends. They are 64-bit integers in the memory of `ids`. On a device, they are
  /// written by work on the stream that the route was built on.
  IndexList bucket_offsets() const;
  /// Likewise: the rows of each bucket, without padding.
  IndexList bucket_counts() const;

 private:
  friend detail::Access;
  explicit Route(std::shared_ptr<const detail::RouteState> state);

  std::shared_ptr<const detail::RouteState> state_;
  std::shared_ptr<const Domain> domain_;  ///< Only for ghosts, whose shifts come from it.
};

/// Sends rows, which lie along `dim`, to their ranks. Unless they were asked for, they arrive
/// ordered by source rank, and then in the sender's order.
Task exchange(const Group& group, const Route& route, const In& in, const Out& out, int dim = 0);

/// Sends each row back to where it came from. Copies of one row are combined with what is there
/// in order of rank, then in the order sent. Rows that were never sent are untouched.
Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   Combine combine = Combine::add, int dim = 0);

/// For a route from `by_buckets`: adds each row, times its entry's weight, to the row that it came
/// from. `weights` has the shape of `ids`. A rank's terms for one row are summed first.
Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   const ConstTensor& weights, int dim = 0);

/// `exchange` in place, at a cost in proportion to the rows that move. The fields need room for
/// both `rows_in` and `rows_out` rows, and afterwards the first `rows_out` are this rank's. A row
/// that stays does not move unless it lies past those. The order depends on the route alone, which
/// must be from `by_splits`, `by_destination`, `balanced` or `to_owners`. That is not the order of
/// the other calls, so only a route from `in_place` serves both kinds.
Task migrate(const Group& group, const Route& route, const Out& fields, int dim = 0);

/// `exchange` within each field, whose first `rows_in` rows are this rank's. The ghosts land in the
/// `rows_out` rows after them, and a field may be longer. `positions` is one tensor, or `{}`, whose
/// ghosts also get their periodic shift.
Task fill_ghosts(const Group& group, const Route& route, const Out& positions,
                 const Out& fields = {}, int dim = 0);

/// The adjoint: `exchange_back` from the ghosts of each field to the rows that they stand for.
Task fold_ghosts(const Group& group, const Route& route, const Out& fields,
                 Combine combine = Combine::add, int dim = 0);

/// Collective, and it blocks. Whether any rank holds a particle that is not in its own box, grown
/// by `margin` on every side. Periodic images do not count, and a NaN is outside.
bool any_outside(const Group& group, const Domain& domain, const ConstTensor& positions,
                 double margin = 0);

/// For ghosts in an array of their own: adds its periodic shift to each position that `exchange`
/// has brought by a route from `to_ghosts`. Needs no MPI, and returns when that is done.
void add_images(const Route& route, const Tensor& ghost_positions);
/// The same, after the work queued on `stream`, which is all that it waits for.
void add_images(const Stream& stream, const Route& route, const Tensor& ghost_positions);

}  // namespace riffle
