#include "comm/src/transport/nccl/communicator.hpp"

#include <map>
#include <mutex>

#include "comm/src/system/pacer.hpp"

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

/// Lasts as long as the process.
void* launch_event_of(int device) {
  static auto& mutex = *new std::mutex;
  static auto& events = *new std::map<int, void*>;
  const std::lock_guard lock(mutex);
  void*& event = events[device];
  if (event == nullptr) event = gpu::make_event().release();
  return event;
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

std::unique_ptr<DeviceNetwork> connect_nccl(MPI_Comm comm, Seconds timeout) {
  return std::make_unique<NcclCommunicator>(comm, timeout);
}

NcclCommunicator::NcclCommunicator(MPI_Comm comm, Seconds timeout)
    : last_launch_(launch_event_of(gpu::current_device())) {
  ncclUniqueId id{};
  int result = rank_in(comm) == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
  RIFFLE_MPI(MPI_Bcast, &result, 1, MPI_INT, 0, comm);
  check_nccl(static_cast<ncclResult_t>(result), "ncclGetUniqueId");
  RIFFLE_MPI(MPI_Bcast, &id, sizeof id, MPI_BYTE, 0, comm);
  try {
#if RIFFLE_NCCL_CAN_POLL
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    RIFFLE_NCCL(ncclCommInitRankConfig, &comm_, size_of_comm(comm), id, rank_in(comm), &config);
#else
    RIFFLE_NCCL(ncclCommInitRank, &comm_, size_of_comm(comm), id, rank_in(comm));
#endif
    await([&] { return nudge_mpi(comm), settled(); }, timeout, "NCCL to connect");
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

void NcclCommunicator::open_batch() {
  check_nccl(ncclGroupStart(), "ncclGroupStart");
  in_batch_ = true;
}

void NcclCommunicator::close_batch() {
  if (std::exchange(in_batch_, false)) check_nccl(ncclGroupEnd(), "ncclGroupEnd");
}

void NcclCommunicator::abort() noexcept {
  // A group belongs to the thread, and would swallow its later calls.
  if (std::exchange(in_batch_, false)) ncclGroupEnd();
  if (comm_ != nullptr) ncclCommAbort(std::exchange(comm_, nullptr));
}

bool NcclCommunicator::settled() const {
  if (in_batch_) return false;
  ncclResult_t state = ncclSuccess;
  RIFFLE_NCCL(ncclCommGetAsyncError, comm_, &state);
  check_nccl(state, "the background");
  return !in_progress(state);
}

}  // namespace riffle::detail
