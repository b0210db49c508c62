#pragma once

#include "comm/src/plan/builder.hpp"
#include "core/src/grid/cells.hpp"

namespace riffle::detail {

/// A box of runs, as the indices that it has on each of a tensor's axes.
Cells elements_of(const ConstTensor& tensor, Alongs box);

/// A box that a peer sends, by its place in the output that it is for.
struct ArrivingBox {
  int peer;
  std::size_t tensor;
  Order order;  ///< In which its elements travel.
  Cells elements;
};

/// Plans to receive boxes that may overlap, and to combine them into `out` in the order given.
void receive_and_merge(PlanBuilder& plan, Span<ArrivingBox> boxes, const Tensors& out,
                       Combine combine, Pool& pool);

}  // namespace riffle::detail
