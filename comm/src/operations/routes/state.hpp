#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "comm/src/plan/planners.hpp"
#include "comm/src/runtime/call.hpp"
#include "kernels/src/lists/mirrored.hpp"

namespace riffle::detail {

/// The rows at one end of a route.
struct RouteEnd {
  Index extent = 0;           ///< How many rows the tensors have.
  std::vector<Index> counts;  ///< How many go to, or come from, each rank.
  MirroredRows rows;          ///< Which those are, by rank.
};

/// Where the rows of a route go. It is all that a route under construction needs.
struct RouteEnds {
  /// Sets what follows from the counts.
  void find_partners();
  RouteRows rows(const ListEngine& lists, int axis) const {
    return {partners, leaving.rows.in(lists), arriving.rows.in(lists), axis};
  }
  /// The same rows going the other way.
  RouteEnds reversed() const;

  RouteEnd leaving;
  RouteEnd arriving;
  std::vector<Partner> partners;
  Index rows_sent = 0;
  /// If set, its calls involve these ranks only.
  std::optional<std::vector<int>> neighbours;
};

/// What a `Route` knows. Only the lists that it makes on first use change after it is built.
class RouteState : public RouteEnds {
 public:
  /// The rows that are sent, in ascending order, and where each stands among them as they leave.
  struct Inverse {
    MirroredRows rows;
    MirroredRows sources;
  };
  /// The arguments of `plan_migrate`.
  struct Migration {
    MirroredRows places;
    Index moving;
  };

  explicit RouteState(RouteEnds ends) : RouteEnds(std::move(ends)) {}

  const Inverse& inverse(const ListEngine& lists) const;
  const Migration& migration(const ListEngine& lists) const;

  /// Its ends, with the arriving rows in the places that `migrate` gives them if it `is_in_place`.
  const RouteEnds& ends(const ListEngine& lists) const;

  /// Checks that it was built for the rank and the size of the call's group, and records it.
  void use_in(Call& call) const;
  /// `migrate` leaves rows in another order than the other calls do, so fields that went different
  /// ways would no longer line up. The first call decides which kind a route serves.
  void require_one_order(Operation operation) const;
  /// Throws `InvalidArgument` unless `migrate` can take it.
  void require_migratable() const;

  Operation made_as = Operation::by_splits;
  std::uint64_t made_by = 0;  ///< The number of the call that built it,
  std::uint64_t made_in = 0;  ///< and the id of that call's group.
  int rank = 0;
  bool may_repeat = false;  ///< The same on all ranks.
  bool is_in_place = false;
  /// For ghosts: what to add to each coordinate of each row that arrives.
  Mirrored<double> shifts;
  int axes = 0;

 private:
  mutable std::atomic<Operation> first_use_{Operation::finish};  ///< `finish` until there is one.
  mutable std::recursive_mutex mutex_;
  mutable std::optional<RouteEnds> ends_in_place_;
  mutable std::optional<Inverse> inverse_;
  mutable std::optional<Migration> migration_;
};

/// For work on lists in that memory, on a group's stream and with its pools.
ListEngine lists_for(GroupState& group, const Stream& stream, Memory memory);

}  // namespace riffle::detail
