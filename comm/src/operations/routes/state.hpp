#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "comm/src/operations/routes/history.hpp"
#include "comm/src/plan/planners.hpp"
#include "comm/src/runtime/call/call.hpp"
#include "kernels/src/lists/mirrored.hpp"

namespace riffle::detail {

/// The rows at one end of a route.
struct RouteEnd {
  Index extent = 0;           ///< How many rows the tensors have.
  std::vector<Index> counts;  ///< How many go to, or come from, each rank. Only while it is built.
  MirroredRows rows;          ///< Which those are, by rank.
};

/// Which ranks take part in the calls on a route. All ranks have the same kind.
struct RouteReach {
  /// For a call whose tensors have been named.
  void apply_to(Call& call) const;

  /// If set, only these do.
  std::optional<std::vector<int>> neighbours;
  /// If set, they hand short legs on from one to the next.
  std::optional<Lattice> lattice;
  /// Otherwise: whether some rank has legs for many.
  bool is_dense = false;
};

/// Where the rows of a route go. It is all that a route under construction needs.
struct RouteEnds {
  /// By ascending rank. One with no rows is left out.
  void add_partner(int rank, Index rows_to, Index rows_from);
  /// Its partners but that one.
  std::vector<int> other_partners(int me) const;
  RouteRows rows(const ListEngine& lists, int axis) const {
    return {partners, {leaving.rows.in(lists)}, {arriving.rows.in(lists)}, axis};
  }
  /// The same rows going the other way.
  RouteEnds reversed() const;

  RouteEnd leaving;
  RouteEnd arriving;
  std::vector<Partner> partners;
  Index rows_sent = 0;
  RouteReach reach;
};

class RouteState;

/// What a route from `by_buckets` knows beyond its crossings, which are the route's own rows. Each
/// of those stands for one or more entries, and lands in the slot of the last.
struct BucketLists {
  /// Its leaving rows are the numbers of the entries, and its arriving rows their slots.
  std::shared_ptr<const RouteState> entries;
  Index entries_arrived = 0;
  Index crossings_arrived = 0;
  // The first entry of each crossing, and where the last one's end.
  MirroredRows first_leaving;
  MirroredRows first_arriving;
  // The slots that are copies, and those that they are copies of.
  MirroredRows repeats;
  MirroredRows originals;
  Selection padding;
  /// The shape of the ids, with 1 for a second axis that they lack.
  Index per_row = 1;
  ConstTensor offsets;
  ConstTensor counts;
  std::pair<std::vector<Index>, std::vector<Index>> on_host;  ///< The same two.
};

/// What a `Route` knows. Only the lists that it makes on first use change after it is built.
class RouteState : public RouteEnds, public Subject {
 public:
  /// The rows that are sent, in ascending order, and where each stands among them as they leave.
  struct Inverse {
    MirroredRows rows;
    MirroredRows sources;
  };

  explicit RouteState(RouteEnds ends) : RouteEnds(std::move(ends)) {}

  const Inverse& inverse(const ListEngine& lists) const;
  /// The rows that `migrate` moves, and the places that it puts them in.
  const RouteEnds& migration(const ListEngine& lists) const;

  /// Its ends, with all rows listed, and the arriving rows in the places that `migrate` gives them
  /// if it `is_in_place`.
  const RouteEnds& ends(const ListEngine& lists) const;

  Partner own_partner() const;
  /// The rows that go to each rank, or that come from it.
  const std::vector<Index>& counts(bool of_leaving) const;

  /// Checks that it was built for the rank and the size of the call's group, and records it.
  void use_in(Call& call) const;
  /// `migrate` leaves rows in another order than the other calls do, so fields that went different
  /// ways would no longer line up. The first call decides which kind a route serves.
  void require_one_order(Operation operation) const;
  /// Throws `InvalidArgument` unless `migrate` can take it.
  void require_migratable() const;

  /// Throws `InvalidArgument` unless it is from `by_buckets`.
  const BucketLists& bucket_lists() const;

  Operation made_as = Operation::by_splits;
  std::uint64_t made_by = 0;  ///< The number of the call that built it,
  std::uint64_t made_in = 0;  ///< and the id of that call's group.
  int rank = 0;
  int ranks = 0;
  bool may_repeat = false;  ///< The same on all ranks.
  bool is_in_place = false;
  /// Whether `leaving.rows` leaves out those that stay on this rank, which `migrate` never needs.
  bool omits_staying = false;
  /// For ghosts: the image of each row that arrives, on each axis.
  Mirrored<Image> images;
  std::unique_ptr<const BucketLists> buckets;
  std::shared_ptr<RouteHistory> history;  ///< Shared with the copies from `in_place`.

 private:
  steps::LeavingRows leaving_rows(const ListEngine& lists) const;
  /// The rows that leave, and in the place of this rank's own, the `count` from `first` on that
  /// stay.
  MirroredRows with_staying(const ListEngine& lists, Index first, Index count) const;

  mutable std::atomic<Operation> first_use_{Operation::finish};  ///< `finish` until there is one.
  mutable std::recursive_mutex mutex_;
  mutable std::optional<RouteEnds> ends_;
  mutable std::optional<Inverse> inverse_;
  mutable std::optional<RouteEnds> migration_;
  mutable std::array<std::vector<Index>, 2> counts_;
};

/// For work on lists in that memory, on a group's stream and with its pools.
ListEngine lists_for(GroupState& group, const Stream& stream, Memory memory);

}  // namespace riffle::detail
