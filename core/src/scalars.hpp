#pragma once

#include <cstdint>
#include <type_traits>

#include <riffle/element_type.hpp>

namespace riffle::detail {

constexpr bool is_integer(Scalar s) { return s >= Scalar::int8 && s <= Scalar::uint64; }
constexpr bool is_number(Scalar s) { return s >= Scalar::int8; }
constexpr bool is_complex(Scalar s) { return s >= Scalar::complex64; }
constexpr bool is_short_float(Scalar s) { return s == Scalar::half || s == Scalar::bfloat16; }

/// Complex numbers are added as pairs of reals.
constexpr ElementType real_part(ElementType type) {
  if (!is_complex(type.scalar)) return type;
  return {type.scalar == Scalar::complex64 ? Scalar::float32 : Scalar::float64, type.size / 2};
}

/// Calls `visitor` with a value of the integer type. False if `scalar` is none.
template <class Visitor>
RIFFLE_DETAIL_ANYWHERE bool visit_integer(Scalar scalar, const Visitor& visitor) {
  switch (scalar) {
    case Scalar::int8: visitor(std::int8_t{}); return true;
    case Scalar::int16: visitor(std::int16_t{}); return true;
    case Scalar::int32: visitor(std::int32_t{}); return true;
    case Scalar::int64: visitor(std::int64_t{}); return true;
    case Scalar::uint8: visitor(std::uint8_t{}); return true;
    case Scalar::uint16: visitor(std::uint16_t{}); return true;
    case Scalar::uint32: visitor(std::uint32_t{}); return true;
    case Scalar::uint64: visitor(std::uint64_t{}); return true;
    default: return false;
  }
}

/// The same for every real number type.
template <class Visitor>
RIFFLE_DETAIL_ANYWHERE bool visit_real(Scalar scalar, const Visitor& visitor) {
  switch (scalar) {
    case Scalar::half: visitor(Half{}); return true;
    case Scalar::bfloat16: visitor(BFloat16{}); return true;
    case Scalar::float32: visitor(float{}); return true;
    case Scalar::float64: visitor(double{}); return true;
    default: return visit_integer(scalar, visitor);
  }
}

/// A sum with the same bits on host and device. Integers wrap.
template <class T>
RIFFLE_DETAIL_ANYWHERE T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  } else if constexpr (std::is_floating_point_v<T>) {
    return a + b;
  } else {
    return T(static_cast<float>(a) + static_cast<float>(b));
  }
}

}  // namespace riffle::detail
