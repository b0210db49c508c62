#pragma once

#include "comm/src/stages/rounds.hpp"
#include "core/src/grid/state.hpp"

namespace riffle::detail {

/// Ranks whose boxes line up, as one of them sees them. A parcel reaches any of the boxes round a
/// rank's own by crossing one face on each axis, so six messages do the work of 26.
class Lattice {
 public:
  /// Whether a grid is one, and is cut along more than one axis. The same on all ranks.
  static bool suits(const GridState& grid);

  Lattice(const GridState& grid, int me);

  /// Whether a rank's box touches this rank's, if only at a corner or across a periodic edge.
  bool is_adjacent(int rank) const;
  /// One for each axis that is cut. The last comes first, since it is likeliest to lie in a node.
  Rounds rounds() const;
  /// Whether a parcel for that destination goes to that peer in the round of that axis.
  bool leads_to(int axis, int peer, int destination) const {
    return partition_->box(peer).begin[axis] == partition_->box(destination).begin[axis];
  }

 private:
  std::shared_ptr<const Partition> partition_;
  Cells box_;
  /// On each axis, the ranks beyond the two faces, or else this rank itself.
  std::array<std::array<int, 2>, max_rank> beyond_{};
  int me_;
};

}  // namespace riffle::detail
