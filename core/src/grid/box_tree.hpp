#pragma once

#include <vector>

#include "core/src/arithmetic.hpp"
#include "core/src/containers.hpp"
#include "core/src/grid/cells.hpp"

namespace riffle::detail {

/// Finds those of many boxes that overlap another, through a bounding volume hierarchy.
class BoxTree {
 public:
  /// They must outlive this. All have as many axes.
  explicit BoxTree(Span<Cells> boxes);

  /// The numbers of the boxes that are not empty.
  const std::vector<int>& numbers() const { return order_; }

  /// Calls `visit(number)` for each box that overlaps `cells`, until that returns true.
  template <class Visitor>
  bool any_overlapping(const Cells& cells, const Visitor& visit) const {
    return search(0, size_of(order_), cells, visit);
  }

  /// Calls `visit(bounds, number, size)` for each subtree, before those within it. `number` is the
  /// box at its root, and `size` counts its boxes.
  template <class Visitor>
  void for_each_subtree(const Visitor& visit) const {
    walk(0, size_of(order_), visit);
  }

 private:
  // A stretch of `order_` is a subtree. Its middle is where it divides, and where its bounds are.
  static Index middle_of(Index first, Index last) { return first + (last - first) / 2; }
  void build(Index first, Index last);

  template <class Visitor>
  bool search(Index first, Index last, const Cells& cells, const Visitor& visit) const {
    const Index middle = middle_of(first, last);
    if (first == last || !bounds_[middle].overlaps(cells)) return false;
    return (boxes_[order_[middle]].overlaps(cells) && visit(order_[middle])) ||
           search(first, middle, cells, visit) || search(middle + 1, last, cells, visit);
  }

  template <class Visitor>
  void walk(Index first, Index last, const Visitor& visit) const {
    if (first == last) return;
    const Index middle = middle_of(first, last);
    visit(bounds_[middle], order_[middle], last - first);
    walk(first, middle, visit);
    walk(middle + 1, last, visit);
  }

  Span<Cells> boxes_;
  std::vector<int> order_;
  std::vector<Cells> bounds_;
};

}  // namespace riffle::detail
