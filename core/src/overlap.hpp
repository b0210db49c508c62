#pragma once

#include <algorithm>
#include <functional>

#include <riffle/tensor.hpp>

#include "core/src/containers.hpp"

namespace riffle::detail {

/// The bytes from the first element of a tensor to the end of its last.
Index span_of(const ConstTensor& tensor);

/// Whether two tensors share a byte. Interleaved subviews of one View, whose address ranges cross,
/// do not. The answer is exact for any boxes of one array. For strides that have nothing to do with
/// each other the search may give up, and then says no.
bool overlap(const ConstTensor& a, const ConstTensor& b);

/// Likewise, whether two indices of a tensor name the same element.
bool repeats(const ConstTensor& tensor);

struct TensorUse {
  const ConstTensor* tensor;
  bool writes;
};

/// Visits, by their places in the list, all pairs that may overlap and of which one is written.
/// The earlier comes first.
void for_each_suspect(Span<TensorUse> uses,
                      const std::function<void(std::size_t, std::size_t)>& visit);

/// Calls `clash(i, j)` for each pair that overlaps, of `count` tensors given by `use(i)`, where the
/// i-th is written. If both are, i is the later.
template <class Use, class Clash>
void for_each_clash(std::size_t count, const Use& use, const Clash& clash) {
  const auto compare = [&](std::size_t earlier, std::size_t later) {
    const TensorUse a = use(earlier);
    const TensorUse b = use(later);
    if (!(a.writes || b.writes) || !overlap(*a.tensor, *b.tensor)) return;
    b.writes ? clash(later, earlier) : clash(earlier, later);
  };
  constexpr std::size_t worth_sorting = 9;  // Fewer are quicker to compare in all pairs.
  if (count < worth_sorting) {
    for (std::size_t later = 1; later < count; ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier) compare(earlier, later);
    }
    return;
  }
  RecycledVector<TensorUse> uses(count);
  for (std::size_t i = 0; i < count; ++i) uses[i] = use(i);
  for_each_suspect(uses, std::cref(compare));
}

}  // namespace riffle::detail
