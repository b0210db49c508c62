// A box that is merged arrives in scratch of its own. Where all terms are needed at once, the
// outputs are divided into parts whose elements all lie in the same boxes, and so no atomics are
// needed.
#include "comm/src/plan/boxes.hpp"

#include <numeric>

#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail {
namespace {

using Choice = RecycledVector<std::size_t>;

template <class Visitor>
void split_among(const Cells& cells, Span<Cells> boxes, const Choice& candidates,
                 const Visitor& visit) {
  Choice touching;
  for (const std::size_t i : candidates) {
    if (boxes[i].overlaps(cells)) touching.push_back(i);
  }
  for (int axis = 0; axis < cells.axes; ++axis) {
    RecycledVector<Index> faces;
    for (const std::size_t i : touching) {
      for (const Index face : {boxes[i].begin[axis], boxes[i].end[axis]}) {
        if (face > cells.begin[axis] && face < cells.end[axis]) faces.push_back(face);
      }
    }
    if (faces.empty()) continue;
    // Cutting at the middle one keeps the time in proportion to the boxes.
    const auto middle = faces.begin() + size_of(faces) / 2;
    std::nth_element(faces.begin(), middle, faces.end());
    Cells below = cells;
    Cells above = cells;
    below.end[axis] = above.begin[axis] = *middle;
    split_among(below, boxes, touching, visit);
    return split_among(above, boxes, touching, visit);
  }
  if (!touching.empty()) visit(cells, touching);
}

/// A box of runs, as the indices that it has on each of a tensor's axes.
Cells elements_of(const ConstTensor& tensor, Alongs box) {
  Cells elements{tensor.rank(), {}, tensor.fields().extents};
  for (const Along& along : box) {
    elements.begin[along.cut.axis] = along.cut.run_begin;
    elements.end[along.cut.axis] = along.cut.run_begin + along.cut.run_size;
  }
  return elements;
}

Region region_of(const ConstTensor& tensor, Order order, const Cells& elements,
                 const PerAxis& origin = {}) {
  std::array<Cut, max_rank> cuts;
  for (int axis = 0; axis < elements.axes; ++axis) {
    cuts[axis] = Cut::run(axis, elements.begin[axis] - origin[axis], elements.extent(axis));
  }
  return {tensor, order, Span<Cut>(cuts.data(), elements.axes)};
}

/// Its elements come in the order in which they arrive at the other end.
Region turned_region(const ConstTensor& tensor, Order order, const BoxEnd& end) {
  const Cells elements = elements_of(tensor, end.box);
  if (end.turn == nullptr || elements.empty()) return region_of(tensor, order, elements);
  TensorFields box = tensor.fields();
  Index first = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int source = axis < size_of(end.box) ? end.turn->axes[axis] : axis;
    const bool is_reversed = (end.turn->reversed >> axis & 1) != 0;
    first +=
        (is_reversed ? elements.end[source] - 1 : elements.begin[source]) * tensor.stride(source);
    box.extents[axis] = elements.extent(source);
    box.strides[axis] = is_reversed ? -tensor.stride(source) : tensor.stride(source);
  }
  box.data = static_cast<const std::byte*>(box.data) + first * box.type.size;
  return {ConstTensor(std::move(box)), order};
}

/// The boxes that are merged.
class Merged {
 public:
  Merged(PlanBuilder& plan, const BoxCopies& copies) : plan_(plan), copies_(copies) {
    if (copies.scratch == nullptr) return;
    Index bytes = 0;
    copies.arriving([&](const BoxEnd& end) {
      for (std::size_t i = end.tensors.first; end.is_merged && i < end.tensors.last; ++i) {
        const Arrival& box =
            boxes_.emplace_back(Arrival{elements_of((*copies.out)[i], end.box), bytes, i, end.place,
                                        boxes_.size(), end.is_negated, std::nullopt});
        if (stays(end)) continue;
        bytes = checked_sum(bytes, round_up(target_of(box).bytes, piece_alignment));
      }
    });
    scratch_ = copies.scratch->lease(bytes);
  }

  bool stays(const BoxEnd& end) const {
    return copies_.merges_own_in_place && end.peer == plan_.me();
  }

  /// For an end that leaves, and `stays`.
  void leave_in_place(const BoxEnd& end) {
    for (std::size_t i = end.tensors.first; i < end.tensors.last; ++i) {
      sources_.push_back(elements_of((*copies_.out)[i], end.box).begin);
    }
  }

  void receive_next(const BoxEnd& end) {
    Arrival& box = boxes_[received_++];
    if (stays(end)) {
      box.source = sources_[sources_taken_++];
    } else {
      plan_.add_box(false, end.peer, term_of(box, box.elements), scratch_.data());
    }
  }

  void finish() {
    if (boxes_.empty()) return;
    std::sort(boxes_.begin(), boxes_.end(), [](const Arrival& a, const Arrival& b) {
      return std::tie(a.tensor, a.place, a.number) < std::tie(b.tensor, b.place, b.number);
    });
    for (auto first = boxes_.begin(), last = first; first != boxes_.end(); first = last) {
      while (last != boxes_.end() && last->tensor == first->tensor) ++last;
      const Span<Arrival> boxes(&*first, last - first);
      copies_.takes_all_terms ? merge_at_once(boxes) : merge_in_turn(boxes);
    }
    for (const Merge& merge : merges_) {
      if (merge.to.list != nullptr)
        merge.to.list->table->finish(merge.terms.data(), &merge.to, write_of(copies_.combine));
    }
    plan_.merge(std::move(merges_), std::move(scratch_));
  }

 private:
  struct Arrival {
    Cells elements;
    Index offset;  ///< In the scratch.
    std::size_t tensor;
    int place;
    std::size_t number;  ///< In the order of arrival.
    bool is_negated;
    std::optional<PerAxis> source;  ///< Where it begins in its tensor, if it is not in the scratch.
  };

  Order order_of(const Arrival& box) const {
    return copies_.order ? *copies_.order : plan_.order(box.tensor, false);
  }
  Region target_of(const Arrival& box) const {
    return region_of((*copies_.out)[box.tensor], order_of(box), box.elements);
  }

  /// A part of the box as it lies at its source, or else in scratch, where it is dense.
  Region term_of(const Arrival& box, const Cells& part) const {
    if (box.source) {
      PerAxis origin = box.elements.begin;
      for (int axis = 0; axis < part.axes; ++axis) origin[axis] -= (*box.source)[axis];
      return region_of((*copies_.out)[box.tensor], order_of(box), part, origin);
    }
    TensorFields dense = (*copies_.out)[box.tensor].fields();
    dense.data = scratch_.data() + box.offset;
    Index stride = 1;
    for (int i = 0; i < dense.rank; ++i) {
      const int axis = order_of(box) == Order::column ? i : dense.rank - 1 - i;
      dense.extents[axis] = box.elements.extent(axis);
      dense.strides[axis] = std::exchange(stride, stride * dense.extents[axis]);
    }
    return region_of(ConstTensor(std::move(dense)), order_of(box), part, box.elements.begin);
  }

  void merge_part(const Cells& part, Span<Arrival> boxes, Span<std::size_t> covering) {
    const bool replaces = copies_.combine == Combine::replace;
    if (replaces) covering = {covering.end() - 1, 1};
    const Arrival& first = boxes[covering[0]];
    Merge& merge =
        merges_.emplace_back(Merge{region_of((*copies_.out)[first.tensor], order_of(first), part),
                                   {},
                                   operator_of(copies_.combine)});
    for (const std::size_t i : covering) {
      merge.terms.push_back(term_of(boxes[i], part));
      if (!boxes[i].is_negated) continue;
      merge.negated.resize(covering.size());
      merge.negated[merge.terms.size() - 1] = 1;
    }
    // A sum of that one term is its negative.
    merge.overwrites = replaces && first.is_negated;
    if (merge.overwrites) merge.op = Op::sum;
  }

  void merge_at_once(Span<Arrival> boxes) {
    RecycledVector<Cells> elements;
    for (const Arrival& box : boxes) elements.push_back(box.elements);
    split_up(
        elements_of((*copies_.out)[boxes[0].tensor], {}), elements,
        [&](const Cells& part, Span<std::size_t> covering) { merge_part(part, boxes, covering); });
  }

  void merge_in_turn(Span<Arrival> boxes) {
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const Arrival& box = boxes[i];
      const Region target = target_of(box);
      if (target.bytes == 0) continue;
      if (!copies_.are_many || box.is_negated || target.bytes >= tuning().listed_box_bytes) {
        merge_part(box.elements, boxes, {&i, 1});
        continue;
      }
      BoxTable& table = plan_.list_small_boxes();
      if (merges_.empty() || merges_.back().to.list == nullptr ||
          merges_.back().to.type != target.type) {
        merges_.push_back({table.new_list(target.type),
                           {table.new_list(target.type)},
                           operator_of(copies_.combine)});
      }
      table.append(merges_.back().to, target, (*copies_.out)[box.tensor].data());
      table.append(merges_.back().terms[0], term_of(box, box.elements), scratch_.data());
    }
  }

  PlanBuilder& plan_;
  const BoxCopies& copies_;
  RecycledVector<Arrival> boxes_;
  std::size_t received_ = 0;
  RecycledVector<PerAxis> sources_;
  std::size_t sources_taken_ = 0;
  Pool::Lease scratch_;
  RecycledVector<Merge> merges_;
};

}  // namespace

void split_up(const Cells& cells, Span<Cells> boxes,
              const std::function<void(const Cells&, Span<std::size_t>)>& visit) {
  Choice all(boxes.size());
  std::iota(all.begin(), all.end(), 0);
  split_among(cells, boxes, all, visit);
}

void plan_boxes(PlanBuilder& plan, const BoxCopies& copies) {
  if (copies.are_many) plan.list_small_boxes();
  const auto add = [&](bool sending, const BoxEnd& end) {
    if (!copies.order)
      return sending ? plan.send(end.peer, end.tensors, end.box)
                     : plan.receive(end.peer, end.tensors, end.box);
    const ConstTensor& tensor = (*(sending ? copies.in : copies.out))[end.tensors.first];
    plan.add_box(sending, end.peer, turned_region(tensor, *copies.order, end), tensor.data());
  };
  Merged merged(plan, copies);
  const auto send = [&](const BoxEnd& end) {
    merged.stays(end) ? merged.leave_in_place(end) : add(true, end);
  };
  copies.leaving(std::cref(send));
  const auto receive = [&](const BoxEnd& end) {
    if (!end.is_merged) return add(false, end);
    for (std::size_t i = end.tensors.first; i < end.tensors.last; ++i) merged.receive_next(end);
  };
  copies.arriving(std::cref(receive));
  merged.finish();
}

}  // namespace riffle::detail
