#include "comm/src/runtime/consensus.hpp"

#include "comm/src/runtime/activity.hpp"

namespace riffle::detail {
namespace {

class Consensus final : public Activity {
 public:
  Consensus(std::shared_ptr<Call> call, const std::vector<Index>& counts)
      : Activity(std::move(call)), sent_(counts), received_(counts.size()) {}

  std::vector<Index> reach() {
    guarded([&] {
      begin_as({group_.sequence});
      send();
      poll_until([&] { return step(); });
    });
    return std::move(received_);
  }

 private:
  void send() {
    const int me = call_->rank();
    received_[me] = sent_[me];
    for (int rank = 0; rank < call_->ranks(); ++rank) {
      if (rank == me || sent_[rank] == 0) continue;
      peers_.push_back(rank);
      RIFFLE_MPI(MPI_Issend, &sent_[rank], sizeof(Index), MPI_BYTE, rank, consensus_tag,
                 group_.control.get(), &sends_.emplace_back(MPI_REQUEST_NULL));
    }
  }

  // A rank enters the barrier once all its counts have been received. So when the barrier ends,
  // no count is still on its way.
  Progress step() {
    Index count = 0;
    if (const auto from =
            receive_if_any(group_.control.get(), consensus_tag, &count, sizeof count)) {
      received_[*from] = count;
      return Progress::moved;
    }
    if (delivered_ < sends_.size()) {
      if (!test(sends_[delivered_])) return Progress::idle;
      ++delivered_;
      return Progress::moved;
    }
    if (!std::exchange(has_entered_, true)) RIFFLE_MPI(MPI_Ibarrier, group_.mpi.comm(), &barrier_);
    return progress_of(test(barrier_), false);
  }

  Stall stall() override {
    if (delivered_ == peers_.size()) return {true, {}};
    return {true, {peers_[delivered_]}};
  }

  void cancel(bool /*withdraw*/) noexcept override {}

  std::vector<Index> sent_;
  std::vector<Index> received_;
  std::vector<int> peers_;
  std::vector<MPI_Request> sends_;
  std::size_t delivered_ = 0;
  MPI_Request barrier_ = MPI_REQUEST_NULL;
  bool has_entered_ = false;
};

}  // namespace

std::vector<Index> swap_sparse_counts(const Group& group, Operation operation,
                                      const std::vector<Index>& counts) {
  const Activity::Pointer<Consensus> consensus(
      new Consensus(std::make_shared<Call>(group, operation), counts));
  return consensus->reach();
}

}  // namespace riffle::detail
