// The planner for any list of copies between boxes. A grid makes one such list, and a `BoxRoute` is
// another. Arguments have been checked.
#pragma once

#include <functional>

#include "comm/src/plan/builder.hpp"
#include "core/src/grid/cells.hpp"

namespace riffle::detail {

/// How a box that leaves is turned on its way.
struct Turn {
  /// Axis i of the box that arrives runs along this axis of the one that leaves.
  std::array<std::int8_t, max_rank> axes;
  unsigned reversed;  ///< A bit for each axis of the box that arrives.
};

/// One end of a copy, on this rank.
struct BoxEnd {
  int peer;
  TensorRange tensors;
  Alongs box;
  const Turn* turn = nullptr;  ///< Only for one that leaves. Its box then covers the first axes.
  // The rest is for one that arrives.
  /// Whether it lands in scratch, and is combined into its place once all data has moved.
  bool is_merged = false;
  bool is_negated = false;  ///< If so, it must be merged.
  int place = 0;            ///< Merges go in order of this, and then in the order of arrival.
};

/// Visits ends by ascending peer, and for one peer in the order in which both ranks have them.
using BoxEnds = std::function<void(const std::function<void(const BoxEnd&)>&)>;

struct BoxCopies {
  BoxEnds leaving;
  BoxEnds arriving;
  const Tensors* in = nullptr;  ///< Only with `order`.
  /// The order in which all elements travel, where inputs and outputs are no pairs.
  std::optional<Order> order = std::nullopt;
  /// Whether small boxes go in lists. The same on all ranks, and only on the host.
  bool are_many = false;
  // The rest is for merges.
  const Tensors* out = nullptr;
  Combine combine = Combine::replace;
  /// Whether all terms of an element are combined in one step. Otherwise the boxes are combined one
  /// after another, which only the host can do, and which rounds after each.
  bool takes_all_terms = false;
  Pool* scratch = nullptr;  ///< Null if no end is merged.
  /// Whether the boxes that a rank sends itself are terms where they lie. All ends must then be
  /// merged, none turned, and the inputs must be the outputs, in which no box that leaves changes.
  bool merges_own_in_place = false;
};

void plan_boxes(PlanBuilder& plan, const BoxCopies& copies);

/// Calls `visit(part, covering)` for disjoint parts of `cells`, each with the numbers of the boxes
/// that hold all of it, in ascending order. The other boxes hold none of it.
void split_up(const Cells& cells, Span<Cells> boxes,
              const std::function<void(const Cells&, Span<std::size_t>)>& visit);

}  // namespace riffle::detail
