#include "comm/src/executor/execute.hpp"

#include "comm/src/executor/checked_mode.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

Task execute(const Group& group, Operation operation, void (*describe)(const void*, Call&),
             const void* context) {
  const std::shared_ptr<GroupState>& state = Access::state(group);
  const ProfileRegion region(name_of(operation));
  if (state->failure) state->refuse(operation);
  if (!mpi_is_running()) reject("riffle::", name_of(operation), ": MPI has been finalized");
  state->poll_pending();

  const auto flight = std::make_shared<Flight>(group, operation);
  Call& call = flight->call;
  std::exception_ptr refusal;
  try {
    try {
      describe(context, call);
      call.plan.finish();
    } catch (...) {
      rethrow_with(call.context());
    }
  } catch (const Error&) {
    if (!call.checked) throw;
    refusal = std::current_exception();
  }

  // After a point-to-point mismatch, the side that agrees still has a peer waiting for it.
  const std::exception_ptr one_sided = call.checked ? compare_first(*flight, refusal) : nullptr;
  flight->start();
  if (call.async && !one_sided) return Access::task(state, flight);
  flight->wait();
  if (one_sided) std::rethrow_exception(one_sided);
  return {};
}

}  // namespace riffle::detail
