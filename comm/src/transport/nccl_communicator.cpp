#include "comm/src/transport/nccl_communicator.hpp"

#include "comm/src/executor/pacer.hpp"
#include "comm/src/group_state.hpp"

#define RIFFLE_NCCL_CAN_POLL (NCCL_VERSION_CODE >= NCCL_VERSION(2, 14, 0))

namespace riffle::detail {
namespace {

#ifdef RIFFLE_GPU_IS_HIP
constexpr const char* library = "RCCL";
#else
constexpr const char* library = "NCCL";
#endif

bool in_progress([[maybe_unused]] ncclResult_t result) {
#if RIFFLE_NCCL_CAN_POLL
  return result == ncclInProgress;
#else
  return false;
#endif
}

}  // namespace

void check_nccl(ncclResult_t result, const char* function) {
  if (result == ncclSuccess || in_progress(result)) return;
  throw TransportError(text(library, " failed in ", function, ": ", ncclGetErrorString(result),
                            " (NCCL_DEBUG=WARN says more)"));
}

std::string nccl_description() {
  return text(library, ' ', NCCL_MAJOR, '.', NCCL_MINOR, '.', NCCL_PATCH);
}

std::unique_ptr<DeviceNetwork> connect_nccl(const GroupState& group, Seconds timeout) {
  return std::make_unique<NcclCommunicator>(group, timeout);
}

NcclCommunicator::NcclCommunicator(const GroupState& group, Seconds timeout) {
  ncclUniqueId id{};
  int result = group.rank == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
  RIFFLE_MPI(MPI_Bcast, &result, 1, MPI_INT, 0, group.control.get());
  check_nccl(static_cast<ncclResult_t>(result), "ncclGetUniqueId");
  RIFFLE_MPI(MPI_Bcast, &id, sizeof id, MPI_BYTE, 0, group.control.get());
  try {
#if RIFFLE_NCCL_CAN_POLL
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    RIFFLE_NCCL(ncclCommInitRankConfig, &comm_, group.size, id, group.rank, &config);
#else
    RIFFLE_NCCL(ncclCommInitRank, &comm_, group.size, id, group.rank);
#endif
    await([&] { return group.nudge_mpi(), settled(); }, timeout, "NCCL to connect");
  } catch (...) {
    NcclCommunicator::abort();
    throw;
  }
}

// All work has finished by now. Destroying could wait for peers, and aborting does not. After MPI
// has ended the GPU runtime may have too, and the process is about to.
NcclCommunicator::~NcclCommunicator() {
  if (mpi_is_running()) NcclCommunicator::abort();
}

void NcclCommunicator::abort() noexcept {
  if (comm_ != nullptr) ncclCommAbort(std::exchange(comm_, nullptr));
}

bool NcclCommunicator::settled() const {
  ncclResult_t state = ncclSuccess;
  RIFFLE_NCCL(ncclCommGetAsyncError, comm_, &state);
  check_nccl(state, "the background");
  return !in_progress(state);
}

}  // namespace riffle::detail
