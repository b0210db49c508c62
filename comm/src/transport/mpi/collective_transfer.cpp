// MPI's own collectives. Device data is always staged, because few GPU-aware MPIs take it in
// non-blocking collectives.
#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "comm/src/transport/mpi/reduction.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"
#include "core/src/tuning.hpp"

#define RIFFLE_COLLECTIVE(blocking, nonblocking, ...) \
  (blocks_                                            \
       ? RIFFLE_MPI(blocking, __VA_ARGS__, comm_)     \
       : RIFFLE_MPI(nonblocking, __VA_ARGS__, comm_, &requests_.emplace_back(MPI_REQUEST_NULL)))

namespace riffle::detail {
namespace {

/// Calls `post(offset, count)` for stretches that an `int` can count.
template <class Post>
void in_stretches(Index count, const Post& post) {
  for (Index at = 0; at < count; at += tuning().mpi_count) {
    post(at, static_cast<int>(std::min(tuning().mpi_count, count - at)));
  }
}

class CollectiveTransfer final : public Transfer {
 public:
  CollectiveTransfer(Work& work, MpiTransport& mpi, const NativeBuffers& buffers,
                     MpiTransport::Style style, Pool& host_pool)
      : work_(work),
        plan_(work.plan),
        collective_(work.plan.collective),
        blocks_(style == MpiTransport::blocking),
        own_comm_(style == MpiTransport::nonblocking_alone ? duplicate(mpi.comm())
                                                           : Communicator()),
        comm_(own_comm_ ? own_comm_.get() : mpi.comm()) {
    Index requests = 0;
    for (const NativeBuffers::Item& flat : buffers.items()) {
      Item& item = items_.emplace_back(Item{&flat, flat.in, flat.out, flat.type.size, {}, {}, {}});
      requests += divide_up(flat.in_bytes + flat.out_bytes, tuning().mpi_count);
      if (!collective_.reduces()) continue;
      item.how = mpi.reduction(flat.type.scalar, collective_.op);
      for (const Index bytes : flat.parts)
        item.counts.push_back(static_cast<int>(bytes / item.size));
      if (!is_short_float(flat.type.scalar)) continue;
      item.size = sizeof(float);
      item.wide = host_pool.lease(2 * (flat.out_bytes + flat.in_bytes));
      item.out = item.wide.data();
      item.in = item.out + 2 * flat.out_bytes;
    }
    requests_.reserve(requests);
  }

  void begin(const Departure& /*departure*/) override {
    phase_ = packing;
    work_.launch_and_mark(Jobs::first);
  }

  Progress post() override {
    if (phase_ != packing) return Progress::done;
    if (!work_.reached(Jobs::first)) return Progress::idle;
    for (const Item& item : items_)
      collective_.reduces() ? post_reduction(item) : post_move(*item.flat);
    phase_ = moving;
    return Progress::done;
  }

  Progress advance(bool agreed) override {
    if (phase_ == done) return Progress::done;
    if ((phase_ == packing && !agreed) || post() != Progress::done) return Progress::idle;
    while (!requests_.empty() && test(requests_.back())) requests_.pop_back();
    if (!requests_.empty() || !agreed) return Progress::idle;
    for (const Item& item : items_) conclude(item);
    phase_ = done;
    return Progress::done;
  }

 private:
  /// One tensor, as MPI sees it.
  struct Item {
    const NativeBuffers::Item* flat;
    std::byte* in;
    std::byte* out;
    Index size;  ///< Of a number.
    MpiReduction how;
    RecycledVector<int> counts;  ///< For `reduce_scatter`.
    Pool::Lease wide;            ///< For 16-bit floats: the result, then the input, as `float`.
  };

  void post_move(const NativeBuffers::Item& flat) {
    const int part = static_cast<int>(flat.out_bytes / plan_.ranks);
    if (collective_.kind == Collective::broadcast) {
      std::byte* const data = flat.in_bytes > 0 ? flat.in : flat.out;
      in_stretches(flat.in_bytes + flat.out_bytes, [&](Index at, int count) {
        RIFFLE_COLLECTIVE(MPI_Bcast, MPI_Ibcast, data + at, count, MPI_BYTE, collective_.root);
      });
    } else if (collective_.kind == Collective::all_gather) {
      const bool in_place = flat.in == flat.out + Index{part} * plan_.me;
      RIFFLE_COLLECTIVE(MPI_Allgather, MPI_Iallgather, in_place ? MPI_IN_PLACE : flat.in, part,
                        MPI_BYTE, flat.out, part, MPI_BYTE);
    } else {
      RIFFLE_COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, flat.in, part, MPI_BYTE, flat.out, part,
                        MPI_BYTE);
    }
  }

  void post_reduction(const Item& item) {
    const NativeBuffers::Item& flat = *item.flat;
    const Index count = flat.in_bytes / flat.type.size;
    if (is_short_float(flat.type.scalar)) widen(flat.type.scalar, flat.in, item.in, count);
    if (collective_.kind == Collective::reduce) {
      post_reduce(item, item.in, count, collective_.root);
    } else if (collective_.kind == Collective::all_reduce) {
      in_stretches(count, [&](Index at, int n) {
        RIFFLE_COLLECTIVE(MPI_Allreduce, MPI_Iallreduce,
                          item.in == item.out ? MPI_IN_PLACE : item.in + at * item.size,
                          item.out + at * item.size, n, item.how.type, item.how.op);
      });
    } else if (count <= tuning().mpi_count) {
      // A rank that gets nothing still needs an address.
      RIFFLE_COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter, item.in,
                        flat.out_bytes > 0 ? static_cast<void*>(item.out) : &phase_,
                        item.counts.data(), item.how.type, item.how.op);
    } else {
      const std::byte* in = item.in;
      for (int root = 0; root < plan_.ranks; ++root) {
        const Index part = flat.parts[root] / flat.type.size;
        post_reduce(item, std::exchange(in, in + part * item.size), part, root);
      }
    }
  }

  void post_reduce(const Item& item, const std::byte* in, Index count, int root) {
    const bool mine = root == plan_.me;
    in_stretches(count, [&](Index at, int n) {
      RIFFLE_COLLECTIVE(
          MPI_Reduce, MPI_Ireduce, mine && in == item.out ? MPI_IN_PLACE : in + at * item.size,
          mine ? item.out + at * item.size : nullptr, n, item.how.type, item.how.op, root);
    });
  }

  void conclude(const Item& item) const {
    if (!collective_.reduces()) return;
    const NativeBuffers::Item& flat = *item.flat;
    const Index count = flat.out_bytes / flat.type.size;
    if (collective_.op == Op::avg) divide(flat.type.scalar, item.out, count, plan_.ranks);
    if (is_short_float(flat.type.scalar)) narrow(flat.type.scalar, item.out, flat.out, count);
  }

  Work& work_;
  const Plan& plan_;
  const Collective& collective_;
  bool blocks_;
  Communicator own_comm_;
  MPI_Comm comm_;
  RecycledVector<Item> items_;
  SmallVector<MPI_Request, 4> requests_;
  enum : std::uint8_t { packing, moving, done } phase_ = packing;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::by_collective(Work& work, const NativeBuffers& buffers,
                                                      Style style, Pool& host_pool) {
  return std::make_unique<CollectiveTransfer>(work, *this, buffers, style, host_pool);
}

}  // namespace riffle::detail
