#pragma once

#include <limits>
#include <optional>
#include <type_traits>

#include <riffle/types.hpp>

#include "core/src/scalars.hpp"

// The arithmetic of reductions, with the same bits on host and device.
namespace riffle::detail {

/// The type in which numbers are combined. 16-bit floats are thus rounded only once.
template <class T>
using Running = std::conditional_t<sizeof(T) == 2 && !std::is_integral_v<T>, float, T>;

// Device code may read such a constant, but may not call the function that gives it.
template <class T>
inline constexpr T quiet_nan = std::numeric_limits<T>::quiet_NaN();
template <class T>
inline constexpr T least = std::is_integral_v<T> ? std::numeric_limits<T>::lowest()
                                                 : T(-std::numeric_limits<T>::infinity());
template <class T>
inline constexpr T greatest =
    std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();

template <class T>
RIFFLE_DETAIL_ANYWHERE bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression): device code has no `std::isnan`.
}

/// One step of a reduction. It gives the same bits for either order of the operands, which MPI does
/// not fix. Integers wrap, and a NaN wins over a number.
template <Op op, class T>
RIFFLE_DETAIL_ANYWHERE T combine(T a, T b) {
  if constexpr (op == Op::sum || op == Op::prod) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    const auto x = static_cast<Wrapping>(+a);
    const auto y = static_cast<Wrapping>(+b);
    return static_cast<T>(op == Op::sum ? x + y : x * y);
  } else {
    bool a_is_less = a < b;
    if constexpr (std::is_floating_point_v<T>) {
      using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
      if (is_nan(a) || is_nan(b)) return quiet_nan<T>;
      if (a == b) a_is_less = same_bits<Bits>(a) < 0;
    }
    return a_is_less == (op == Op::min) ? a : b;
  }
}

/// For any operator but `avg`.
template <class T>
RIFFLE_DETAIL_ANYWHERE T combine(Op op, T a, T b) {
  return op == Op::sum    ? combine<Op::sum>(a, b)
         : op == Op::prod ? combine<Op::prod>(a, b)
         : op == Op::min  ? combine<Op::min>(a, b)
                          : combine<Op::max>(a, b);
}

/// The result of reducing no terms.
template <class T>
RIFFLE_DETAIL_ANYWHERE T identity_of(Op op) {
  return op == Op::min ? T(greatest<T>) : op == Op::max ? T(least<T>) : T(op == Op::prod ? 1 : 0);
}

/// Nothing for `replace`, which takes no arithmetic.
inline std::optional<Op> operator_of(Combine how) {
  if (how == Combine::replace) return std::nullopt;
  return how == Combine::add ? Op::sum : how == Combine::min ? Op::min : Op::max;
}

}  // namespace riffle::detail
