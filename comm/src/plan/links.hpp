#pragma once

#include <functional>
#include <optional>

#include "core/src/grid/state.hpp"

// Every call on a grid answers one question: which points of which box are copies of which?
namespace riffle::detail {

/// In a halo, ghosts are copies of points of the same grid. Between two grids, the own points of
/// one are copies of the other's.
struct Mapping {
  static Mapping halo(const GridState& grid, Stencil stencil) { return {&grid, &grid, stencil}; }
  static Mapping between(const GridState& from, const GridState& to) { return {&to, &from, {}}; }

  const GridState* copies;
  const GridState* originals;
  std::optional<Stencil> stencil;  ///< Set for a halo.
};

/// Which end of a link.
enum class End : std::uint8_t { copies, originals };

/// A box that may hold copies of another's points. One of the two is this rank's.
struct BoxPair {
  int peer;
  int copies;
  int originals;
};

/// Adds the pairs that have one end on a rank. `sort_pairs` then puts them in the order that both
/// ranks of each have, by ascending peer. A rank may be its own peer.
void add_pairs(const Mapping& mapping, End end, int rank, RecycledVector<BoxPair>& pairs);
void sort_pairs(RecycledVector<BoxPair>& pairs);

/// Where a box of points starts along one axis of what is stored of a rank's box.
struct Start {
  Index first;
  Index second;  ///< Only for a link that is `twice` on this axis.
};

/// A box of copies, and the box of their originals.
struct Link {
  struct Axis {
    Start at(End end) const { return end == End::copies ? copies : originals; }

    Start copies;
    Start originals;
    Index size;
    /// Whether there are two such boxes along this axis, whose originals do not overlap.
    bool twice;
    bool is_outside;  ///< Of the box of the copies. It is known only where it matters.
  };

  int axes;
  std::array<Axis, max_rank> along;
};

/// Both ranks get the same links in the same order.
///
/// Where one box is the neighbour on both sides, the two faces often share their cache lines. With
/// `paired`, they make one link, so that a single pass copies both. The links to any one point come
/// in the same order either way.
void for_each_link(const Mapping& mapping, const BoxPair& pair, bool paired,
                   const std::function<void(const Link&)>& visit);

}  // namespace riffle::detail
