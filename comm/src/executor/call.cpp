#include "comm/src/executor/call.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

Call::Call(const Group& handle, Operation kind)
    : group(*Access::state(handle)),
      operation(kind),
      async(Access::is_async(handle)),
      checked(Access::is_checked(handle)),
      timeout(Access::timeout(handle)),
      stream(handle.stream()),
      sequence(is_collective(kind) ? group.sequence + 1 : 0),
      facts(group.rank, checked),
      whole_group(is_collective(kind)),
      plan(group.rank, group.size) {
  if (!is_collective(kind)) return;
  facts.add(Field::operation, static_cast<Index>(kind));
  facts.add(Field::sequence, static_cast<Index>(sequence));
  facts.add(Field::async, async ? 1 : 0);
}

Arguments Call::use(const Tensors* inputs, const Tensors* outputs, Lead lead) {
  const Arguments arguments(inputs, outputs);
  in = inputs;
  out = outputs;
  memory = arguments.memory();
  if (memory == Memory::device) group.device.require_usable();
  facts.add(Field::memory, static_cast<Index>(memory));
  plan.bind(in, out, lead);
  return arguments;
}

void Call::add_forms(const Tensors& tensors, std::optional<int> axis,
                     std::optional<int> second_axis) {
  facts.add(Field::tensors, size_of(tensors));
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const ConstTensor& tensor = tensors[i];
    facts.add_form(i, tensor,
                   {plan.order(i, &tensors == in), axis ? axis_of(tensor, *axis) : -1,
                    second_axis ? axis_of(tensor, *second_axis) : -1});
  }
}

void Call::add_extents_but(int axis, std::optional<int> second_axis) {
  for (const Tensors* list : {in, out}) {
    if (list == nullptr || list->empty()) continue;
    const auto empty_along = [&](int a) {
      return list->front().extent(axis_of(list->front(), a)) == 0;
    };
    if (empty_along(axis) || (second_axis && empty_along(*second_axis))) continue;
    for (std::size_t i = 0; i < list->size(); ++i) {
      const ConstTensor& tensor = (*list)[i];
      facts.add_extents(i, tensor, axis_of(tensor, axis),
                        second_axis ? axis_of(tensor, *second_axis) : -1);
    }
    return;
  }
}

void Call::add_extents(const Tensors& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i) facts.add_extents(i, tensors[i]);
}

void Call::keep_to(const std::vector<int>& neighbours) {
  whole_group = false;
  peers = std::make_unique<Peers>(Peers{neighbours, neighbours, facts, facts});
}

bool Call::prefers_native() const {
  if (memory == Memory::device && group.device.network) return true;
  // An `async` collective starts before the verdict, and MPI may overrun a buffer if ranks turn
  // out to disagree. Tagged messages cannot, so they serve unless they would scale worse.
  if (async) return operation == Operation::broadcast && group.size > tuning().one_round_ranks;
  // Among three ranks or fewer, a tree is no shallower than one round of messages.
  return group.size > 3 && (memory == Memory::device || !group.all_share_memory());
}

std::string Call::context() const {
  return text("riffle::", name_of(operation), " on rank ", group.rank, " of ", group.size);
}

}  // namespace riffle::detail
