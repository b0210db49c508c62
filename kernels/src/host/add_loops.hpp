#pragma once

// Loops that add items of `float` or `double`, in order, and that shift ghosts.
#include "kernels/src/host/narrow_loops.hpp"

namespace riffle::detail::host {
namespace {

/// Adds the numbers in that many bytes, in as few vectors as will hold them.
template <class T, int Bytes>
void add_bytes(std::byte* to, const std::byte* from) {
  if constexpr (Bytes > sizeof(Vector) || (Bytes & (Bytes - 1)) != 0) {
    constexpr int first = Bytes > sizeof(Vector) ? sizeof(Vector) : Bytes / 3 * 2;
    add_bytes<T, first>(to, from);
    add_bytes<T, Bytes - first>(to + first, from + first);
  } else if constexpr (Bytes == sizeof(T)) {
    using Number [[gnu::aligned(1), gnu::may_alias]] = T;
    *reinterpret_cast<Number*>(to) += *reinterpret_cast<const Number*>(from);
  } else {
    using Numbers [[gnu::vector_size(Bytes), gnu::aligned(1), gnu::may_alias]] = T;
    *reinterpret_cast<Numbers*>(to) += *reinterpret_cast<const Numbers*>(from);
  }
}

template <class T, int Bytes, class To, class From>
void add_narrow(To to, From from, Index count) {
  for_each_item(to, from, count,
                [](std::byte* sums, const std::byte* terms) { add_bytes<T, Bytes>(sums, terms); });
}

template <class T, class To, class From>
void add_any(To to, From from, Index width, Index count) {
  const Index ahead = lesser((lanes * lead + width - 1) / width, 32);
  for (Index i = 0; i < count; ++i) {
    std::byte* const sums = to[i];
    const std::byte* const terms = from[i];
    const std::byte* const later =
        width > page ? sums + lanes * lead : to[lesser(i + ahead, count - 1)];
    Index at = 0;
    for (; at + cache_line <= width; at += cache_line) {
      __builtin_prefetch(later + at);
      add_bytes<T, cache_line>(sums + at, terms + at);
    }
    __builtin_prefetch(later + width - 1);
    for (; at + 16 <= width; at += 16) add_bytes<T, 16>(sums + at, terms + at);
    for (; at < width; at += sizeof(T)) add_bytes<T, sizeof(T)>(sums + at, terms + at);
  }
}

template <class T>
void add_reals(const Line& line) {
  with_ends(line, [width = line.width, count = line.count](auto to, auto from) {
    if (width == sizeof(T)) return add_narrow<T, sizeof(T)>(to, from, count);
    if (width == 2 * sizeof(T)) return add_narrow<T, 2 * sizeof(T)>(to, from, count);
    if (width == 3 * sizeof(T)) return add_narrow<T, 3 * sizeof(T)>(to, from, count);
    if (width == 4 * sizeof(T)) return add_narrow<T, 4 * sizeof(T)>(to, from, count);
    add_any<T>(to, from, width, count);
  });
}

template <class T>
bool shift(std::byte* numbers, const std::int32_t* images, const double* periods, Index count) {
  constexpr std::uint32_t bias = 1U << 29;
  std::uint32_t bits = 0;
  std::int32_t any = 0;
  for (Index i = 0; i < count; ++i) {
    bits |= static_cast<std::uint32_t>(images[i]) + bias;
    any |= images[i];
  }
  if (bits >= 2 * bias) return false;
  // All are zero, unless the rank's box touches an edge of the domain.
  if (any == 0) return true;
  T* const x = reinterpret_cast<T*>(numbers);
  // Subtracting a zero changes no bit of any number, and adding one may.
  for (Index i = 0; i < count; ++i) x[i] = static_cast<T>(x[i] - -images[i] * periods[i]);
  return true;
}

}  // namespace
}  // namespace riffle::detail::host
