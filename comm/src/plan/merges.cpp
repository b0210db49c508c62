// Each box arrives in scratch of its own. The fields are then divided into parts whose cells all
// lie in the same boxes, and so the parts can be merged at once, and with no atomics.
#include "comm/src/plan/merges.hpp"

#include <numeric>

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
    if (boxes[i].cells.overlaps(cells)) touching.push_back(i);
  }
  for (int axis = 0; axis < cells.axes; ++axis) {
    for (const std::size_t i : touching) {
      for (const Index face : {boxes[i].cells.begin[axis], boxes[i].cells.end[axis]}) {
        if (face <= cells.begin[axis] || face >= cells.end[axis]) continue;
        Cells below = cells;
        Cells above = cells;
        below.end[axis] = above.begin[axis] = face;
        split_up(below, boxes, touching, visit);
        return split_up(above, boxes, touching, visit);
      }
    }
  }
  if (!touching.empty()) visit(cells, touching);
}

/// Dense memory at `data` for a box of a field, with its elements in the order in which they
/// travel.
ConstTensor dense_box(const std::byte* data, const ConstTensor& field, const Cells& cells) {
  const bool by_column = order_of(field, field) == Order::column;
  TensorFields box{
      data, field.type(), field.memory(), by_column ? Layout::left : Layout::right, field.rank(),
      {},   {},           nullptr};
  Index stride = 1;
  for (int i = 0; i < field.rank(); ++i) {
    const int axis = by_column ? i : field.rank() - 1 - i;
    box.extents[axis] = axis < cells.axes ? cells.extent(axis) : field.extent(axis);
    box.strides[axis] = stride;
    stride *= box.extents[axis];
  }
  return ConstTensor(box);
}

Index padded_bytes(const ConstTensor& box) {
  return round_up(box.size() * box.type().size, piece_alignment);
}

Region region_of(const ConstTensor& tensor, const Cells& cells, const PerAxis& origin) {
  SmallVector<Cut, max_rank> cuts;
  for (int axis = 0; axis < cells.axes; ++axis) {
    cuts.push_back(Cut::run(axis, cells.begin[axis] - origin[axis], cells.extent(axis)));
  }
  return {tensor, order_of(tensor, tensor), cuts};
}

}  // namespace

void receive_and_merge(PlanBuilder& plan, Span<ArrivingBox> boxes, const Tensors& fields,
                       Combine combine, Pool& pool) {
  if (boxes.empty() || fields.empty()) return;
  Index bytes = 0;
  for (const ArrivingBox& box : boxes) {
    for (const ConstTensor& field : fields) {
      bytes = checked_sum(bytes, padded_bytes(dense_box(nullptr, field, box.cells)));
    }
  }
  Pool::Lease scratch = pool.lease(bytes);

  RecycledVector<Tensors> arrived(boxes.size());
  std::byte* next = scratch.data();
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    for (std::size_t f = 0; f < fields.size(); ++f) {
      arrived[i].push_back(dense_box(next, fields[f], boxes[i].cells));
      next += padded_bytes(arrived[i][f]);
    }
    plan.bind(&fields, &arrived[i], Lead::inputs);
    plan.receive(boxes[i].peer);
  }

  Cells all{boxes[0].cells.axes};
  for (int axis = 0; axis < all.axes; ++axis) all.end[axis] = fields[0].extent(axis);
  Choice every(boxes.size());
  std::iota(every.begin(), every.end(), 0);
  RecycledVector<Merge> merges;
  split_up(all, boxes, every, [&](const Cells& part, const Choice& covering) {
    for (std::size_t f = 0; f < fields.size(); ++f) {
      if (fields[f].size() == 0) continue;
      Merge& merge =
          merges.emplace_back(Merge{region_of(fields[f], part, {}), {}, operator_of(combine)});
      for (const std::size_t i : covering) {
        merge.terms.push_back(region_of(arrived[i][f], part, boxes[i].cells.begin));
      }
    }
  });
  plan.merge(std::move(merges), std::move(scratch));
}

}  // namespace riffle::detail
