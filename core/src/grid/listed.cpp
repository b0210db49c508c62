// The partition into any boxes, which it finds through a bounding volume hierarchy.
#include "core/src/arithmetic.hpp"
#include "core/src/grid/partition.hpp"

namespace riffle::detail {
namespace {

/// A stretch of `order_` is a subtree. Its middle is where it divides, and where its bounds are.
class ListedPartition final : public Partition {
 public:
  explicit ListedPartition(std::vector<Cells> boxes) : boxes_(std::move(boxes)) {
    for (int rank = 0; rank < size_of(boxes_); ++rank) {
      const Cells& box = boxes_[rank];
      if (box.empty()) continue;
      order_.push_back(rank);
      fingerprint_ = mix(fingerprint_, rank);
      for (int axis = 0; axis < box.axes; ++axis) {
        fingerprint_ = mix(mix(fingerprint_, box.begin[axis]), box.end[axis]);
      }
    }
    bounds_.resize(order_.size());
    build(0, size_of(order_));
  }

  int ranks() const override { return static_cast<int>(boxes_.size()); }
  std::uint64_t fingerprint() const override { return fingerprint_; }
  Cells box(int rank) const override { return boxes_[rank]; }
  void add_holders(const Cells& cells, RecycledVector<int>& ranks) const override {
    search(0, size_of(order_), cells, ranks);
  }

  std::vector<Index> tree() const override {
    std::vector<Index> nodes;
    flatten(0, size_of(order_), nodes);
    return nodes;
  }

 private:
  static Index middle_of(Index first, Index last) { return first + (last - first) / 2; }

  void build(Index first, Index last) {
    if (first == last) return;
    Cells bounds = boxes_[order_[first]];
    PerAxis latest_begin = bounds.begin;
    for (Index i = first + 1; i < last; ++i) {
      const Cells& box = boxes_[order_[i]];
      for (int axis = 0; axis < box.axes; ++axis) {
        bounds.begin[axis] = std::min(bounds.begin[axis], box.begin[axis]);
        bounds.end[axis] = std::max(bounds.end[axis], box.end[axis]);
        latest_begin[axis] = std::max(latest_begin[axis], box.begin[axis]);
      }
    }
    // The widest axis would not do: pencils all start at the same place along theirs.
    const auto spread = [&](int axis) { return latest_begin[axis] - bounds.begin[axis]; };
    int along = 0;
    for (int axis = 1; axis < bounds.axes; ++axis) {
      if (spread(axis) > spread(along)) along = axis;
    }
    const Index middle = middle_of(first, last);
    std::nth_element(order_.begin() + first, order_.begin() + middle, order_.begin() + last,
                     [&](int a, int b) { return boxes_[a].begin[along] < boxes_[b].begin[along]; });
    bounds_[middle] = bounds;
    build(first, middle);
    build(middle + 1, last);
  }

  void search(Index first, Index last, const Cells& cells, RecycledVector<int>& ranks) const {
    const Index middle = middle_of(first, last);
    if (first == last || !bounds_[middle].overlaps(cells)) return;
    if (boxes_[order_[middle]].overlaps(cells)) ranks.push_back(order_[middle]);
    search(first, middle, cells, ranks);
    search(middle + 1, last, cells, ranks);
  }

  // Each box in the stretch makes two nodes: the bounds of its subtree, and itself.
  void flatten(Index first, Index last, std::vector<Index>& nodes) const {
    if (first == last) return;
    const auto add = [&](const Cells& box, Index rank, Index within) {
      const Index number = size_of(nodes) / (2 * box.axes + 2);
      nodes.insert(nodes.end(), box.begin.begin(), box.begin.begin() + box.axes);
      nodes.insert(nodes.end(), box.end.begin(), box.end.begin() + box.axes);
      nodes.insert(nodes.end(), {rank, number + 1 + within});
    };
    const Index middle = middle_of(first, last);
    add(bounds_[middle], -1, 2 * (last - first) - 1);
    add(boxes_[order_[middle]], order_[middle], 0);
    flatten(first, middle, nodes);
    flatten(middle + 1, last, nodes);
  }

  std::vector<Cells> boxes_;
  std::vector<int> order_;  ///< The ranks that hold something.
  std::vector<Cells> bounds_;
  std::uint64_t fingerprint_ = 1;
};

std::string in_words(const Cells& box) {
  return text(shape_of(box.begin, box.axes), " to ", shape_of(box.end, box.axes));
}

}  // namespace

std::shared_ptr<const Partition> listed_partition(std::vector<Cells> boxes) {
  const auto partition = std::make_shared<ListedPartition>(std::move(boxes));
  RecycledVector<int> holders;
  for (int rank = 0; rank < partition->ranks(); ++rank) {
    holders.clear();
    partition->add_holders(partition->box(rank), holders);
    if (holders.size() < 2) continue;
    std::sort(holders.begin(), holders.end());
    reject("the box of rank ", rank, ", ", in_words(partition->box(rank)),
           ", overlaps that of rank ", holders[1], ", ", in_words(partition->box(holders[1])));
  }
  return partition;
}

}  // namespace riffle::detail
