// MPI's own collectives, always in their non-blocking form, so that a wait can end. Device data is
// staged, because few GPU-aware MPIs take it in those.
#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "comm/src/transport/mpi/reduction.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// How many stretches of a blocking call are under way at once: one travels while one is combined.
constexpr std::size_t stretches_at_once = 2;

class CollectiveTransfer final : public Transfer {
 public:
  CollectiveTransfer(Work& work, MpiTransport& mpi, const NativeBuffers& buffers,
                     const MpiTransport::Manner& manner, Pool& host_pool)
      : work_(work),
        plan_(work.plan),
        collective_(work.plan.collective),
        blocks_(manner.style == MpiTransport::blocking),
        confirms_(manner.is_zero_copy),
        own_comm_(manner.style == MpiTransport::alone
                      ? SetupComm(mpi.comm(), manner.timeout).patient().duplicate()
                      : Communicator()),
        comm_(own_comm_ ? own_comm_.get() : mpi.comm()) {
    items_.reserve(buffers.items().size());
    for (const NativeBuffers::Item& flat : buffers.items()) add_item(flat, mpi, host_pool);
    if (manner.style == MpiTransport::uniform) {
      uniform_.emplace(mpi.uniform_handles(), uniform_arrays(), host_pool);
    } else {
      cut_into_stretches(host_pool);
    }
    requests_.reserve(stretches_.size() + 1);
  }

  void begin(const CallHeaders& /*call_headers*/) override {
    phase_ = packing;
    requests_.clear();
    completed_ = 0;
    work_.launch_and_mark(Jobs::first);
  }

  Progress post() override {
    if (phase_ != packing) return Progress::done;
    if (!work_.reached(Jobs::first)) return Progress::idle;
    for (const Item& item : items_) {
      const NativeBuffers::Item& flat = *item.flat;
      if (item.wide.data() != nullptr) widen(flat.type.scalar, flat.in, item.in, item.count);
    }
    uniform_ ? uniform_->post(requests_) : post_stretches();
    phase_ = moving;
    return Progress::done;
  }

  Progress advance(bool agreed) override {
    if (phase_ == done) return Progress::done;
    if ((phase_ == packing && !agreed) || post() != Progress::done) return Progress::idle;
    if (completed_ < requests_.size()) {
      if (!test(requests_[completed_])) return Progress::idle;
      ++completed_;
      post_stretches();
      return Progress::moved;
    }
    // MPI goes on reading the tensors of a rank that has given up, and that rank may have changed
    // them. Only a rank that has not given up enters this barrier.
    if (confirms_ && std::exchange(phase_, confirming) == moving) {
      RIFFLE_MPI(MPI_Ibarrier, comm_, &requests_.emplace_back(MPI_REQUEST_NULL));
      return Progress::moved;
    }
    if (!agreed) return Progress::idle;
    if (uniform_) uniform_->deliver();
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
    Index size;   ///< Of a number; 1 for data that only moves.
    Index count;  ///< Of a contributing rank's numbers.
    MpiReduction how;
    RecycledVector<int> counts;  ///< For `reduce_scatter`.
    Pool::Lease wide;            ///< For 16-bit floats: the result, then the input, as `float`.
  };
  /// The numbers of an item that make one MPI call.
  struct Stretch {
    const Item* item;
    Index first;
    int count;
  };

  void add_item(const NativeBuffers::Item& flat, MpiTransport& mpi, Pool& host_pool) {
    const Index size = collective_.reduces() ? Index{flat.type.size} : 1;
    const Index bytes = flat.in_bytes > 0 ? flat.in_bytes : flat.out_bytes;
    Item& item =
        items_.emplace_back(Item{&flat, flat.in, flat.out, size, bytes / size, {}, {}, {}});
    if (!collective_.reduces()) return;
    item.how = mpi.reduction(flat.type.scalar, collective_.op);
    for (const Index part : flat.parts) item.counts.push_back(static_cast<int>(part / size));
    if (!is_short_float(flat.type.scalar)) return;
    item.size = sizeof(float);
    item.wide = host_pool.lease(2 * (flat.out_bytes + flat.in_bytes));
    item.out = item.wide.data();
    item.in = item.out + 2 * flat.out_bytes;
  }

  // A broadcast is the sum of the root's bytes and everybody else's zeros.
  RecycledVector<UniformReduction::Array> uniform_arrays() const {
    RecycledVector<UniformReduction::Array> arrays;
    for (const Item& item : items_) {
      const NativeBuffers::Item& flat = *item.flat;
      const Scalar scalar = !collective_.reduces()             ? Scalar::uint8
                            : is_short_float(flat.type.scalar) ? Scalar::float32
                                                               : flat.type.scalar;
      arrays.push_back({scalar, collective_.op == Op::avg ? Op::sum : collective_.op,
                        flat.in_bytes > 0 ? item.in : nullptr,
                        flat.out_bytes > 0 ? item.out : nullptr, item.count * item.size});
    }
    return arrays;
  }

  void cut_into_stretches(Pool& host_pool) {
    const bool divides = collective_.kind == Collective::broadcast ||
                         collective_.kind == Collective::all_reduce ||
                         collective_.kind == Collective::reduce;
    const Index most_bytes = blocks_ ? tuning().stretch_bytes * plan_.ranks : all_bytes;
    for (const Item& item : items_) {
      const Index most =
          divides ? std::clamp<Index>(most_bytes / item.size, 1, tuning().mpi_count) : item.count;
      for (Index first = 0; first < item.count; first += most) {
        stretches_.push_back({&item, first, static_cast<int>(std::min(most, item.count - first))});
      }
      if (collective_.kind == Collective::all_reduce && item.in == item.out) {
        spare_bytes_ = std::max(spare_bytes_, round_up(std::min(most, item.count) * item.size, 64));
      }
    }
    spares_ = host_pool.lease(spare_bytes_ * static_cast<Index>(stretches_at_once));
  }

  void post_stretches() {
    const std::size_t end = blocks_ ? completed_ + stretches_at_once : stretches_.size();
    while (requests_.size() < std::min(end, stretches_.size())) {
      const std::size_t number = requests_.size();
      post(stretches_[number], number, &requests_.emplace_back(MPI_REQUEST_NULL));
    }
  }

  // Either all ranks pass `MPI_IN_PLACE` or none may, whatever each has done with its own tensors.
  void post(const Stretch& stretch, std::size_t number, MPI_Request* request) {
    const Item& item = *stretch.item;
    const NativeBuffers::Item& flat = *item.flat;
    const Index offset = stretch.first * item.size;
    const int count = stretch.count;
    std::byte* in = flat.in_bytes > 0 ? item.in + offset : nullptr;
    std::byte* const out = flat.out_bytes > 0 ? item.out + offset : nullptr;
    const auto [type, op] = item.how;
    switch (collective_.kind) {
      case Collective::broadcast:
        return RIFFLE_MPI(MPI_Ibcast, in != nullptr ? in : out, count, MPI_BYTE, collective_.root,
                          comm_, request);
      case Collective::all_gather:
        if (std::byte* const own = out + item.count * plan_.me; own != in)
          std::copy_n(in, count, own);
        return RIFFLE_MPI(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, count, MPI_BYTE,
                          comm_, request);
      case Collective::all_to_all:
        return RIFFLE_MPI(MPI_Ialltoall, in, count / plan_.ranks, MPI_BYTE, out,
                          count / plan_.ranks, MPI_BYTE, comm_, request);
      case Collective::all_reduce:
        if (in == out) {
          in = spares_.data() + spare_bytes_ * static_cast<Index>(number % stretches_at_once);
          std::copy_n(out, count * item.size, in);
        }
        return RIFFLE_MPI(MPI_Iallreduce, in, out, count, type, op, comm_, request);
      case Collective::reduce:
        return RIFFLE_MPI(MPI_Ireduce, in == out ? MPI_IN_PLACE : in, out, count, type, op,
                          collective_.root, comm_, request);
      default:
        // A rank that gets nothing still needs an address.
        return RIFFLE_MPI(MPI_Ireduce_scatter, in, out != nullptr ? static_cast<void*>(out) : this,
                          item.counts.data(), type, op, comm_, request);
    }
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
  bool confirms_;
  Communicator own_comm_;
  MPI_Comm comm_;
  RecycledVector<Item> items_;
  RecycledVector<Stretch> stretches_;
  std::optional<UniformReduction> uniform_;
  /// For each stretch under way of a blocking `all_reduce` in place, a copy of its input.
  Pool::Lease spares_;
  Index spare_bytes_ = 0;
  RecycledVector<MPI_Request> requests_;
  std::size_t completed_ = 0;
  enum : std::uint8_t { packing, moving, confirming, done } phase_ = packing;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::by_collective(Work& work, const NativeBuffers& buffers,
                                                      const Manner& manner, Pool& host_pool) {
  return std::make_unique<CollectiveTransfer>(work, *this, buffers, manner, host_pool);
}

}  // namespace riffle::detail
