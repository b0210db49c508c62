#pragma once

#include <functional>

#include "core/src/grid/state.hpp"

namespace riffle::detail {

/// Where a box starts along one axis of a rank's tensors.
struct Start {
  Index first;
  Index second;  ///< Only for a link that is `twice` on this axis.
};

/// A box of one rank's ghosts, and the box of a rank's own cells that they stand for. Positions
/// count within each rank's tensors.
struct HaloLink {
  struct Axis {
    Start ghosts;
    Start owned;
    Index size;
    /// Whether there are two such boxes along this axis, whose owned cells do not overlap.
    bool twice;
  };

  int axes;
  std::array<Axis, max_rank> along;
};

/// Visits the links from the ghosts of `holder` to the cells of `owner`, who may be the same rank.
/// Both ranks get the same links in the same order.
///
/// Where one rank is the neighbour on both sides, the two faces often share their cache lines. With
/// `paired`, they make one link, so that a single pass copies both. The links to any one cell come
/// in the same order either way.
void for_each_link(const GridState& grid, int holder, int owner, Stencil stencil, bool paired,
                   const std::function<void(const HaloLink&)>& visit);

}  // namespace riffle::detail
