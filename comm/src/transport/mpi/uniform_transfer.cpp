// A collective inside the reduction that compares its call. A broadcast is the sum of the root's
// bytes and everybody else's zeros, and an all-gather likewise. Device data is staged, because few
// GPU-aware MPIs take it in their non-blocking collectives.
#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "core/src/scalars.hpp"
#include "kernels/src/host/merge.hpp"

namespace riffle::detail {
namespace {

class UniformTransfer final : public Transfer {
 public:
  UniformTransfer(Work& work, UniformReduction& reduction, const NativeBuffers& buffers,
                  Pool& host_pool)
      : work_(work), reduction_(reduction) {
    RecycledVector<UniformReduction::Array> arrays;
    for (const NativeBuffers::Item& item : buffers.items()) {
      arrays.push_back(work.plan.collective.reduces() ? as_term(item, host_pool) : as_bytes(item));
    }
    reduction.carry(std::move(arrays), &host_pool);
  }

  // All ranks must post their reductions in one order, and so not as soon as a device is ready.
  void begin(const CallHeaders& /*call_headers*/) override {
    is_posted_ = !reduction_.carries_data();
    is_delivered_ = false;
    work_.launch_and_mark(Jobs::first);
    if (!work_.on_device()) post();
  }

  Progress post() override {
    if (is_posted_) return Progress::done;
    if (!work_.reached(Jobs::first)) return Progress::idle;
    for (const Merge& merge : widenings_) host::merge(work_.host, merge);
    reduction_.post();
    is_posted_ = true;
    return Progress::done;
  }

  Progress advance(bool agreed) override {
    if (post() != Progress::done || !agreed) return Progress::idle;
    if (std::exchange(is_delivered_, true)) return Progress::done;
    reduction_.deliver();
    for (const Merge& merge : conclusions_) host::merge(work_.host, merge);
    return Progress::done;
  }

 private:
  static Span<std::byte> input_of(const NativeBuffers::Item& item) {
    return {item.in, static_cast<std::size_t>(item.in_bytes)};
  }

  UniformReduction::Array as_bytes(const NativeBuffers::Item& item) const {
    const bool gathers = work_.plan.collective.kind == Collective::all_gather;
    return {Scalar::uint8, Op::sum,        std::max(item.in_bytes, item.out_bytes),
            item.out,      input_of(item), gathers ? work_.plan.me * item.in_bytes : 0};
  }

  /// 16-bit floats travel as `float`, and an average is a sum until its end.
  UniformReduction::Array as_term(const NativeBuffers::Item& item, Pool& pool) {
    const Op op = work_.plan.collective.op;
    UniformReduction::Array array{item.type.scalar, op == Op::avg ? Op::sum : op, item.in_bytes,
                                  item.out, input_of(item)};
    const Region result = Region::flat(item.out, item.out_bytes, item.type);
    Region total = result;
    if (is_short_float(item.type.scalar)) {
      array.scalar = Scalar::float32;
      array.bytes *= 2;
      array.out = wide_.emplace_back(pool.lease(array.bytes)).data();
      array.in = {array.out, static_cast<std::size_t>(array.bytes)};
      total = Region::flat(array.out, array.bytes, element_type_of<float>());
      widenings_.push_back(
          {total, {Region::flat(item.in, item.in_bytes, item.type)}, Op::sum, true});
    }
    if (item.out_bytes > 0 && (op == Op::avg || total.base != result.base)) {
      conclusions_.push_back(
          {result, {total}, Op::sum, true, op == Op::avg ? work_.plan.ranks : 1});
    }
    return array;
  }

  Work& work_;
  UniformReduction& reduction_;
  RecycledVector<Pool::Lease> wide_;
  RecycledVector<Merge> widenings_;
  RecycledVector<Merge> conclusions_;
  bool is_posted_ = false;
  bool is_delivered_ = false;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::by_reduction(Work& work, UniformReduction& reduction,
                                                     const NativeBuffers& buffers,
                                                     Pool& host_pool) {
  return std::make_unique<UniformTransfer>(work, reduction, buffers, host_pool);
}

}  // namespace riffle::detail
