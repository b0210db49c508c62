#include "comm/src/runtime/call.hpp"

#include "comm/src/runtime/group_state.hpp"

namespace riffle::detail {

Call::Call(const Group& handle, Operation kind)
    : Footprint(nullptr, nullptr),
      group(*Access::state(handle)),
      operation(kind),
      mode(group.recording != nullptr ? Mode::prepared
           : Access::is_async(handle) ? Mode::async
                                      : Mode::blocking),
      checked(Access::is_checked(handle)),
      timeout(Access::timeout(handle)),
      stream(handle.stream()),
      identity(group.nodes.rank, group.id, is_collective(kind)),
      plan(group.nodes.rank, group.nodes.size),
      builder(plan) {
  // Any plain `send` meets any plain `recv`, blocking or not.
  if (is_collective(kind)) identity.facts.add(Field::operation, static_cast<Index>(kind));
  const bool is_plain_message = !is_collective(kind) && mode != Mode::prepared;
  identity.facts.add(Field::mode, static_cast<Index>(is_plain_message ? Mode::blocking : mode));
  if (is_collective(kind)) identity.facts.add_derivative(Access::derivative(handle)[0]);
}

Arguments Call::use(const Tensors* inputs, const Tensors* outputs, Lead lead) {
  const Arguments arguments(inputs, outputs);
  in = inputs;
  out = outputs;
  memory = arguments.memory();
  if (memory == Memory::device) {
    group.device.require_usable();
    arguments.device(group.device.ordinal);
  }
  require_usable_stream();
  identity.facts.add(Field::memory, static_cast<Index>(memory));
  builder.bind(in, out, lead);
  return arguments;
}

void Call::add_forms(const Tensors& tensors, int axis, int second_axis) {
  identity.facts.add(Field::tensors, size_of(tensors));
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const ConstTensor& tensor = tensors[i];
    identity.facts.add_form(
        i, tensor,
        {builder.order(i, &tensors == in), axis != no_axis ? axis_of(tensor, axis) : -1,
         second_axis != no_axis ? axis_of(tensor, second_axis) : -1});
  }
}

void Call::add_extents_but(std::array<const Tensors*, 2> lists, int axis, int second_axis) {
  for (const Tensors* list : lists) {
    if (list == nullptr || list->empty()) continue;
    const auto empty_along = [&](int a) {
      return list->front().extent(axis_of(list->front(), a)) == 0;
    };
    if (empty_along(axis) || (second_axis != no_axis && empty_along(second_axis))) continue;
    for (std::size_t i = 0; i < list->size(); ++i) {
      const ConstTensor& tensor = (*list)[i];
      identity.facts.add_extents(i, tensor, axis_of(tensor, axis),
                                 second_axis != no_axis ? axis_of(tensor, second_axis) : -1);
    }
    return;
  }
}

void Call::add_extents(const Tensors& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i) identity.facts.add_extents(i, tensors[i]);
}

void Call::keep_tensors() {
  if (in != nullptr && in != &kept_in_) in = &(kept_in_ = *in);
  if (out != nullptr && out != &kept_out_) out = &(kept_out_ = *out);
}

void Call::keep_to(Span<int> neighbours) {
  identity.whole_group = false;
  identity.ends.reset();
  for (SmallVector<int, 2>* side : {&identity.to, &identity.from}) {
    side->clear();
    for (const int neighbour : neighbours) side->push_back(neighbour);
  }
}

bool Call::uses_nccl() const { return memory == Memory::device && group.device.network; }

bool Call::may_use_lattice() const {
  return memory == Memory::host && mode != Mode::async && !group.abilities.is_small();
}

Pool& Call::scratch() const {
  return group.pool(memory == Memory::device ? Space::device : Space::host);
}

std::string Call::context() const {
  return text("riffle::", name_of(operation), " on rank ", rank(), " of ", ranks());
}

}  // namespace riffle::detail
