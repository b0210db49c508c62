// What the calls on a route from `by_buckets` do beyond moving its crossings.
#pragma once

#include "comm/src/operations/routes/state.hpp"

namespace riffle::detail {

/// Once the crossings have landed, copies them to their other slots, and clears the padding.
void plan_spreading(Call& call, const RouteState& route, const ListEngine& lists, int dim);

/// The weights of a weighted `exchange_back`.
struct Weights {
  const ConstTensor* tensor = nullptr;  ///< Null for ones.
  /// Whether they have the shape of the ids. Otherwise there is one for each row of the inputs.
  bool are_at_home = false;
};

/// Plans all of `exchange_back`, for checked tensors whose rows are on axis 0. A crossing's terms
/// are combined before they leave, unless their weights are at home. The bits are the same.
void plan_collecting(Call& call, const RouteState& route, const ListEngine& lists,
                     const Tensors& in, const Tensors& out, Combine combine, Weights weights);

}  // namespace riffle::detail
