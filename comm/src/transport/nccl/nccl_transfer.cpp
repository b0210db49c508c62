// One pack launch, one NCCL group and one unpack launch, all on one stream.
#include "comm/src/transport/nccl/communicator.hpp"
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

class NcclTransfer final : public Transfer {
 public:
  /// Has either both wires, or the buffers of a collective.
  NcclTransfer(Work& work, NcclCommunicator& nccl, const Wire* out, const Wire* in,
               Span<NativeBuffers::Item> items)
      : work_(work),
        plan_(work.plan),
        nccl_(nccl),
        out_(out),
        in_(in),
        items_(items),
        talks_(out != nullptr ? out->size() + in->size() > 0 : !items.empty()) {}

  void begin(const Departure& /*departure*/) override {
    work_.launch(Jobs::first);
    phase_ = packed;
  }

  Progress post() override {
    if (phase_ == packed) {
      if (talks_) launch();
      phase_ = launching;
    }
    if (phase_ == launching) {
      // Until NCCL has put its kernels on the stream, nothing may follow them.
      if (!nccl_.settled()) return Progress::idle;
      if (talks_) gpu::record(nccl_.last_launch(), work_.device_stream());
      work_.finish();
      phase_ = queued;
    }
    return Progress::done;
  }

  Progress advance(bool agreed) override {
    if (phase_ == queued) {
      return nccl_.settled() && work_.finished() ? Progress::done : Progress::idle;
    }
    if (phase_ == packed && !agreed) return Progress::idle;
    return post() == Progress::done ? Progress::moved : Progress::idle;
  }

  bool runs_alone() const override { return true; }

 private:
  auto stream() const { return gpu::as_stream(work_.device_stream()); }

  void launch() {
    gpu::wait(work_.device_stream(), nccl_.last_launch());
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    try {
      if (out_ != nullptr) launch_messages();
      for (const NativeBuffers::Item& item : items_) launch_collective(item);
    } catch (...) {
      ncclGroupEnd();  // The group belongs to the thread, and would swallow its later calls.
      throw;
    }
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }

  void launch_messages() const {
    for (std::size_t i = 0; i < in_->size(); ++i) {
      const Message& m = (*in_)[i];
      RIFFLE_NCCL(ncclRecv, m.data, m.bytes, ncclUint8, m.leg->peer, nccl_.get(), stream());
    }
    for (std::size_t i = 0; i < out_->size(); ++i) {
      const Message& m = (*out_)[i];
      RIFFLE_NCCL(ncclSend, m.data, m.bytes, ncclUint8, m.leg->peer, nccl_.get(), stream());
    }
  }

  void launch_collective(const NativeBuffers::Item& item) const {
    const Collective& collective = plan_.collective;
    ncclComm_t comm = nccl_.get();
    if (collective.kind == Collective::all_gather) {
      return RIFFLE_NCCL(ncclAllGather, item.in, item.out, item.in_bytes, ncclUint8, comm,
                         stream());
    }
    if (collective.kind == Collective::broadcast) {
      std::byte* const data = item.in_bytes > 0 ? item.in : item.out;
      return RIFFLE_NCCL(ncclBroadcast, data, data, item.in_bytes + item.out_bytes, ncclUint8,
                         collective.root, comm, stream());
    }
    const ncclDataType_t type = nccl_type_of(item.type.scalar);
    const ncclRedOp_t op = operator_of(collective.op);
    const Index size = item.type.size;
    const auto reduce = [&](const std::byte* in, Index bytes, int root) {
      if (bytes == 0) return;
      RIFFLE_NCCL(ncclReduce, in, root == plan_.me ? item.out : nullptr, bytes / size, type, op,
                  root, comm, stream());
    };
    const auto as_first = [&](Index bytes) { return bytes == item.parts[0]; };
    if (collective.kind == Collective::reduce) {
      reduce(item.in, item.in_bytes, collective.root);
    } else if (collective.kind == Collective::all_reduce) {
      RIFFLE_NCCL(ncclAllReduce, item.in, item.out, item.in_bytes / size, type, op, comm, stream());
    } else if (std::all_of(item.parts.begin(), item.parts.end(), as_first)) {
      RIFFLE_NCCL(ncclReduceScatter, item.in, item.out, item.out_bytes / size, type, op, comm,
                  stream());
    } else {
      const std::byte* in = item.in;
      for (int root = 0; root < plan_.ranks; in += item.parts[root++]) {
        reduce(in, item.parts[root], root);
      }
    }
  }

  Work& work_;
  const Plan& plan_;
  NcclCommunicator& nccl_;
  const Wire* out_;
  const Wire* in_;
  Span<NativeBuffers::Item> items_;
  bool talks_;
  enum : std::uint8_t { packed, launching, queued } phase_ = packed;
};

}  // namespace

std::unique_ptr<Transfer> NcclCommunicator::by_messages(Work& work, const Wire& out,
                                                        const Wire& in) {
  return std::make_unique<NcclTransfer>(work, *this, &out, &in, Span<NativeBuffers::Item>());
}

std::unique_ptr<Transfer> NcclCommunicator::by_collective(Work& work,
                                                          const NativeBuffers& buffers) {
  return std::make_unique<NcclTransfer>(work, *this, nullptr, nullptr, buffers.items());
}

}  // namespace riffle::detail
