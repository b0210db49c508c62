#pragma once

#include <array>
#include <cstdint>

#include <riffle/element_type.hpp>

namespace riffle::detail {

constexpr bool is_integer(Scalar s) { return s >= Scalar::int8 && s <= Scalar::uint64; }
constexpr bool is_number(Scalar s) { return s >= Scalar::int8 && s <= Scalar::complex128; }
constexpr bool is_complex(Scalar s) { return s == Scalar::complex64 || s == Scalar::complex128; }
constexpr bool is_short_float(Scalar s) { return s == Scalar::half || s == Scalar::bfloat16; }

/// 0 for an opaque element, which may have any size.
constexpr std::uint32_t bytes_of(Scalar scalar) {
  constexpr std::array<std::uint32_t, 16> sizes{0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  static_assert(sizes.size() == static_cast<std::size_t>(Scalar::complex128) + 1);
  if (scalar == Scalar::float128) return 16;
  return scalar > Scalar::complex128 ? 1 : sizes[static_cast<std::size_t>(scalar)];
}

/// The real numbers that arithmetic takes an element to be: a complex number is two, an array has
/// several, and a `bool` is a byte of 0 or 1.
constexpr ElementType real_part(ElementType type) {
  const Scalar real = type.scalar == Scalar::complex64    ? Scalar::float32
                      : type.scalar == Scalar::complex128 ? Scalar::float64
                      : type.scalar == Scalar::boolean    ? Scalar::uint8
                                                          : type.scalar;
  return {real, real == Scalar::opaque ? type.size : bytes_of(real)};
}

/// Calls `visitor` with a value of the integer type. False if `scalar` is none. It is always
/// inlined, since a call would make an AMD GPU keep the visitor's variables in memory.
template <class Visitor>
[[gnu::always_inline]] RIFFLE_DETAIL_ANYWHERE inline bool visit_integer(Scalar scalar,
                                                                        const Visitor& visitor) {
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
[[gnu::always_inline]] RIFFLE_DETAIL_ANYWHERE inline bool visit_real(Scalar scalar,
                                                                     const Visitor& visitor) {
  switch (scalar) {
    case Scalar::half: visitor(Half{}); return true;
    case Scalar::bfloat16: visitor(BFloat16{}); return true;
    case Scalar::float32: visitor(float{}); return true;
    case Scalar::float64: visitor(double{}); return true;
    default: return visit_integer(scalar, visitor);
  }
}

}  // namespace riffle::detail
