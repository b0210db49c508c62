#pragma once

#include "kernels/src/lists/list_engine.hpp"

namespace riffle::detail {

/// For each tensor of `float` or `double`, in the engine's memory: its sum, as `ExactLayout` has
/// it. Those of 2^31 ranks can be added.
std::vector<Index> exact_sums(const ListEngine& lists, Span<ConstTensor> tensors);

/// The double that is nearest to one such sum, and of two the even one.
double rounded_sum(const Index* sum);

}  // namespace riffle::detail
