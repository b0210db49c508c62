// The partition into any boxes.
#include <mutex>
#include <numeric>

#include "core/src/arithmetic.hpp"
#include "core/src/grid/box_tree.hpp"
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

      cells_ += volume_of(box);
      fingerprint_ = mix(fingerprint_, number);
      for (int axis = 0; axis < box.axes; ++axis) {
        fingerprint_ = mix(mix(fingerprint_, box.begin[axis]), box.end[axis]);
      }
    }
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
    tree_.any_overlapping(cells, [&](int number) {
      boxes.push_back(number);
      return false;
    });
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
    return owners_.empty() && tree_.numbers().size() == boxes_.size() && !may_have_holes(whole) &&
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
    const auto add = [&](const Cells& box, Index rank, Index within) {
      const Index number = size_of(nodes) / (2 * box.axes + 2);
      nodes.insert(nodes.end(), box.begin.begin(), box.begin.begin() + box.axes);
      nodes.insert(nodes.end(), box.end.begin(), box.end.begin() + box.axes);
      nodes.insert(nodes.end(), {rank, number + 1 + within});
    };
    // Each box makes two nodes: the bounds of its subtree, and itself.
    tree_.for_each_subtree([&](const Cells& bounds, int number, Index size) {
      add(bounds, -1, 2 * size - 1);
      add(boxes_[number], owner(number), 0);
    });
    return nodes;
  }

 private:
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
    std::vector<int> sorted = tree_.numbers();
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

  std::vector<Cells> boxes_;
  std::vector<int> owners_;
  std::vector<int> places_;
  BoxTree tree_{boxes_};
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
