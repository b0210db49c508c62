// The kernels that pack, one NCCL group, and the kernels that unpack, all on one stream.
#include "comm/src/transport/nccl/communicator.hpp"
#include "core/src/arithmetic.hpp"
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

ncclRedOp_t nccl_operator_of(Op op) {
  constexpr std::array operators{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
  return operators.at(static_cast<std::size_t>(op));
}

class NcclTransfer final : public StreamTransfer, private NcclCommunicator::Sequel {
 public:
  /// Has either both wires, or the buffers of a collective.
  NcclTransfer(Work& work, NcclCommunicator& nccl, const Wire* out, const Wire* in,
               Span<NativeBuffers::Item> items, bool point_to_point)
      : work_(work),
        plan_(work.plan),
        nccl_(nccl),
        out_(out),
        in_(in),
        items_(items),
        point_to_point_(point_to_point),
        talks_(out != nullptr ? out->size() + in->size() > 0 : !items.empty()) {}

  void begin(const Departure& /*departure*/) override {
    work_.launch(Jobs::first);
    phase_ = packed;
  }

  Progress post() override {
    if (phase_ != packed) return Progress::done;
    if (!talks_) return follow(), Progress::done;
    const bool alone = !nccl_.in_batch();
    if (alone && !nccl_.try_open_batch()) return Progress::idle;
    phase_ = launching;
    try {
      launch(nccl_.join_batch(work_.device_stream(), this, point_to_point_));
    } catch (...) {
      nccl_.abort();  // Part of the launch must not go ahead without the rest.
      throw;
    }
    if (alone) nccl_.close_batch();
    return Progress::done;
  }

  Progress queue() override {
    if (phase_ == launching) nccl_.poll();
    return progress_of(phase_ == queued, false);
  }

  Progress advance(bool agreed) override {
    if (phase_ == packed) return progress_of(false, agreed && post() == Progress::done);
    // Kernels also finish when they are aborted, so the communicator is asked after they have.
    const bool finished = phase_ == queued && work_.finished();
    nccl_.poll();
    return progress_of(finished, false);
  }

  Index rehearsal_bytes() const override {
    Index bytes = nccl_alignment;
    for (const NativeBuffers::Item& item : items_) {
      bytes = std::max({bytes, item.in_bytes + plan_.ranks * nccl_alignment, item.out_bytes});
    }
    return bytes;
  }

  // A message of any size connects its two ends. A collective's size chooses its algorithm, and
  // each has its own connections. What lands in the scratch is never read.
  void rehearse(std::byte* scratch) override {
    if (!talks_) return;
    ncclComm_t comm = nccl_.join_batch(work_.device_stream(), nullptr, point_to_point_);
    if (out_ != nullptr) launch_messages(comm, scratch);
    for (const NativeBuffers::Item& item : items_) launch_collective(comm, item, scratch, scratch);
  }

 private:
  auto stream() const { return gpu::as_stream(work_.device_stream()); }

  void follow() override {
    work_.finish();
    phase_ = queued;
  }

  void launch(ncclComm_t comm) const {
    if (out_ != nullptr) launch_messages(comm, nullptr);
    for (const NativeBuffers::Item& item : items_) launch_collective(comm, item, item.in, item.out);
  }

  /// With `scratch`, each message is one byte of it.
  void launch_messages(ncclComm_t comm, std::byte* scratch) const {
    const auto message = [&](const Wire& wire, std::size_t i) {
      return scratch != nullptr ? Message{wire[i].leg, 0, 1, scratch, false, false} : wire[i];
    };
    for (std::size_t i = 0; i < in_->size(); ++i) {
      const Message m = message(*in_, i);
      RIFFLE_NCCL(ncclRecv, m.data, m.bytes, ncclUint8, m.leg->peer, comm, stream());
    }
    for (std::size_t i = 0; i < out_->size(); ++i) {
      const Message m = message(*out_, i);
      RIFFLE_NCCL(ncclSend, m.data, m.bytes, ncclUint8, m.leg->peer, comm, stream());
    }
  }

  void launch_collective(ncclComm_t comm, const NativeBuffers::Item& item, std::byte* in,
                         std::byte* out) const {
    const Collective& collective = plan_.collective;
    if (collective.kind == Collective::all_gather) {
      return RIFFLE_NCCL(ncclAllGather, in, out, item.in_bytes, ncclUint8, comm, stream());
    }
    if (collective.kind == Collective::broadcast) {
      std::byte* const data = item.in_bytes > 0 ? in : out;
      return RIFFLE_NCCL(ncclBroadcast, data, data, item.in_bytes + item.out_bytes, ncclUint8,
                         collective.root, comm, stream());
    }
    const ncclDataType_t type = nccl_type_of(item.type.scalar);
    const ncclRedOp_t op = nccl_operator_of(collective.op);
    const Index size = item.type.size;
    const auto reduce = [&](Index bytes, int root) {
      if (bytes == 0) return;
      RIFFLE_NCCL(ncclReduce, in, root == plan_.me ? out : nullptr, bytes / size, type, op, root,
                  comm, stream());
    };
    if (collective.kind == Collective::reduce) {
      reduce(item.in_bytes, collective.root);
    } else if (collective.kind == Collective::all_reduce) {
      RIFFLE_NCCL(ncclAllReduce, in, out, item.in_bytes / size, type, op, comm, stream());
    } else if (item.has_equal_parts()) {
      RIFFLE_NCCL(ncclReduceScatter, in, out, item.out_bytes / size, type, op, comm, stream());
    } else {
      for (int root = 0; root < plan_.ranks; ++root) {
        reduce(item.parts[root], root);
        in += round_up(item.parts[root], nccl_alignment);
      }
    }
  }

  Work& work_;
  const Plan& plan_;
  NcclCommunicator& nccl_;
  const Wire* out_;
  const Wire* in_;
  Span<NativeBuffers::Item> items_;
  bool point_to_point_;
  bool talks_;
  enum : std::uint8_t { packed, launching, queued } phase_ = packed;
};

}  // namespace

std::unique_ptr<StreamTransfer> NcclCommunicator::by_messages(Work& work, const Wire& out,
                                                              const Wire& in, bool point_to_point) {
  return std::make_unique<NcclTransfer>(work, *this, &out, &in, Span<NativeBuffers::Item>(),
                                        point_to_point);
}

std::unique_ptr<StreamTransfer> NcclCommunicator::by_collective(Work& work,
                                                                const NativeBuffers& buffers) {
  return std::make_unique<NcclTransfer>(work, *this, nullptr, nullptr, buffers.items(), false);
}

}  // namespace riffle::detail
