#pragma once

#include <cstdint>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define RIFFLE_DETAIL_ANYWHERE __attribute__((host)) __attribute__((device))
#else
#define RIFFLE_DETAIL_ANYWHERE
#endif

namespace riffle {
namespace detail {

template <class To, class From>
RIFFLE_DETAIL_ANYWHERE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

/// `value / 2^shift`, to the nearest integer, ties to even.
RIFFLE_DETAIL_ANYWHERE inline std::uint32_t shift_rounding(std::uint32_t value, unsigned shift) {
  return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1U)) >> shift;
}

}  // namespace detail

/// Storage for an IEEE 754 binary16 number. Conversion rounds to nearest, ties to even.
struct Half {
  std::uint16_t bits;

  Half() = default;

  RIFFLE_DETAIL_ANYWHERE explicit Half(float value) {
    const auto word = detail::same_bits<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    const std::uint32_t exponent = magnitude >> 23;
    std::uint32_t result = 0;
    if (magnitude > 0x7f800000U) {
      result = 0x7e00U;
    } else if (exponent >= 127 + 16) {
      result = 0x7c00U;
    } else if (exponent >= 127 - 14) {
      result = detail::shift_rounding(magnitude - (112U << 23), 13);
    } else if (exponent >= 127 - 25) {
      result = detail::shift_rounding((magnitude & 0x7fffffU) | 0x800000U, 126 - exponent);
    }
    bits = static_cast<std::uint16_t>(((word >> 16) & 0x8000U) | result);
  }

  RIFFLE_DETAIL_ANYWHERE explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t word = (magnitude << 13) + (112U << 23);
    if (magnitude >= 0x7c00U) word |= 0x7f800000U;
    if (magnitude < 0x400U) {
      word = detail::same_bits<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return detail::same_bits<float>(word | ((bits & 0x8000U) << 16));
  }
};

/// Storage for the upper half of a `float`. Conversion rounds to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;

  RIFFLE_DETAIL_ANYWHERE explicit BFloat16(float value) {
    const auto word = detail::same_bits<std::uint32_t>(value);
    const bool nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>(nan ? 0x7fc0U : detail::shift_rounding(word, 16));
  }

  RIFFLE_DETAIL_ANYWHERE explicit operator float() const {
    return detail::same_bits<float>(static_cast<std::uint32_t>(bits) << 16);
  }
};

}  // namespace riffle
