#pragma once

#include <algorithm>

#include <riffle/tensor.hpp>

#include "core/src/containers.hpp"

namespace riffle::detail {

/// True only if two tensors certainly share an element. Interleaved subviews of one View, whose
/// address ranges cross, do not. It finds every overlap of two dense tensors, and of two subviews
/// where either's first or last element lies in the other.
bool provably_overlap(const ConstTensor& a, const ConstTensor& b);

/// True only if two indices of a tensor certainly name the same element.
bool provably_repeats(const ConstTensor& tensor);

/// The addresses from a tensor's first element to the end of its last.
struct AddressRange {
  static AddressRange of(const ConstTensor& tensor);

  Index begin;
  Index end;
};

struct TensorUse {
  const ConstTensor* tensor;
  bool writes;
};

/// Calls `clash(i, j)` for each pair that provably overlaps, of `count` tensors given by `use(i)`,
/// where the i-th is written. If both are, i is the later. A long list takes about n log n:
/// where many interleave, as the columns of one matrix do, each meets only the next few by address.
template <class Use, class Clash>
void for_each_clash(std::size_t count, const Use& use, const Clash& clash) {
  const auto compare = [&](std::size_t earlier, std::size_t later) {
    const TensorUse a = use(earlier);
    const TensorUse b = use(later);
    if (!(a.writes || b.writes) || !provably_overlap(*a.tensor, *b.tensor)) return;
    b.writes ? clash(later, earlier) : clash(earlier, later);
  };
  constexpr std::size_t worth_sorting = 9;  // Fewer are quicker to compare in all pairs.
  if (count < worth_sorting) {
    for (std::size_t later = 1; later < count; ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier) compare(earlier, later);
    }
    return;
  }
  RecycledVector<std::pair<AddressRange, std::size_t>> ranges;
  ranges.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (use(i).tensor->size() > 0) ranges.emplace_back(AddressRange::of(*use(i).tensor), i);
  }
  std::sort(ranges.begin(), ranges.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first.begin, a.second) < std::pair(b.first.begin, b.second);
  });
  constexpr std::ptrdiff_t most_followers = 64;
  for (auto a = ranges.begin(); a != ranges.end(); ++a) {
    const auto last = a + std::min(most_followers + 1, ranges.end() - a);
    for (auto b = a + 1; b != last && b->first.begin < a->first.end; ++b) {
      compare(std::min(a->second, b->second), std::max(a->second, b->second));
    }
  }
}

}  // namespace riffle::detail
