// Native collectives of MPI. Device data is always staged, because few GPU-aware MPIs take it in
// non-blocking collectives.
#include "comm/src/transport/mpi_reduction.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/one_round.hpp"
#include "comm/src/transport/transfer.hpp"
#include "core/src/scalars.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

// A blocking call gets the blocking function, which is the better tuned. It cannot hang, since it
// starts only once every rank has agreed to it.
#define RIFFLE_COLLECTIVE(blocking, nonblocking, ...)                               \
  (context_.async ? RIFFLE_MPI(nonblocking, __VA_ARGS__, context_.group.data.get(), \
                               &requests_.emplace_back(MPI_REQUEST_NULL))           \
                  : RIFFLE_MPI(blocking, __VA_ARGS__, context_.group.data.get()))

namespace riffle::detail {
namespace {

class MpiCollective final : public Transfer {
 public:
  MpiCollective(Context& context, const Native& native)
      : context_(context),
        native_(native),
        buffers_(context.plan, !context.device,
                 context.device ? context.group.device.resources->pinned : context.group.host_pool),
        one_round_(context.async && (native.kind == Native::reduce_scatter ||
                                     context.plan.ranks <= tuning().one_round_ranks)),
        wide_(buffers_.items.size()) {
    context.engine().copy(buffers_.packs);
    mark_ = context.engine().mark();
  }

  Progress advance(bool agreed) override {
    Engine& engine = context_.engine();
    if (!posted_) {
      if (!(agreed || context_.async) || !engine.reached(mark_)) return Progress::idle;
      for (std::size_t i = 0; i < buffers_.items.size(); ++i) post(i);
      posted_ = true;
      return Progress::moved;
    }
    if (!unpacked_) {
      for (std::vector<MPI_Request>* list : {&requests_, &receives_}) {
        while (!list->empty() && test(list->back())) list->pop_back();
      }
      if (!requests_.empty() || !receives_.empty() || !agreed) return Progress::idle;
      for (std::size_t i = 0; i < buffers_.items.size() && native_.reduces(); ++i) conclude(i);
      engine.copy(buffers_.unpacks);
      mark_ = engine.mark();
      unpacked_ = true;
    }
    return engine.reached(mark_) ? Progress::done : Progress::idle;
  }

  bool posted() const override { return posted_; }

  void cancel() noexcept override {
    for (MPI_Request& request : receives_) cancel_receive(request);
  }

 private:
  void post(std::size_t i) {
    const NativeBuffers::Item& item = buffers_.items[i];
    const int part = static_cast<int>(item.out_bytes / context_.plan.ranks);
    if (native_.reduces()) {
      post_reduction(i);
    } else if (native_.kind == Native::broadcast) {
      std::byte* const data = item.in_bytes > 0 ? item.in : item.out;
      in_stretches(item.in_bytes + item.out_bytes, [&](Index at, int count) {
        RIFFLE_COLLECTIVE(MPI_Bcast, MPI_Ibcast, data + at, count, MPI_BYTE, native_.root);
      });
    } else if (native_.kind == Native::all_gather) {
      const bool in_place = item.in == item.out + Index{part} * context_.plan.me;
      RIFFLE_MPI(MPI_Allgather, in_place ? MPI_IN_PLACE : item.in, part, MPI_BYTE, item.out, part,
                 MPI_BYTE, context_.group.data.get());
    } else {
      RIFFLE_MPI(MPI_Alltoall, item.in, part, MPI_BYTE, item.out, part, MPI_BYTE,
                 context_.group.data.get());
    }
  }

  void post_reduction(std::size_t i) {
    const NativeBuffers::Item& item = buffers_.items[i];
    const MpiReduction how = mpi_reduction(context_.group, item.type.scalar, native_.op);
    const Index count = item.in_bytes / item.type.size;
    Index size = item.type.size;
    std::byte* in = item.in;
    std::byte* out = item.out;
    if (is_short_float(item.type.scalar)) {
      size = sizeof(float);
      wide_[i] = context_.group.host_pool.lease(2 * (item.out_bytes + item.in_bytes));
      out = wide_[i].data();
      in = out + 2 * item.out_bytes;
      widen(item.type.scalar, item.in, in, count);
    }
    if (one_round_) {
      return rounds_.emplace_back(context_, item, in, size, how)
          .post(native_, requests_, receives_);
    }
    const auto reduce = [&](const std::byte* from, Index total, int root) {
      const bool mine = root == context_.plan.me;
      in_stretches(total, [&](Index at, int n) {
        RIFFLE_COLLECTIVE(MPI_Reduce, MPI_Ireduce,
                          mine && from == out ? MPI_IN_PLACE : from + at * size,
                          mine ? out + at * size : nullptr, n, how.type, how.op, root);
      });
    };
    if (native_.kind == Native::reduce) return reduce(in, count, native_.root);
    if (native_.kind == Native::all_reduce) {
      return in_stretches(count, [&](Index at, int n) {
        RIFFLE_COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, in == out ? MPI_IN_PLACE : in + at * size,
                          out + at * size, n, how.type, how.op);
      });
    }
    std::vector<int> counts;
    for (const Region& region : item.regions->in) {
      const Index part = region.bytes / item.type.size;
      if (count > tuning().mpi_count) {
        reduce(in, part, static_cast<int>(counts.size()));
        in += part * size;
      }
      counts.push_back(static_cast<int>(part));
    }
    if (count > tuning().mpi_count) return;
    // A rank that gets nothing still needs an address.
    RIFFLE_MPI(MPI_Reduce_scatter, in, item.out_bytes > 0 ? static_cast<void*>(out) : &mark_,
               counts.data(), how.type, how.op, context_.group.data.get());
  }

  void conclude(std::size_t i) {
    const NativeBuffers::Item& item = buffers_.items[i];
    const Index count = item.out_bytes / item.type.size;
    std::byte* const wide = wide_[i].data();
    std::byte* const result = wide != nullptr ? wide : item.out;
    if (one_round_) rounds_[i].combine(result);
    if (native_.op == Op::avg) divide(item.type.scalar, result, count, context_.plan.ranks);
    if (wide != nullptr) narrow(item.type.scalar, wide, item.out, count);
  }

  Context& context_;
  const Native& native_;
  NativeBuffers buffers_;
  /// Messages in place of a non-blocking collective; `Call::prefers_native` says why.
  bool one_round_;
  std::vector<Pool::Lease> wide_;  ///< For 16-bit floats: the result, then the input, as `float`.
  std::vector<OneRound> rounds_;
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Request> requests_;
  int mark_ = 0;
  bool posted_ = false;
  bool unpacked_ = false;
};

}  // namespace

std::unique_ptr<Transfer> start_mpi_collective(Context& context, const Native& native) {
  return std::make_unique<MpiCollective>(context, native);
}

}  // namespace riffle::detail
