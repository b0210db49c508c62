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

/// Calls `clash(i, j)` for each pair that provably overlaps, where `uses[i]` writes. If both do,
/// `i` is the later. Only tensors whose addresses cross are compared, so a long list takes n log n.
template <class Clash>
void for_each_clash(Span<TensorUse> uses, const Clash& clash) {
  struct Entry {
    AddressRange range;
    std::size_t use;
  };
  SmallVector<Entry, 8> entries;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].tensor->size() > 0) entries.emplace_back(AddressRange::of(*uses[i].tensor), i);
  }
  if (entries.size() == 2 && entries[1].range.begin < entries[0].range.begin) {
    std::swap(entries[0], entries[1]);
  } else if (entries.size() > 2) {
    std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
      return std::pair(a.range.begin, a.use) < std::pair(b.range.begin, b.use);
    });
  }
  for (const Entry* a = entries.begin(); a != entries.end(); ++a) {
    for (const Entry* b = a + 1; b != entries.end() && b->range.begin < a->range.end; ++b) {
      const auto [earlier, later] = std::minmax(a->use, b->use);
      if (!uses[earlier].writes && !uses[later].writes) continue;
      if (!provably_overlap(*uses[earlier].tensor, *uses[later].tensor)) continue;
      uses[later].writes ? clash(later, earlier) : clash(earlier, later);
    }
  }
}

}  // namespace riffle::detail
