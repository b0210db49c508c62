#pragma once

#include "comm/src/plan/builder.hpp"
#include "core/src/grid/cells.hpp"

namespace riffle::detail {

/// A box that a peer sends, by its place in the tensors that it is for.
struct ArrivingBox {
  int peer;
  Cells cells;
};

/// Plans to receive boxes that may overlap, and to combine them into `fields` in the order given.
/// The plan's inputs are the same `fields`.
void receive_and_merge(PlanBuilder& plan, Span<ArrivingBox> boxes, const Tensors& fields,
                       Combine combine, Pool& pool);

}  // namespace riffle::detail
