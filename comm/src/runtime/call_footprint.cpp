// What a call reads and writes, where that is less than its whole tensors.
#include "comm/src/plan/halo_links.hpp"
#include "comm/src/runtime/call.hpp"
#include "comm/src/runtime/group_state.hpp"

namespace riffle::detail {
namespace {

ConstTensor box_of(const ConstTensor& field, const HaloLink& link, bool ghosts) {
  TensorFields box = field.fields();
  Index offset = 0;
  for (int axis = 0; axis < link.axes; ++axis) {
    const HaloLink::Axis& along = link.along[axis];
    offset += (ghosts ? along.ghosts : along.owned).first * box.strides[axis];
    box.extents[axis] = along.size;
  }
  box.data = static_cast<const std::byte*>(box.data) + offset * box.type.size;
  return ConstTensor(std::move(box));
}

}  // namespace

// The inner cells of a field are free for other calls while its halo is on the way.
bool Call::any_part(const ConstTensor& tensor, bool written, const Test& test) const {
  if (!halo) return test(tensor);
  const GridState& grid = halo->grid.state();
  const bool ghosts = written == (operation == Operation::fill_halo);
  RecycledVector<int> peers = grid.neighbours(rank(), halo->stencil);
  peers.push_back(rank());
  bool found = false;
  for (const int peer : peers) {
    for_each_link(
        grid, ghosts ? rank() : peer, ghosts ? peer : rank(), halo->stencil, false,
        [&](const HaloLink& link) { found = found || test(box_of(tensor, link, ghosts)); });
  }
  return found;
}

const char* Call::pending_name() const { return group.failure ? nullptr : name_of(operation); }

}  // namespace riffle::detail
