#pragma once

#include "comm/src/plan/builder.hpp"
#include "core/src/grid/cells.hpp"

namespace riffle::detail {

/// A box of runs, as the indices that it has on each of a tensor's axes.
Cells elements_of(const ConstTensor& tensor, Alongs box);

/// A box that a peer sends, by its place in the output that it is for.
struct ArrivingBox {
  int peer;
  int turn;  ///< Boxes are combined in order of this, and then in the order in which they arrive.
  std::size_t tensor;
  Order order;  ///< In which its elements travel.
  Cells elements;
};

struct Merging {
  Combine combine;
  /// Whether all terms of an element are combined in one step. Otherwise the boxes are combined one
  /// after another, which only the host can do, and which rounds after each.
  bool takes_all_terms;
  Pool& scratch;
};

/// Plans to receive boxes that may overlap, and to combine them into `out`.
void receive_and_merge(PlanBuilder& plan, Span<ArrivingBox> boxes, const Tensors& out,
                       const Merging& how);

}  // namespace riffle::detail
