// A blocking `all_reduce` among a few ranks, where `MPI_Iallreduce` can take twice as long as
// `MPI_Allreduce`. Each rank gets the others' terms for its share, and then sends them the result.
// A long tensor goes in stretches, and the first round of each travels with the second of the last.
#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/sharding/rule.hpp"
#include "core/src/tuning.hpp"
#include "kernels/src/host/reduce.hpp"

namespace riffle::detail {
namespace {

class TwoRoundTransfer final : public Transfer {
 public:
  TwoRoundTransfer(Work& work, const MpiTransport& mpi, const NativeBuffers& buffers,
                   bool is_zero_copy, Pool& host_pool)
      : work_(work), plan_(work.plan), mpi_(mpi), is_zero_copy_(is_zero_copy) {
    for (const NativeBuffers::Item& item : buffers.items()) {
      const Index size = item.type.size;
      const Index count = item.in_bytes / size;
      const Index most = std::max<Index>(4 * tuning().stretch_bytes / size, 1) * plan_.ranks;
      for (Index first = 0; first < count; first += most) {
        const Stretch& stretch =
            stretches_.emplace_back(item.in + first * size, item.out + first * size, item.type,
                                    EvenCut{std::min(most, count - first), plan_.ranks});
        pitch_ = std::max(pitch_, round_up(stretch.bytes(plan_.me), 64));
      }
    }
    arrived_ = host_pool.lease(pitch_ * plan_.ranks);
    terms_.assign(plan_.ranks, nullptr);
    requests_.reserve(4 * static_cast<std::size_t>(plan_.ranks));
  }

  void begin(const CallHeaders& call_headers) override {
    tag_ = mpi_.tag_for(call_headers.told);
    step_ = 0;
    work_.launch_and_mark(Jobs::first);
  }

  Progress post() override { throw std::logic_error("riffle: two rounds are for blocking calls"); }

  Progress advance(bool agreed) override {
    if (!agreed || !work_.reached(Jobs::first)) return Progress::idle;
    for (; !requests_.empty(); requests_.pop_back()) {
      if (!test(requests_.back().handle)) return Progress::idle;
    }
    const std::size_t step = step_++;
    const std::size_t stretches = stretches_.size();
    if (step > 0 && step <= stretches) share_result(stretches_[step - 1]);
    if (step < stretches) share_terms(stretches_[step]);
    // An empty message says that its sender had not given up while MPI read its tensors.
    if (step == stretches + 1 && is_zero_copy_) {
      for_each_peer([&](int peer) { swap(peer, nullptr, 0, nullptr, 0); });
    }
    return progress_of(step > stretches + 1, true);
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (const Request& request : requests_) ranks.push_back(request.peer);
  }

  void cancel() noexcept override {
    for (Request& request : requests_) {
      if (request.receives && mpi_is_running()) cancel_receive(request.handle);
    }
  }

 private:
  struct Stretch {
    Index offset(int rank) const { return shares.begin(rank) * type.size; }
    Index bytes(int rank) const { return offset(rank + 1) - offset(rank); }

    std::byte* in;
    std::byte* out;
    ElementType type;
    EvenCut shares;
  };
  struct Request {
    int peer;
    bool receives;
    MPI_Request handle = MPI_REQUEST_NULL;
  };

  template <class Visitor>
  void for_each_peer(const Visitor& visit) const {
    for (int i = 1; i < plan_.ranks; ++i) visit((plan_.me + i) % plan_.ranks);
  }

  void swap(int peer, const std::byte* out, Index out_bytes, std::byte* in, Index in_bytes) {
    RIFFLE_MPI(MPI_Irecv, in, static_cast<int>(in_bytes), MPI_BYTE, peer, tag_, mpi_.comm(),
               &requests_.emplace_back(peer, true).handle);
    RIFFLE_MPI(MPI_Isend, out, static_cast<int>(out_bytes), MPI_BYTE, peer, tag_, mpi_.comm(),
               &requests_.emplace_back(peer, false).handle);
  }

  void share_terms(const Stretch& stretch) {
    terms_[plan_.me] = stretch.in + stretch.offset(plan_.me);
    for_each_peer([&](int peer) {
      std::byte* const term = arrived_.data() + peer * pitch_;
      terms_[peer] = term;
      swap(peer, stretch.in + stretch.offset(peer), stretch.bytes(peer), term,
           stretch.bytes(plan_.me));
    });
  }

  void share_result(const Stretch& stretch) {
    std::byte* const result = stretch.out + stretch.offset(plan_.me);
    const Index bytes = stretch.bytes(plan_.me);
    reduce_kernel(stretch.type.scalar, plan_.collective.op)(terms_, result,
                                                            bytes / stretch.type.size);
    for_each_peer([&](int peer) {
      swap(peer, result, bytes, stretch.out + stretch.offset(peer), stretch.bytes(peer));
    });
  }

  Work& work_;
  const Plan& plan_;
  const MpiTransport& mpi_;
  bool is_zero_copy_;
  SmallVector<Stretch, 2> stretches_;
  Pool::Lease arrived_;
  Index pitch_ = 0;  ///< Between the ranks' terms in `arrived_`.
  SmallVector<const std::byte*, 8> terms_;
  SmallVector<Request, 8> requests_;
  int tag_ = 0;
  std::size_t step_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::in_two_rounds(Work& work, const NativeBuffers& buffers,
                                                      bool is_zero_copy, Pool& host_pool) const {
  return std::make_unique<TwoRoundTransfer>(work, *this, buffers, is_zero_copy, host_pool);
}

}  // namespace riffle::detail
