#pragma once

#include <cstdint>
#include <limits>

#include <riffle/half.hpp>
#include <riffle/types.hpp>

#include "core/src/text.hpp"

namespace riffle::detail {

/// As a limit on a number of bytes: none.
inline constexpr Index all_bytes = std::numeric_limits<Index>::max();

constexpr Index divide_up(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }

constexpr Index round_up(Index a, Index multiple) { return divide_up(a, multiple) * multiple; }

/// It takes values, so that its callers need not keep theirs in memory.
[[noreturn, gnu::cold, gnu::noinline]] inline void reject_overflow(Index a, char operation,
                                                                   Index b) {
  reject("size ", a, ' ', operation, ' ', b, " overflows 64 bits");
}

inline Index checked_product(Index a, Index b) {
  Index result = 0;
  if (__builtin_mul_overflow(a, b, &result)) reject_overflow(a, 'x', b);
  return result;
}

inline Index checked_sum(Index a, Index b) {
  Index result = 0;
  if (__builtin_add_overflow(a, b, &result)) reject_overflow(a, '+', b);
  return result;
}

/// Folds a value into a running hash. For either argument fixed, it is a bijection of the other.
RIFFLE_DETAIL_ANYWHERE constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
  return hash ^ (hash >> 29);
}

template <class Container>
Index size_of(const Container& container) {
  return static_cast<Index>(container.size());
}

/// `alignment` is a power of two.
inline bool is_aligned(const void* address, Index alignment) {
  return (reinterpret_cast<std::intptr_t>(address) & (alignment - 1)) == 0;
}

}  // namespace riffle::detail
