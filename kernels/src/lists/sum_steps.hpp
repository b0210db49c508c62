#pragma once

#include "kernels/src/runs.hpp"

namespace riffle::detail {

/// An exact sum is an integer in units of the least double, in digits of 32 bits. Each digit has 64
/// bits and a sign, so that two sums add digit by digit, with no carries.
struct ExactLayout {
  static constexpr int digit_bits = 32;
  /// A double has 2098 bits in those units, and there is room for 2^64 of them.
  static constexpr int digits = 68;
  // These count the terms that are not finite.
  static constexpr int nans = digits;
  static constexpr int positive_infinities = digits + 1;
  static constexpr int negative_infinities = digits + 2;
  static constexpr int size = digits + 3;
};

/// The fields of a double. It is `significand` units, shifted up by `shift`.
struct DoubleParts {
  static constexpr int special = 2046;  ///< The shift of an infinity or a NaN.
  static constexpr std::uint64_t implicit_bit = std::uint64_t{1} << 52;

  RIFFLE_DETAIL_ANYWHERE explicit DoubleParts(double value) {
    const auto bits = same_bits<std::uint64_t>(value);
    const auto exponent = static_cast<int>(bits >> 52 & 2047);
    significand = (bits & (implicit_bit - 1)) | (exponent != 0 ? implicit_bit : 0);
    shift = exponent != 0 ? exponent - 1 : 0;
    is_negative = bits >> 63 != 0;
  }

  /// For one that is not finite: where it is counted.
  RIFFLE_DETAIL_ANYWHERE int counter() const {
    return significand != implicit_bit ? ExactLayout::nans
           : is_negative               ? ExactLayout::negative_infinities
                                       : ExactLayout::positive_infinities;
  }

  /// The n-th of the three digits from `shift / 32` on that it adds to. It may have 64 bits.
  RIFFLE_DETAIL_ANYWHERE Index digit(int n) const {
    const int within = shift % ExactLayout::digit_bits;
    const std::uint64_t above = significand >> (32 - within);
    const auto value = static_cast<Index>(n == 0   ? significand << within & 0xffffffff
                                          : n == 1 ? above & 0xffffffff
                                                   : above >> 32);
    return is_negative ? -value : value;
  }

  std::uint64_t significand;
  int shift;
  bool is_negative;
};

namespace steps {

/// Entry i adds every `threads`-th number, from the i-th on, to one of several exact sums. It keeps
/// three digits to itself for as long as its numbers are of about one size.
struct AddExactly {
  static constexpr Index sums = 32;

  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    Index* const sum = totals + i % sums * ExactLayout::size;
    int first = 0;
    Index low = 0;
    Index middle = 0;
    Index high = 0;
    const auto flush = [&] {
      if (low != 0) at.add(sum + first, low);
      if (middle != 0) at.add(sum + first + 1, middle);
      if (high != 0) at.add(sum + first + 2, high);
      low = middle = high = 0;
    };
    for (Index n = i; n < count; n += threads) {
      const std::byte* const run = n < runs.numbers ? data : data + runs.start_of(n / runs.numbers);
      const Index within = n < runs.numbers ? n : n % runs.numbers;
      const DoubleParts parts(is_float ? at(reinterpret_cast<const float*>(run) + within)
                                       : at(reinterpret_cast<const double*>(run) + within));
      if (parts.shift == DoubleParts::special) at.add(sum + parts.counter(), 1);
      if (parts.shift == DoubleParts::special || parts.significand == 0) continue;
      if (parts.shift / ExactLayout::digit_bits != first) flush();
      first = parts.shift / ExactLayout::digit_bits;
      low += parts.digit(0);
      middle += parts.digit(1);
      high += parts.digit(2);
    }
    flush();
  }

  const std::byte* data;
  Runs runs;
  Index count;
  bool is_float;
  Index threads;
  Index* totals;
};

}  // namespace steps
}  // namespace riffle::detail
