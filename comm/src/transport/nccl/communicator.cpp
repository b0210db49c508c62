#include "comm/src/transport/nccl/communicator.hpp"

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "comm/src/system/pacer.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/gpu/network_kernels.hpp"

#define RIFFLE_NCCL_CAN_POLL (NCCL_VERSION_CODE >= NCCL_VERSION(2, 14, 0))

namespace riffle::detail {
namespace {

#ifdef RIFFLE_GPU_IS_HIP
constexpr const char* library = "RCCL";
#else
constexpr const char* library = "NCCL";
#endif

/// Making or ending a communicator takes seconds even when all is well.
constexpr Seconds least_timeout(30);

bool in_progress([[maybe_unused]] ncclResult_t result) {
#if RIFFLE_NCCL_CAN_POLL
  return result == ncclInProgress;
#else
  return false;
#endif
}

/// The process's communicators that can still be used. It lasts as long as the process.
struct Registry {
  std::mutex mutex;
  std::vector<NcclCommunicator*> members;
};

Registry& registry() {
  static auto& instance = *new Registry;
  return instance;
}

void leave_registry(const NcclCommunicator* member) {
  const std::lock_guard lock(registry().mutex);
  std::vector<NcclCommunicator*>& all = registry().members;
  all.erase(std::remove(all.begin(), all.end(), member), all.end());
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

std::string nccl_gpu_name(const std::string& bus_id) {
  int version = 0;  // Of the library that is loaded, which need not be that of the header.
  RIFFLE_NCCL(ncclGetVersion, &version);
  const char* const shares = std::getenv("NCCL_MULTI_RANK_GPU_ENABLE");
  if (version >= NCCL_VERSION(2, 30, 0) && shares != nullptr && std::atoi(shares) != 0) return {};
  const char* const host = std::getenv("NCCL_HOSTID");
  return host != nullptr ? text(bus_id, " of host ", host) : bus_id;
}

std::unique_ptr<DeviceNetwork> connect_nccl(const Meeting& ranks, const Describe& describe) {
  return std::make_unique<NcclCommunicator>(ranks, describe);
}

void NcclCommunicator::connect(const Meeting& ranks, ncclComm_t& comm) {
  ncclUniqueId id{};
  const ncclResult_t result = ranks.rank() == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
  check_nccl(ranks.broadcast(result, 0), "ncclGetUniqueId");
  id = ranks.broadcast(id, 0);
  {
    const Blocking watched("NCCL's set-up", timeout_, describe_);
#if RIFFLE_NCCL_CAN_POLL
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    RIFFLE_NCCL(ncclCommInitRankConfig, &comm, ranks.size(), id, ranks.rank(), &config);
#else
    RIFFLE_NCCL(ncclCommInitRank, &comm, ranks.size(), id, ranks.rank());
#endif
  }
  await([&] { return nudge_mpi(mpi_), poll(); }, timeout_, "NCCL to connect");
}

NcclCommunicator::NcclCommunicator(const Meeting& ranks, Describe describe)
    : mpi_(ranks.comm()),
      timeout_(std::max(ranks.timeout(), least_timeout)),
      device_(gpu::current_device()),
      describe_(std::move(describe)),
      last_launch_(gpu::make_event()) {
  try {
    for (int i = 0; i < 2; ++i) connect(ranks, comms_.emplace_back());
  } catch (...) {
    if (comms_.back() == nullptr) comms_.pop_back();
    NcclCommunicator::abort();
    throw;
  }
  const std::lock_guard lock(registry().mutex);
  registry().members.push_back(this);
}

// After MPI has ended the GPU runtime may have too, and the process is about to.
NcclCommunicator::~NcclCommunicator() {
  leave_registry(this);
  if (comms_.empty() || !mpi_is_running()) return;
  try {
    close();
  } catch (const Error& error) {
    std::fprintf(stderr, "riffle: warning: a group's last device data may not have arrived: %s\n",
                 error.what());
    NcclCommunicator::abort();
  }
}

// A send's kernel ends once its data is in NCCL's queue, and an abort would drop it from there.
void NcclCommunicator::close() {
  const DeviceGuard guard(device_);
#if RIFFLE_NCCL_CAN_POLL
  {
    const Blocking watched("ncclCommFinalize", timeout_, describe_);
    for (ncclComm_t comm : comms_) RIFFLE_NCCL(ncclCommFinalize, comm);
  }
  await([&] { return nudge_mpi(mpi_), poll(); }, timeout_, "NCCL to finish its sends");
#endif
  end_when_quiet("ncclCommDestroy", ncclCommDestroy);
}

void NcclCommunicator::end_when_quiet(const char* name, ncclResult_t (*end)(ncclComm_t)) {
  const Describe last_words = [words = describe_()] { return words; };
  gpu::when_quiet([=, comms = std::exchange(comms_, {}), timeout = timeout_] {
    const Blocking watched(name, timeout, last_words);
    for (ncclComm_t comm : comms) end(comm);
  });
}

bool NcclCommunicator::try_open_batch() {
  {
    const std::lock_guard lock(registry().mutex);
    for (NcclCommunicator* other : registry().members) {
      // An error is for its owner to report.
      if (other->device_ == device_ && other->is_launching_ && in_progress(other->look())) {
        return false;
      }
    }
  }
  if (comms_.empty()) poll();
  check_nccl(ncclGroupStart(), "ncclGroupStart");
  return in_batch_ = true;
}

ncclComm_t NcclCommunicator::join_batch(void* stream, Sequel* sequel, bool point_to_point) {
  if (!is_launching_) gpu::begin_network_launch(stream_ = stream);
  is_launching_ = true;
  if (sequel != nullptr) sequel->next_ = std::exchange(sequels_, sequel);
  return comms_[point_to_point ? 1 : 0];
}

void NcclCommunicator::close_batch() {
  in_batch_ = false;
  {
    // It blocks in an old RCCL, and under NCCL_COMM_BLOCKING=1.
    const Blocking watched("ncclGroupEnd", timeout_, describe_);
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }
  poll();
}

ncclResult_t NcclCommunicator::look() {
  ncclResult_t state = ncclSuccess;
  for (std::size_t i = 0; i < comms_.size() && state == ncclSuccess; ++i) {
    RIFFLE_NCCL(ncclCommGetAsyncError, comms_[i], &state);
  }
  if (in_progress(state)) {
    std::this_thread::yield();  // On a rank with one core, NCCL's thread is waiting for it.
  } else if (is_launching_) {
    Sequel* sequel = sequels_;
    end_launch();
    for (; sequel != nullptr && state == ncclSuccess; sequel = sequel->next_) sequel->follow();
  }
  return state;
}

void NcclCommunicator::end_launch() {
  sequels_ = nullptr;
  if (std::exchange(is_launching_, false)) gpu::end_network_launch(stream_, last_launch_);
}

bool NcclCommunicator::poll() {
  if (comms_.empty()) {
    throw TransportError(text("another group failed while this one had work on the same GPU, and ",
                              library, " could only abort them together"));
  }
  const ncclResult_t state = look();
  check_nccl(state, "the background");
  return !in_progress(state);
}

bool NcclCommunicator::is_idle() { return poll() && gpu::reached(last_launch_.get()); }

bool NcclCommunicator::is_busy() const noexcept try {
  return is_launching_ || !gpu::reached(last_launch_.get());
} catch (const Error&) {
  return true;
}

void NcclCommunicator::abort() noexcept try {
  // A batch belongs to the thread, and would swallow its later calls.
  if (std::exchange(in_batch_, false)) ncclGroupEnd();
  leave_registry(this);
  if (comms_.empty() || !mpi_is_running()) return;
  if (is_busy()) return abort_with_the_busy();
  end_when_quiet("ncclCommAbort", ncclCommAbort);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the group has its error already.
}

// An abort frees device memory, and so waits for every kernel on the GPU. Those of other groups may
// be stuck too. In one NCCL group, all are told to stop before any is waited for.
void NcclCommunicator::abort_with_the_busy() {
  const DeviceGuard guard(device_);
  std::vector<NcclCommunicator*> busy{this};
  {
    const std::lock_guard lock(registry().mutex);
    for (NcclCommunicator* other : registry().members) {
      if (other->device_ == device_ && other->is_busy()) busy.push_back(other);
    }
  }
  const Blocking watched("ncclCommAbort", timeout_, describe_);
  ncclGroupStart();
  for (NcclCommunicator* one : busy) {
    for (ncclComm_t comm : std::exchange(one->comms_, {})) ncclCommAbort(comm);
  }
  ncclGroupEnd();
  for (NcclCommunicator* one : busy) leave_registry(one);
  for (NcclCommunicator* one : busy) one->end_launch();
}

}  // namespace riffle::detail
