#include "comm/src/runtime/call/call.hpp"

#include "comm/src/runtime/group/group_state.hpp"
#include "kernels/src/positions.hpp"

namespace riffle::detail {

Call::Call(const Group& handle, Operation kind, const Request* request)
    : Footprint(nullptr, nullptr),
      group(*Access::state(handle)),
      operation(kind),
      mode(group.recording != nullptr ? Mode::prepared
           : Access::is_async(handle) ? Mode::async
                                      : Mode::blocking),
      checked(Access::is_checked(handle)),
      timeout(Access::timeout(handle)),
      stream(handle.stream()),
      identity(group.nodes.rank, group.id, is_collective(operation)),
      plan(group.nodes.rank, group.nodes.size),
      builder(plan),
      request_(request) {
  // Any plain `send` meets any plain `recv`, blocking or not.
  if (is_collective(operation)) identity.facts.add(Field::operation, static_cast<Index>(operation));
  const bool is_plain_message = !is_collective(operation) && mode != Mode::prepared;
  identity.facts.add(Field::mode, static_cast<Index>(is_plain_message ? Mode::blocking : mode));
  if (is_collective(operation) && Access::is_derivative(handle)) identity.facts.add_derivative(1);
}

void Call::name_origin(const Group& handle) {
  if (!Access::is_derivative(handle) || !is_collective(operation)) return;
  const std::uint64_t origin = Access::derivative(handle)[0];
  identity.facts.change_derivative(origin);
  if (!identity.ends) return;
  identity.ends->outgoing.change_derivative(origin);
  identity.ends->incoming.change_derivative(origin);
}

Arguments Call::use(const Tensors* inputs, const Tensors* outputs, Lead lead) {
  const Arguments arguments(inputs, outputs);
  in = inputs;
  out = outputs;
  for (const bool is_output : {false, true}) {
    const Tensors* const list = is_output ? out : in;
    first_given_[is_output ? 1 : 0] =
        request_ != nullptr && list == request_->lists[1] ? request_->size_of_list(0) : 0;
  }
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

void Call::copy_lists() {
  if (in != nullptr && in != &kept_in_) in = &(kept_in_ = *in);
  if (out != nullptr && out != &kept_out_) out = &(kept_out_ = *out);
}

void Call::keep_tensors() {
  copy_lists();
  if (request_ == nullptr) return;
  take_owners();
  for (const Subject* const subject : request_->subjects) {
    if (subject != nullptr) subjects_.push_back(subject->shared_from_this());
  }
  request_ = nullptr;
}

void Call::take_owners() const {
  if (!std::exchange(lacks_owners_, false)) return;
  for (const bool is_output : {false, true}) {
    std::size_t given = first_given_[is_output ? 1 : 0];
    for (ConstTensor& kept : is_output ? kept_out_ : kept_in_)
      kept.hold_by(request_->tensor(given++).fields().owner);
  }
}

void Call::borrow(const Group& handle, const Request& request) {
  request_ = &request;
  timeout = Access::timeout(handle);
  stream = handle.stream();
  name_origin(handle);
  if (plan.shifts != nullptr) plan.shifts->cell = *request.cell;
}

void Call::move_tensor(std::size_t given, std::uintptr_t by) {
  for (const bool is_output : {false, true}) {
    Tensors& kept = is_output ? kept_out_ : kept_in_;
    const std::size_t i = given - first_given_[is_output ? 1 : 0];
    if (i >= kept.size()) continue;
    const std::uintptr_t moved = reinterpret_cast<std::uintptr_t>(kept[i].data()) + by;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it moves to another allocation.
    kept[i].move_to(reinterpret_cast<const void*>(moved));
  }
}

void Call::let_go() noexcept {
  request_ = nullptr;
  stream = Stream();
  subjects_.clear();
  if (!std::exchange(lacks_owners_, true))
    for_each_kept_tensor([](ConstTensor& tensor) { tensor.hold_by(nullptr); });
}

const Tensors* Call::labels() const {
  take_owners();
  return in != nullptr ? in : out;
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
