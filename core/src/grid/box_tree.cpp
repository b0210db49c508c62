#include "core/src/grid/box_tree.hpp"

namespace riffle::detail {

BoxTree::BoxTree(Span<Cells> boxes) : boxes_(boxes) {
  for (int number = 0; number < size_of(boxes); ++number) {
    if (!boxes[number].empty()) order_.push_back(number);
  }
  bounds_.resize(order_.size());
  build(0, size_of(order_));
}

void BoxTree::build(Index first, Index last) {
  if (first == last) return;
  Cells bounds = boxes_[order_[first]];
  Cells shared = bounds;  // The latest beginning, and the earliest end.
  for (Index i = first + 1; i < last; ++i) {
    const Cells& box = boxes_[order_[i]];
    shared = shared.within(box);
    for (int axis = 0; axis < box.axes; ++axis) {
      bounds.begin[axis] = std::min(bounds.begin[axis], box.begin[axis]);
      bounds.end[axis] = std::max(bounds.end[axis], box.end[axis]);
    }
  }
  // It divides by the face whose place varies most. The widest axis would not do, since pencils all
  // have the same cells along theirs. Nor would the beginnings alone, for strips that cross.
  int along = 0;
  PerAxis Cells::* face = &Cells::begin;
  const auto spread = [&](PerAxis Cells::* of, int axis) {
    return std::abs((shared.*of)[axis] - (bounds.*of)[axis]);
  };
  for (PerAxis Cells::* const other : {&Cells::begin, &Cells::end}) {
    for (int axis = 0; axis < bounds.axes; ++axis) {
      if (spread(other, axis) <= spread(face, along)) continue;
      face = other;
      along = axis;
    }
  }
  const Index middle = middle_of(first, last);
  std::nth_element(
      order_.begin() + first, order_.begin() + middle, order_.begin() + last,
      [&](int a, int b) { return (boxes_[a].*face)[along] < (boxes_[b].*face)[along]; });
  bounds_[middle] = bounds;
  build(first, middle);
  build(middle + 1, last);
}

}  // namespace riffle::detail
