// A group's communicators in NCCL or RCCL.
#include <pthread.h>
#include <cstdlib>

#include "comm/src/system/backoff.hpp"
#include "comm/src/transport/nccl/library.hpp"
#include "comm/src/transport/nccl/network.hpp"
#include "core/src/gpu/cleanups.hpp"
#include "core/src/gpu/runtime.hpp"
#include "core/src/gpu/vendor.hpp"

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

bool is_set(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && std::atoi(value) != 0;
}

int loaded_version() {
  int version = 0;
  RIFFLE_NCCL(ncclGetVersion, &version);
  return version;
}

ncclDataType_t nccl_type_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::int8: return ncclInt8;
    case Scalar::uint8: return ncclUint8;
    case Scalar::int32: return ncclInt32;
    case Scalar::uint32: return ncclUint32;
    case Scalar::int64: return ncclInt64;
    case Scalar::uint64: return ncclUint64;
    case Scalar::half: return ncclFloat16;
    case Scalar::bfloat16: return ncclBfloat16;
    case Scalar::float32: return ncclFloat32;
    default: return ncclFloat64;
  }
}

ncclRedOp_t nccl_operator_of(Op op) {
  constexpr std::array operators{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
  return operators.at(static_cast<std::size_t>(op));
}

void make(const NetworkCall& call, ncclComm_t comm, RIFFLE_GPU(Stream_t) stream) {
  const Index count = call.bytes / call.type.size;
  const ncclDataType_t type = nccl_type_of(call.type.scalar);
  const ncclRedOp_t op = nccl_operator_of(call.op);
  switch (call.kind) {
    case NetworkCall::send:
      return RIFFLE_NCCL(ncclSend, call.in, count, type, call.peer, comm, stream);
    case NetworkCall::receive:
      return RIFFLE_NCCL(ncclRecv, call.out, count, type, call.peer, comm, stream);
    case NetworkCall::all_gather:
      return RIFFLE_NCCL(ncclAllGather, call.in, call.out, count, type, comm, stream);
    case NetworkCall::broadcast:
      return RIFFLE_NCCL(ncclBroadcast, call.in, call.out, count, type, call.peer, comm, stream);
    case NetworkCall::reduce:
      return RIFFLE_NCCL(ncclReduce, call.in, call.out, count, type, op, call.peer, comm, stream);
    case NetworkCall::all_reduce:
      return RIFFLE_NCCL(ncclAllReduce, call.in, call.out, count, type, op, comm, stream);
    case NetworkCall::reduce_scatter:
      return RIFFLE_NCCL(ncclReduceScatter, call.in, call.out, count, type, op, comm, stream);
  }
}

/// There are two communicators, since NCCL matches messages by order alone, and those of a `send`
/// have no order with those of a collective. They are non-blocking where the library can be,
/// because only then can one be aborted while it waits for a peer to connect.
class NcclCommunicator final : public DeviceNetwork {
 public:
  NcclCommunicator(const SetupComm& ranks, Describe describe)
      : mpi_(ranks.comm()),
        timeout_(std::max(ranks.timeout(), least_timeout)),
        device_(gpu::current_device()),
        describe_(std::move(describe)) {
    try {
      for (int i = 0; i < 2; ++i) connect(ranks, comms_.emplace_back());
    } catch (...) {
      if (comms_.back() == nullptr) comms_.pop_back();
      end_when_quiet("ncclCommAbort", ncclCommAbort);
      throw;
    }
  }

  void launch(Span<NetworkCall> calls, void* stream) override {
    require_open();
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    try {
      for (const NetworkCall& call : calls) {
        make(call, comms_[call.point_to_point ? 1 : 0], gpu::as_stream(stream));
      }
    } catch (...) {
      ncclGroupEnd();  // After an error, it drops the group's calls.
      throw;
    }
    // It blocks in an old RCCL, in NCCL 2.26, and under NCCL_COMM_BLOCKING=1.
    const Blocking watched("ncclGroupEnd", timeout_, describe_);
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }

  bool poll() override {
    require_open();
    ncclResult_t state = ncclSuccess;
    for (std::size_t i = 0; i < comms_.size() && state == ncclSuccess; ++i) {
      RIFFLE_NCCL(ncclCommGetAsyncError, comms_[i], &state);
    }
    check_nccl(state, "the background");
    // On a rank with one core, NCCL's thread is waiting for it.
    if (in_progress(state)) std::this_thread::yield();
    return !in_progress(state);
  }

  bool shares_launch_order() const override { return shares_launch_order_; }

  // A send's kernel ends once its data is in NCCL's queue, and an abort would drop it from there.
  void close() override {
    if (comms_.empty()) return;
#if RIFFLE_NCCL_CAN_POLL
    {
      const Blocking watched("ncclCommFinalize", timeout_, describe_);
      for (ncclComm_t comm : comms_) RIFFLE_NCCL(ncclCommFinalize, comm);
    }
    await([&] { return nudge_mpi(mpi_), poll(); }, timeout_, "NCCL to finish its sends");
#endif
    end_when_quiet("ncclCommDestroy", ncclCommDestroy);
  }

  // A revoke would stop only the replays that are running, and is not safe beside a launch.
  void abort_in_background() override {
    std::thread([comms = std::exchange(comms_, {}), device = device_] {
      pthread_setname_np(pthread_self(), "riffle-abort");
      gpu::ignore(RIFFLE_GPU(SetDevice)(device));
      const gpu::Relaxed relaxed;
      ncclGroupStart();
      for (ncclComm_t comm : comms) ncclCommAbort(comm);
      ncclGroupEnd();
    }).detach();
  }

  void abort_when_quiet() override { end_when_quiet("ncclCommAbort", ncclCommAbort); }

  // In one NCCL group, all are told to stop before any is waited for.
  void abort_together(Span<DeviceNetwork*> networks) override {
    const Blocking watched("ncclCommAbort", timeout_, describe_);
    ncclGroupStart();
    for (DeviceNetwork* network : networks) {
      auto& comms = static_cast<NcclCommunicator*>(network)->comms_;
      for (ncclComm_t comm : std::exchange(comms, {})) ncclCommAbort(comm);
    }
    ncclGroupEnd();
  }

 private:
  void connect(const SetupComm& ranks, ncclComm_t& comm) {
    ncclUniqueId id{};
    const ncclResult_t result = ranks.rank() == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
    check_nccl(ranks.broadcast(result, 0), "ncclGetUniqueId");
    id = ranks.broadcast(id, 0);
    {
      const Blocking watched("NCCL's set-up", timeout_, describe_);
#if RIFFLE_NCCL_CAN_POLL
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      // In 2.26, a communicator that does not block hangs now and then.
      config.blocking = loaded_version() / 100 == NCCL_VERSION(2, 26, 0) / 100 ? 1 : 0;
      RIFFLE_NCCL(ncclCommInitRankConfig, &comm, ranks.size(), id, ranks.rank(), &config);
#else
      RIFFLE_NCCL(ncclCommInitRank, &comm, ranks.size(), id, ranks.rank());
#endif
    }
    await([&] { return nudge_mpi(mpi_), poll(); }, timeout_, "NCCL to connect");
  }

  void require_open() const {
    if (!comms_.empty()) return;
    throw TransportError(text("another group failed while this one had work on the same GPU, and ",
                              library, " could only abort them together"));
  }

  void end_when_quiet(const char* name, ncclResult_t (*end)(ncclComm_t)) {
    const Describe last_words = [words = describe_()] { return words; };
    gpu::when_quiet(device_, [=, comms = std::exchange(comms_, {}), timeout = timeout_] {
      const Blocking watched(name, timeout, last_words);
      for (ncclComm_t comm : comms) end(comm);
    });
  }

  MPI_Comm mpi_;
  Seconds timeout_;
  int device_;
  Describe describe_;
  bool shares_launch_order_ = is_set("NCCL_LAUNCH_ORDER_IMPLICIT");
  /// For collectives, then for point-to-point calls. Empty once they have ended.
  std::vector<ncclComm_t> comms_;
};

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
  if (loaded_version() >= NCCL_VERSION(2, 30, 0) && is_set("NCCL_MULTI_RANK_GPU_ENABLE")) return {};
  const char* const host = std::getenv("NCCL_HOSTID");
  return host != nullptr ? text(bus_id, " of host ", host) : bus_id;
}

std::unique_ptr<DeviceNetwork> connect_nccl(const SetupComm& ranks, const Describe& describe) {
  return std::make_unique<NcclCommunicator>(ranks, describe);
}

}  // namespace riffle::detail
