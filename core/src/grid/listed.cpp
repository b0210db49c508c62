// The partition into any boxes, which it finds through a bounding volume hierarchy.
#include <mutex>
#include <numeric>

#include "core/src/arithmetic.hpp"
#include "core/src/grid/partition.hpp"

namespace riffle::detail {
namespace {

/// The number of cells, or 0 if 64 bits cannot count them.
std::uint64_t volume_of(const Cells& box) {
  std::uint64_t cells = 1;
  for (int axis = 0; axis < box.axes; ++axis) {
    if (__builtin_mul_overflow(cells, box.extent(axis), &cells)) return 0;
  }
  return cells;
}

/// A stretch of `order_` is a subtree. Its middle is where it divides, and where its bounds are.
class ListedPartition final : public Partition {
 public:
  /// The owners ascend. `places` is empty if they did so as they were listed.
  ListedPartition(std::vector<Cells> boxes, std::vector<int> owners, std::vector<int> places)
      : boxes_(std::move(boxes)), owners_(std::move(owners)), places_(std::move(places)) {
    for (const int place : places_) order_of_list_ = mix(order_of_list_ + 1, place);
    for (int number = 0; number < size_of(boxes_); ++number) {
      const Cells& box = boxes_[number];
      if (!owners_.empty()) fingerprint_ = mix(fingerprint_ + 1, owners_[number]);
      if (box.empty()) continue;
      order_.push_back(number);
      cells_ += volume_of(box);
      fingerprint_ = mix(fingerprint_, number);
      for (int axis = 0; axis < box.axes; ++axis) {
        fingerprint_ = mix(mix(fingerprint_, box.begin[axis]), box.end[axis]);
      }
    }
    bounds_.resize(order_.size());
    build(0, size_of(order_));
  }

  int ranks() const override { return owner(static_cast<int>(boxes_.size()) - 1) + 1; }
  std::uint64_t fingerprint() const override { return fingerprint_; }
  Cells box(int number) const override { return boxes_[number]; }
  int owner(int number) const override { return owners_.empty() ? number : owners_[number]; }
  std::pair<int, int> boxes_of(int rank) const override {
    if (owners_.empty()) return {rank, rank + 1};
    const auto [first, last] = std::equal_range(owners_.begin(), owners_.end(), rank);
    return {static_cast<int>(first - owners_.begin()), static_cast<int>(last - owners_.begin())};
  }
  void add_holders(const Cells& cells, RecycledVector<int>& boxes) const override {
    search(0, size_of(order_), cells, boxes);
  }

  bool may_have_holes(const Cells& whole) const override {
    return volume_of(whole) == 0 || cells_ < volume_of(whole);
  }
  int place_in_list(int number) const override {
    return places_.empty() ? number : places_[number];
  }
  std::uint64_t order_of_list() const override { return order_of_list_; }

  void require_lined_up() const override {
    if (!lattice().misfits.empty()) reject(lattice().misfits);
  }
  bool is_complete_lattice() const override { return lattice().is_complete; }
  bool is_lattice_of_ranks(const Cells& whole) const override {
    return owners_.empty() && order_.size() == boxes_.size() && !may_have_holes(whole) &&
           lattice().is_complete;
  }

  /// As in "the box of rank 2, [0, 4] to [4, 8]".
  std::string in_words(int number, bool is_first) const {
    Cells cells = boxes_[number];
    for (Index& begin : cells.begin) begin = counted(begin);
    return text(!owners_.empty() ? "a box"
                : is_first       ? "the box"
                                 : "that",
                " of rank ", owner(number), ", ", shape_of(cells.begin, cells.axes), " to ",
                shape_of(cells.end, cells.axes));
  }

  std::vector<Index> tree() const override {
    std::vector<Index> nodes;
    flatten(0, size_of(order_), nodes);
    return nodes;
  }

 private:
  static Index middle_of(Index first, Index last) { return first + (last - first) / 2; }

  struct Lattice {
    std::string misfits;  ///< Empty if the boxes line up.
    bool is_complete = false;
  };

  // Codes ask for each axis in every step, so the answer is kept.
  const Lattice& lattice() const {
    std::call_once(lattice_is_known_, [&] { lattice_ = find_lattice(); });
    return lattice_;
  }

  Lattice find_lattice() const {
    std::vector<int> sorted = order_;
    double combinations = 1;
    for (int axis = 0; axis < boxes_[0].axes; ++axis) {
      const auto span = [&](int number) {
        return std::pair(boxes_[number].begin[axis], boxes_[number].end[axis]);
      };
      std::sort(sorted.begin(), sorted.end(), [&](int a, int b) { return span(a) < span(b); });
      const auto misfit = std::adjacent_find(sorted.begin(), sorted.end(), [&](int a, int b) {
        return span(a) != span(b) && span(a).second > span(b).first;
      });
      if (misfit != sorted.end()) {
        return {text("the boxes must line up as blocks do, but ", in_words(misfit[0], true),
                     ", and ", in_words(misfit[1], false), ", are cut differently on axis ",
                     counted_axis(axis))};
      }
      Index spans = 0;
      for (std::size_t i = 0; i < sorted.size(); ++i)
        spans += i == 0 || span(sorted[i - 1]) != span(sorted[i]) ? 1 : 0;
      combinations *= static_cast<double>(spans);
    }
    return {{}, combinations == static_cast<double>(sorted.size())};
  }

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

  void search(Index first, Index last, const Cells& cells, RecycledVector<int>& found) const {
    const Index middle = middle_of(first, last);
    if (first == last || !bounds_[middle].overlaps(cells)) return;
    if (boxes_[order_[middle]].overlaps(cells)) found.push_back(order_[middle]);
    search(first, middle, cells, found);
    search(middle + 1, last, cells, found);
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
    add(boxes_[order_[middle]], owner(order_[middle]), 0);
    flatten(first, middle, nodes);
    flatten(middle + 1, last, nodes);
  }

  std::vector<Cells> boxes_;
  std::vector<int> owners_;
  std::vector<int> places_;
  std::vector<int> order_;  ///< The boxes that are not empty.
  std::vector<Cells> bounds_;
  std::uint64_t fingerprint_ = 1;
  std::uint64_t order_of_list_ = 0;
  std::uint64_t cells_ = 0;
  mutable std::once_flag lattice_is_known_;
  mutable Lattice lattice_;
};

}  // namespace

std::shared_ptr<const Partition> listed_partition(std::vector<Cells> boxes,
                                                  const std::vector<int>& owners) {
  const auto count = static_cast<int>(boxes.size());
  std::vector<int> sorted_owners = owners;
  std::vector<int> order;
  if (!std::is_sorted(owners.begin(), owners.end())) {
    order.resize(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return owners[a] < owners[b]; });
    const std::vector<Cells> given = boxes;
    for (int number = 0; number < count; ++number) {
      boxes[number] = given[order[number]];
      sorted_owners[number] = owners[order[number]];
    }
  }
  const auto partition = std::make_shared<ListedPartition>(
      std::move(boxes), std::move(sorted_owners), std::move(order));
  RecycledVector<int> holders;
  for (int number = 0; number < count; ++number) {
    holders.clear();
    partition->add_holders(partition->box(number), holders);
    if (holders.size() < 2) continue;
    std::sort(holders.begin(), holders.end());
    throw BoxesOverlap(
        partition->in_words(number, true) + ", overlaps " + partition->in_words(holders[1], false),
        number, holders[1]);
  }
  return partition;
}

}  // namespace riffle::detail
