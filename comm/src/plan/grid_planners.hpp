#pragma once

#include "comm/src/plan/boxes.hpp"
#include "comm/src/plan/links.hpp"

// The copies between tensors that lie on a grid. Arguments have been checked.
namespace riffle::detail {

/// Consecutive fields of a call that have one mapping.
struct MappedFields {
  Mapping mapping;
  TensorRange fields;
};

/// One end of a link, as a box of a rank's fields.
class LinkEnd {
 public:
  /// `slot` is the place of the link's box among the rank's. Only a link that is `twice` on some
  /// axis needs the builder.
  LinkEnd(const GridState& grid, int slot, const Link& link, End end, PlanBuilder* plan = nullptr);
  operator Alongs() const { return {alongs_.data(), count_}; }

 private:
  std::size_t count_ = 0;
  std::array<Along, max_rank> alongs_;
};

/// The links that have an end on one rank.
class GridPlanner {
 public:
  /// All the mappings are over the same boxes. They must outlive this.
  GridPlanner(Span<MappedFields> sets, int me);

  /// The other ranks with which it may have links, in ascending order.
  RecycledVector<int> peers() const;

  /// Each link's other end gets the values of that end. With `scratch`, they are merged, in the
  /// order in which the boxes of the copies were listed. Both the builder and this must outlive it.
  BoxCopies copies(PlanBuilder& plan, End from, Memory memory, Pool* scratch = nullptr) const;
  /// A hash of the order in which the boxes of the copies were listed, or 0 for the order of rank.
  std::uint64_t order_of_lists() const;

  /// Calls `visit(pair, set, box)` in the order in which data travels. `box` is a `LinkEnd`.
  template <class Visitor>
  void for_each_end(End end, PlanBuilder* pairing, const Visitor& visit) const {
    const RecycledVector<BoxPair>& all = pairs_[static_cast<int>(end)];
    const auto grid_of = [&](const MappedFields& set) {
      return end == End::copies ? set.mapping.copies : set.mapping.originals;
    };
    const int first_box = grid_of(sets_[0])->partition->boxes_of(me_).first;
    for (auto first = all.begin(), last = first; first != all.end(); first = last) {
      while (last != all.end() && last->peer == first->peer) ++last;
      for (const MappedFields& all_fields : sets_) {
        // With many boxes, one field at a time keeps the boxes of a list of one type.
        const auto [begin, limit] = all_fields.fields;
        const std::size_t step = has_many_boxes() ? 1 : limit - begin;
        for (std::size_t field = begin; field < limit; field += step) {
          const MappedFields set{all_fields.mapping, {field, field + step}};
          auto pair = first;
          const auto visit_link = [&](const Link& link) {
            const int slot = (end == End::copies ? pair->copies : pair->originals) - first_box;
            visit(*pair, set, LinkEnd(*grid_of(set), slot, link, end, pairing));
          };
          for (; pair != last; ++pair)
            for_each_link(set.mapping, *pair, pairing != nullptr, std::cref(visit_link));
        }
      }
    }
  }

 private:
  bool has_many_boxes() const {
    return sets_[0].mapping.copies->has_box_axis && sets_[0].mapping.originals->has_box_axis;
  }

  Span<MappedFields> sets_;
  int me_;
  std::array<RecycledVector<BoxPair>, 2> pairs_;  ///< By the end that is this rank's.
};

}  // namespace riffle::detail
