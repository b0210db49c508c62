#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include "core/src/containers.hpp"
#include "core/src/scalars.hpp"

#include <riffle/types.hpp>

namespace riffle::detail {

/// One step of a reduction. It gives the same bits for either order of the operands, which MPI does
/// not fix. Integers wrap, and a NaN loses to a number.
template <Op op, class T>
T combine(T a, T b) {
  if constexpr (op == Op::sum) {
    return plus(a, b);
  } else if constexpr (op == Op::prod && std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  } else if constexpr (op == Op::prod) {
    return a * b;
  } else {
    bool a_is_less = a < b;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(a)) return std::isnan(b) ? std::numeric_limits<T>::quiet_NaN() : b;
      if (std::isnan(b)) return a;
      if (a == b) a_is_less = std::signbit(a);
    }
    return a_is_less == (op == Op::min) ? a : b;
  }
}

/// Combines `count` numbers of each term, first term to last, into `result`, which may be one of
/// the terms. 16-bit floats are combined as `float`, and rounded once.
using ReduceKernel = void (*)(Span<const std::byte*> terms, std::byte* result, Index count);

/// For a real type that has that reduction.
ReduceKernel reduce_kernel(Scalar scalar, Op op);

}  // namespace riffle::detail
