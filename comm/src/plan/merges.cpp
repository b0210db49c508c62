// Each box arrives in scratch of its own. The outputs are then divided into parts whose elements
// all lie in the same boxes, and so the parts can be merged at once, and with no atomics.
#include "comm/src/plan/merges.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail {
namespace {

using Choice = RecycledVector<std::size_t>;

/// Calls `visit(part, covering)` for disjoint parts of `cells`, each with the candidates that hold
/// all of it. The other candidates hold none of it.
template <class Visitor>
void split_up(const Cells& cells, Span<ArrivingBox> boxes, const Choice& candidates,
              const Visitor& visit) {
  Choice touching;
  for (const std::size_t i : candidates) {
    if (boxes[i].elements.overlaps(cells)) touching.push_back(i);
  }
  for (int axis = 0; axis < cells.axes; ++axis) {
    RecycledVector<Index> faces;
    for (const std::size_t i : touching) {
      for (const Index face : {boxes[i].elements.begin[axis], boxes[i].elements.end[axis]}) {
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
    split_up(below, boxes, touching, visit);
    return split_up(above, boxes, touching, visit);
  }
  if (!touching.empty()) visit(cells, touching);
}

/// Dense memory at `data` for a box of a tensor, with its elements in the order in which they
/// travel.
ConstTensor dense_box(const std::byte* data, const ConstTensor& tensor,
                      const ArrivingBox& arriving) {
  TensorFields box{data, tensor.type(), tensor.memory(), Layout::strided, tensor.rank(), {},
                   {},   nullptr};
  Index stride = 1;
  for (int i = 0; i < tensor.rank(); ++i) {
    const int axis = arriving.order == Order::column ? i : tensor.rank() - 1 - i;
    box.extents[axis] = arriving.elements.extent(axis);
    box.strides[axis] = stride;
    stride *= box.extents[axis];
  }
  return ConstTensor(box);
}

Region region_of(const ConstTensor& tensor, Order order, const Cells& elements,
                 const PerAxis& origin) {
  SmallVector<Cut, max_rank> cuts;
  for (int axis = 0; axis < elements.axes; ++axis) {
    cuts.push_back(Cut::run(axis, elements.begin[axis] - origin[axis], elements.extent(axis)));
  }
  return {tensor, order, cuts};
}

}  // namespace

Cells elements_of(const ConstTensor& tensor, Alongs box) {
  Cells elements{tensor.rank(), {}, tensor.fields().extents};
  for (const Along& along : box) {
    elements.begin[along.cut.axis] = along.cut.run_begin;
    elements.end[along.cut.axis] = along.cut.run_begin + along.cut.run_size;
  }
  return elements;
}

void receive_and_merge(PlanBuilder& plan, Span<ArrivingBox> boxes, const Tensors& out,
                       const Merging& how) {
  RecycledVector<Index> offsets(1, 0);
  RecycledVector<Choice> by_tensor(out.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const ConstTensor box = dense_box(nullptr, out[boxes[i].tensor], boxes[i]);
    offsets.push_back(
        checked_sum(offsets.back(), round_up(box.size() * box.type().size, piece_alignment)));
    by_tensor[boxes[i].tensor].push_back(i);
  }
  Pool::Lease scratch = how.scratch.lease(offsets.back());
  const auto arrived = [&](std::size_t i) {
    return dense_box(scratch.data() + offsets[i], out[boxes[i].tensor], boxes[i]);
  };
  for (std::size_t i = 0; i < boxes.size(); ++i)
    plan.receive_into(boxes[i].peer, Region(arrived(i), boxes[i].order));

  RecycledVector<Merge> merges;
  for (std::size_t tensor = 0; tensor < out.size(); ++tensor) {
    const auto add_merge = [&](const Cells& part, Span<std::size_t> covering) {
      const Order order = boxes[covering[0]].order;
      Merge& merge = merges.emplace_back(
          Merge{region_of(out[tensor], order, part, {}), {}, operator_of(how.combine)});
      for (const std::size_t i : covering) {
        merge.terms.push_back(region_of(arrived(i), order, part, boxes[i].elements.begin));
      }
    };
    Choice& in_turn = by_tensor[tensor];
    std::sort(in_turn.begin(), in_turn.end(), [&](std::size_t a, std::size_t b) {
      return std::pair(boxes[a].turn, a) < std::pair(boxes[b].turn, b);
    });
    if (how.takes_all_terms) {
      split_up(elements_of(out[tensor], {}), boxes, in_turn, add_merge);
    } else {
      for (const std::size_t& i : in_turn) add_merge(boxes[i].elements, {&i, 1});
    }
  }
  plan.merge(std::move(merges), std::move(scratch));
}

}  // namespace riffle::detail
