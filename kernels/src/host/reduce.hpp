#pragma once

#include <cstddef>

#include "core/src/containers.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail {

/// Combines `count` numbers of each term, first term to last, into `result`, which may be one of
/// the terms. 16-bit floats are combined as `float`, and rounded once.
using ReduceKernel = void (*)(Span<const std::byte*> terms, std::byte* result, Index count);

/// For a real type that has that reduction.
ReduceKernel reduce_kernel(Scalar scalar, Op op);

}  // namespace riffle::detail
