// One pack launch, one NCCL group and one unpack launch, all on one stream.
#include <map>
#include <mutex>

#include "comm/src/group_state.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/nccl_communicator.hpp"
#include "comm/src/transport/wire.hpp"
#include "core/src/gpu/vendor.hpp"

namespace riffle::detail {
namespace {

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

ncclRedOp_t operator_of(Op op) {
  constexpr std::array operators{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
  return operators.at(static_cast<std::size_t>(op));
}

/// Communicators that share a GPU can deadlock unless their kernels run in one order. So each
/// launch waits for the last one on its device, whatever the group or stream.
class LaunchOrder {
 public:
  static void before(int device, void* stream) {
    with_event(device, [&](void* event) { gpu::wait(stream, event); });
  }
  static void after(int device, void* stream) {
    with_event(device, [&](void* event) { gpu::record(event, stream); });
  }

 private:
  template <class Body>
  static void with_event(int device, const Body& body) {
    const std::lock_guard lock(mutex());
    void*& event = events()[device];
    if (event == nullptr) event = gpu::make_event().release();  // Lasts as long as the process.
    body(event);
  }
  static std::mutex& mutex() {
    static std::mutex instance;
    return instance;
  }
  static std::map<int, void*>& events() {
    static auto& instance = *new std::map<int, void*>;
    return instance;
  }
};

class NcclTransfer final : public Transfer {
 public:
  NcclTransfer(Context& context, DeviceEngine& engine, NcclCommunicator& nccl)
      : context_(context),
        engine_(engine),
        nccl_(nccl),
        out_(context.plan, staggered(context.plan, true), {true, all_bytes, true, false},
             context.staging_pool()),
        in_(context.plan, staggered(context.plan, false), {false, all_bytes, true, false},
            context.staging_pool()),
        native_(context.plan, true, context.staging_pool()) {
    std::vector<Copy> batch = native_.packs;
    batch.insert(batch.end(), context.plan.own.begin(), context.plan.own.end());
    for (std::size_t i = 0; i < out_.size(); ++i) out_.add_copies(i, batch);
    engine_.copy(batch);
  }

  Progress advance(bool agreed) override {
    const bool talks = out_.size() + in_.size() + native_.items.size() > 0;
    if (!launched_) {
      if (!agreed && !context_.async) return Progress::idle;
      if (talks) launch();
      launched_ = true;
    }
    // Until NCCL has put its kernels on the stream, nothing may follow them.
    if (!nccl_.settled()) return Progress::idle;
    if (end_ < 0) {
      if (talks) LaunchOrder::after(context_.group.device.ordinal, engine_.stream());
      std::vector<Copy> batch = native_.unpacks;
      for (std::size_t i = 0; i < in_.size(); ++i) in_.add_copies(i, batch);
      engine_.copy(batch);
      engine_.fold(context_.plan.folds);
      end_ = engine_.mark();
      return Progress::moved;
    }
    return engine_.reached(end_) ? Progress::done : Progress::idle;
  }

  bool posted() const override { return end_ >= 0; }

  bool order(void* stream) override {
    engine_.lead(stream, end_);
    return true;
  }

 private:
  void launch() {
    LaunchOrder::before(context_.group.device.ordinal, engine_.stream());
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    try {
      for (std::size_t i = 0; i < in_.size(); ++i)
        receive(in_[i].data, in_[i].bytes, in_[i].leg->peer);
      for (std::size_t i = 0; i < out_.size(); ++i)
        send(out_[i].data, out_[i].bytes, out_[i].leg->peer);
      if (const std::optional<Native>& native = context_.plan.native) {
        for (const NativeBuffers::Item& item : native_.items) collective(*native, item);
      }
    } catch (...) {
      ncclGroupEnd();  // The group belongs to the thread, and would swallow its later calls.
      throw;
    }
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }

  void send(const std::byte* data, Index bytes, int peer) {
    RIFFLE_NCCL(ncclSend, data, bytes, ncclUint8, peer, nccl_.get(),
                gpu::as_stream(engine_.stream()));
  }

  void receive(std::byte* data, Index bytes, int peer) {
    RIFFLE_NCCL(ncclRecv, data, bytes, ncclUint8, peer, nccl_.get(),
                gpu::as_stream(engine_.stream()));
  }

  void collective(const Native& native, const NativeBuffers::Item& item) {
    ncclComm_t comm = nccl_.get();
    auto* const stream = gpu::as_stream(engine_.stream());
    if (native.kind == Native::all_gather) {
      return RIFFLE_NCCL(ncclAllGather, item.in, item.out, item.in_bytes, ncclUint8, comm, stream);
    }
    if (native.kind == Native::broadcast) {
      std::byte* const data = item.in_bytes > 0 ? item.in : item.out;
      return RIFFLE_NCCL(ncclBroadcast, data, data, item.in_bytes + item.out_bytes, ncclUint8,
                         native.root, comm, stream);
    }
    const ncclDataType_t type = nccl_type_of(item.type.scalar);
    const ncclRedOp_t op = operator_of(native.op);
    const Index size = item.type.size;
    const auto reduce = [&](const std::byte* in, Index bytes, int root) {
      if (bytes == 0) return;
      RIFFLE_NCCL(ncclReduce, in, root == context_.plan.me ? item.out : nullptr, bytes / size, type,
                  op, root, comm, stream);
    };
    const std::vector<Region>& parts = item.regions->in;
    const auto as_first = [&](const Region& part) { return part.bytes == parts[0].bytes; };
    if (native.kind == Native::reduce) {
      reduce(item.in, item.in_bytes, native.root);
    } else if (native.kind == Native::all_reduce) {
      RIFFLE_NCCL(ncclAllReduce, item.in, item.out, item.in_bytes / size, type, op, comm, stream);
    } else if (std::all_of(parts.begin(), parts.end(), as_first)) {
      RIFFLE_NCCL(ncclReduceScatter, item.in, item.out, item.out_bytes / size, type, op, comm,
                  stream);
    } else {
      const std::byte* in = item.in;
      for (int root = 0; root < context_.plan.ranks; in += parts[root++].bytes) {
        reduce(in, parts[root].bytes, root);
      }
    }
  }

  Context& context_;
  DeviceEngine& engine_;
  NcclCommunicator& nccl_;
  Wire out_;
  Wire in_;
  NativeBuffers native_;
  bool launched_ = false;
  int end_ = -1;
};

}  // namespace

std::unique_ptr<Transfer> NcclCommunicator::start(Context& context) {
  return std::make_unique<NcclTransfer>(context, static_cast<DeviceEngine&>(context.engine()),
                                        *this);
}

}  // namespace riffle::detail
