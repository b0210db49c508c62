#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include <riffle/half.hpp>

namespace riffle {

/// The kinds of element that Riffle tells apart. `opaque` ones can be moved, but not added, unless
/// they are a `std::array` or `Kokkos::Array` of numbers.
enum class Scalar : std::uint8_t {
  opaque,
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  half,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  // Floats of 8 bits, in DLPack's order. They can be moved, but not added.
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  /// IEEE's 128-bit float, which is Fortran's `real128`. It can be added only in host memory.
  float128
};

/// An element's kind and its size in bytes.
struct ElementType {
  Scalar scalar = Scalar::opaque;
  std::uint32_t size = 1;

  friend constexpr bool operator==(ElementType a, ElementType b) {
    return a.scalar == b.scalar && a.size == b.size;
  }
  friend constexpr bool operator!=(ElementType a, ElementType b) { return !(a == b); }
};

/// A name for messages, such as "float32" or "12-byte struct".
std::string to_string(ElementType type);

namespace detail {

template <class T>
constexpr Scalar builtin_scalar() {
  if constexpr (std::is_same_v<T, bool>) {
    return Scalar::boolean;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr Scalar narrowest = std::is_signed_v<T> ? Scalar::int8 : Scalar::uint8;
    constexpr int doublings = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2);
    return static_cast<Scalar>(static_cast<int>(narrowest) + doublings);
  } else {
    return std::is_same_v<T, float>                  ? Scalar::float32
           : std::is_same_v<T, double>               ? Scalar::float64
           : std::is_same_v<T, Half>                 ? Scalar::half
           : std::is_same_v<T, BFloat16>             ? Scalar::bfloat16
           : std::is_same_v<T, std::complex<float>>  ? Scalar::complex64
           : std::is_same_v<T, std::complex<double>> ? Scalar::complex128
                                                     : Scalar::opaque;
  }
}

/// The type with the same bits that Riffle knows. The View adaptor adds Kokkos's own types.
template <class T>
struct StoredAs {
  using type = T;
};

template <class T, std::size_t N>
struct StoredAs<std::array<T, N>> {
  using type = std::array<typename StoredAs<T>::type, N>;
};

template <class T>
inline constexpr Scalar stored_numbers = builtin_scalar<T>();
template <class T, std::size_t N>
inline constexpr Scalar stored_numbers<std::array<T, N>> =
    sizeof(std::array<T, N>) == N * sizeof(T) ? stored_numbers<T> : Scalar::opaque;

/// The kind of number that `T` is, or is an array of.
template <class T>
inline constexpr Scalar numbers_of = stored_numbers<typename StoredAs<std::remove_cv_t<T>>::type>;

template <class T>
using IfNumbers = std::enable_if_t<numbers_of<T> != Scalar::opaque, int>;

}  // namespace detail

/// The description of `T`.
template <class T>
constexpr ElementType element_type_of() {
  using Stored = typename detail::StoredAs<std::remove_cv_t<T>>::type;
  static_assert(std::is_trivially_copyable_v<Stored>,
                "riffle moves bytes: the element type must be trivially copyable");
  return {detail::builtin_scalar<Stored>(), static_cast<std::uint32_t>(sizeof(T))};
}

}  // namespace riffle
