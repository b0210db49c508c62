// What a call reads and writes, where that is less than its whole tensors.
#include "comm/src/plan/grid_planners.hpp"
#include "comm/src/runtime/call/call.hpp"
#include "comm/src/runtime/group/group_state.hpp"

namespace riffle::detail {
namespace {

ConstTensor box_of(const ConstTensor& field, Alongs alongs) {
  TensorFields box = field.fields();
  Index offset = 0;
  for (const Along& along : alongs) {
    offset += along.cut.run_begin * box.strides[along.cut.axis];
    box.extents[along.cut.axis] = along.cut.run_size;
  }
  box.data = static_cast<const std::byte*>(box.data) + offset * box.type.size;
  return ConstTensor(std::move(box));
}

}  // namespace

// The inner cells of a field are free for other calls while its halo is on the way.
bool Call::any_part(const ConstTensor& tensor, bool written, const Test& test) const {
  if (halo_grids.empty()) return test(tensor);
  const std::size_t field = halo_grids.size() == 1 ? 0 : &tensor - &(written ? out : in)->front();
  const MappedFields set{Mapping::halo(*halo_grids[field], stencil), {field, field + 1}};
  const bool ghosts = written == (operation == Operation::fill_halo);
  bool found = false;
  GridPlanner({&set, 1}, rank())
      .for_each_end(ghosts ? End::copies : End::originals, nullptr,
                    [&](const BoxPair& /*pair*/, const MappedFields& /*set*/, Alongs box) {
                      found = found || test(box_of(tensor, box));
                    });
  return found;
}

const char* Call::pending_name() const { return group.failure ? nullptr : name_of(operation); }

}  // namespace riffle::detail
