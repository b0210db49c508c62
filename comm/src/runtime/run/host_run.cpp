#include "comm/src/runtime/run/host_run.hpp"

#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

// NOLINTBEGIN(bugprone-unchecked-optional-access): a run has all that its path needs.
void HostRun::set_up(bool blocks) {
  pass_.emplace(group_, *schedule_, *comparison_, call_->stream,
                call_->memory == Memory::device ? make_device_work(blocks) : nullptr,
                stages_ ? &stages_->relay() : nullptr);
}

bool HostRun::visit_addresses(const AddressVisitor& visitor) {
  if (call_->memory == Memory::device || schedule_->native) return false;
  detail::visit_addresses(call_->plan, visitor);

  pass_->visit_addresses(visitor);
  if (stages_) stages_->visit_addresses(visitor);
  return true;
}

void HostRun::start(bool async) {
  const Call& call = *call_;
  if (call.memory == Memory::host && call.has_tensors()) fence_for_host(call.stream);
  pass_->begin({invocation().stamp(call.identity.told().signature()),
                invocation().stamp(call.identity.expected().signature())},
               async);
  if (call.identity.to.size() > 2 && call.memory == Memory::host) pass_->send_long_legs();
}

void HostRun::finish() {
  pass_->finish();
  if (call_->identity.channel == Channel::point_to_point && !call_->identity.from.empty()) {
    reorder_outputs(comparison_->senders_orders());
  }
}

// A receive is posted before the sender's layout is known. Where it turns out to differ, the right
// bytes have arrived in the wrong order, and are put right here.
void HostRun::reorder_outputs(TensorOrders senders_orders) {
  const TensorOrders mine = call_->identity.expected().reported_orders();
  if (senders_orders.bits == mine.bits) return;
  for (std::size_t i = 0; i < call_->out->size(); ++i) {
    const ConstTensor& tensor = (*call_->out)[i];
    if (tensor.size() == 0 || mine.order(i, tensor) == senders_orders.order(i, tensor)) continue;
    const Region written(tensor, mine.order(i, tensor));
    const Region meant(tensor, senders_orders.order(i, tensor));
    const bool has_scratch = call_->reorder_scratch.data() != nullptr;
    const Pool::Lease lease = group_.host_pool.lease(has_scratch ? 0 : written.bytes);
    const Place scratch = Place::at((has_scratch ? call_->reorder_scratch : lease).data());
    pass_->engine().copy(
        {{Place::in(written), scratch, written.bytes}, {scratch, Place::in(meant), written.bytes}});
  }
}

// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace riffle::detail
