// A tensor's bytes are its address plus a multiple of each stride, with a bound on each multiple.
// So two tensors overlap if the difference of their addresses is a sum of such multiples.
#include "core/src/overlap.hpp"

#include <array>
#include <cstdint>

#include "core/src/tensor_index.hpp"

namespace riffle::detail {
namespace {

/// Boxes of one array take a few steps for each axis. This many take about a millisecond.
constexpr int most_steps = 100000;

Index address_of(const ConstTensor& tensor) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(tensor.data()));
}

/// Some of a tensor's elements: those of its first `extents`, from another address on.
struct Block {
  explicit Block(const ConstTensor& whole)
      : tensor(&whole), address(address_of(whole)), extents(whole.fields().extents) {}

  Index stride(int axis) const { return tensor->stride(axis) * tensor->type().size; }
  Block along(int axis, Index begin, Index end) const {
    Block part = *this;
    part.address += begin * stride(axis);
    part.extents[axis] = end - begin;
    return part;
  }

  const ConstTensor* tensor;
  Index address;
  std::array<Index, max_rank> extents;
};

/// Finds out whether a number is a sum of from 0 to `most` times each `step`.
class Sums {
 public:
  void add(Index step, Index most) {
    if (step == 0 || most == 0) return;
    Term* const same =
        std::find_if(terms_.begin(), terms_.end(), [&](const Term& t) { return t.step == step; });
    same != terms_.end() ? void(same->most += most) : terms_.push_back({step, most});
  }

  bool reach(Index sum) {
    std::sort(terms_.begin(), terms_.end(), [](Term a, Term b) { return a.step < b.step; });
    for (std::size_t i = 1; i < terms_.size(); ++i) {
      const Term& below = terms_[i - 1];
      terms_[i].reach_below = below.reach_below + below.step * below.most;
    }
    return reach(sum, terms_.size());
  }

 private:
  struct Term {
    Index step;
    Index most;
    Index reach_below = 0;  ///< The greatest sum of the terms with smaller steps.
  };

  // Takes the largest step first, and only so often that the smaller ones can make up the rest.
  bool reach(Index sum, std::size_t count) {
    if (count == 0 || sum < 0) return sum == 0;
    const Term& term = terms_[count - 1];
    const Index least = std::max<Index>(sum - term.reach_below + term.step - 1, 0) / term.step;
    for (Index times = std::min(sum / term.step, term.most); times >= least; --times) {
      if (++steps_ > most_steps) return false;
      if (reach(sum - times * term.step, count - 1)) return true;
    }
    return false;
  }

  SmallVector<Term, 2 * max_rank + 1> terms_;
  int steps_ = 0;
};

// Counting b's bytes back from its last makes all the multiples positive.
bool blocks_overlap(const Block& a, const Block& b) {
  Sums sums;
  sums.add(1, a.tensor->type().size + b.tensor->type().size - 2);
  Index last_of_b = b.address + b.tensor->type().size - 1;
  for (int axis = 0; axis < a.tensor->rank(); ++axis) sums.add(a.stride(axis), a.extents[axis] - 1);
  for (int axis = 0; axis < b.tensor->rank(); ++axis) {
    sums.add(b.stride(axis), b.extents[axis] - 1);
    last_of_b += b.stride(axis) * (b.extents[axis] - 1);
  }
  return sums.reach(last_of_b - a.address);
}

/// Whether `test` holds for any of the blocks that make up elements [begin, end) in row-major
/// order, where the axes before `axis` have one position each.
template <class Test>
bool any_block(const Block& block, int axis, Index begin, Index end, const Test& test) {
  if (begin >= end) return false;
  Index row = 1;
  for (int later = axis + 1; later < block.tensor->rank(); ++later) row *= block.extents[later];
  const auto in_row = [&](Index i, Index from, Index to) {
    return any_block(block.along(axis, i, i + 1), axis + 1, from - i * row, to - i * row, test);
  };
  const Index first_whole = (begin + row - 1) / row;
  const Index end_whole = end / row;
  if (first_whole > end_whole) return in_row(end_whole, begin, end);
  return in_row(first_whole - 1, begin, first_whole * row) ||
         (first_whole < end_whole && test(block.along(axis, first_whole, end_whole))) ||
         in_row(end_whole, end_whole * row, end);
}

template <class Test>
bool any_block(const ConstTensor& tensor, const Test& test) {
  if (!tensor.is_partial() || tensor.rank() == 0) return test(Block(tensor));
  return any_block(Block(tensor), 0, tensor.offset(), tensor.offset() + tensor.size(), test);
}

/// Whether each axis steps past all that the axes with smaller strides cover, as in any subview.
bool is_nested(const ConstTensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    Index covered = 0;
    for (int other = 0; other < tensor.rank(); ++other) {
      if (other == axis || tensor.stride(other) > tensor.stride(axis)) continue;
      covered += (tensor.extent(other) - 1) * tensor.stride(other);
    }
    if (tensor.extent(axis) > 1 && covered >= tensor.stride(axis)) return false;
  }
  return true;
}

}  // namespace

Index span_of(const ConstTensor& tensor) {
  Index span = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    span += (tensor.extent(axis) - 1) * tensor.stride(axis);
  }
  return span * tensor.type().size;
}

void for_each_suspect(Span<TensorUse> uses,
                      const std::function<void(std::size_t, std::size_t)>& visit) {
  struct Entry : TensorIndex::Node {
    std::size_t place;
  };
  RecycledVector<Entry> entries;
  entries.reserve(uses.size());
  TensorIndex read;
  TensorIndex written;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const auto [tensor, writes] = uses[i];
    if (tensor->size() == 0) continue;
    const auto visit_pair = [&](const TensorIndex::Node& earlier) {
      visit(static_cast<const Entry&>(earlier).place, i);
    };
    written.search(*tensor, visit_pair);
    if (writes) read.search(*tensor, visit_pair);
    (writes ? written : read).insert(entries.emplace_back(Entry{TensorIndex::Node(*tensor), i}));
  }
}

bool overlap(const ConstTensor& a, const ConstTensor& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Index distance = address_of(b) - address_of(a);
  if (distance >= 0 ? distance >= span_of(a) : -distance >= span_of(b)) return false;
  if (distance == 0 && a.offset() == 0 && b.offset() == 0) return true;
  return any_block(a, [&](const Block& first) {
    return any_block(b, [&](const Block& second) { return blocks_overlap(first, second); });
  });
}

// Two indices that differ on an axis can both be moved along it until one of them is at 0.
bool repeats(const ConstTensor& tensor) {
  if (tensor.size() < 2 || is_nested(tensor)) return false;
  const Block whole(tensor);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Index extent = tensor.extent(axis);
    if (extent > 1 && blocks_overlap(whole.along(axis, 0, 1), whole.along(axis, 1, extent))) {
      return true;
    }
  }
  return false;
}

}  // namespace riffle::detail
