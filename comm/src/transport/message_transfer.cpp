// Legs as MPI messages, for host memory, GPU-aware MPI and staging alike. They differ in where
// staging is, and in how much one batch of kernels packs.
#include "comm/src/group_state.hpp"
#include "comm/src/transport/transfer.hpp"
#include "comm/src/transport/wire.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

Wire make_wire(Context& context, bool sending, bool other_nodes_only) {
  std::vector<const Leg*> legs = staggered(context.plan, sending);
  const auto on_node = [&](const Leg* leg) { return context.group.local_rank_of[leg->peer] >= 0; };
  if (other_nodes_only) legs.erase(std::remove_if(legs.begin(), legs.end(), on_node), legs.end());
  const Index message_bytes = context.device ? tuning().staging_bytes : tuning().message_bytes;
  return {context.plan,
          legs,
          {sending, message_bytes, context.mpi_reads_tensors(), !context.async && !context.device},
          context.staging_pool()};
}

class MessageTransfer final : public Transfer {
 public:
  MessageTransfer(Context& context, bool other_nodes_only)
      : context_(context),
        engine_(context.engine()),
        out_(make_wire(context, true, other_nodes_only)),
        in_(make_wire(context, false, other_nodes_only)),
        sends_(out_.size(), MPI_REQUEST_NULL),
        receives_(in_.size(), MPI_REQUEST_NULL),
        batch_bytes_(!context.device               ? 1
                     : context.mpi_reads_tensors() ? all_bytes
                                                   : tuning().staging_bytes),
        // MPI ignores streams, so earlier work on the outputs must end before it gets them.
        outputs_free_(engine_.mark()) {
    if (context.device) batch_ = context.plan.own;
  }

  Progress advance(bool /*agreed*/) override {
    bool moved = post_receives();
    moved = pack() || moved;
    moved = post_sends() || moved;
    if (!context_.async || std::exchange(returned_, posted())) {
      for (; sent_ < posted_sends_ && test(sends_[sent_]); ++sent_) moved = true;
      moved = unpack() || moved;
    }
    if (sent_ < out_.size() || unpacked_ < in_.size())
      return moved ? Progress::moved : Progress::idle;
    if (!end_) {
      engine_.copy(batch_);
      if (context_.device) context_.device->fold(context_.plan.folds);
      end_ = engine_.mark();
    }
    return engine_.reached(*end_) ? Progress::done : Progress::idle;
  }

  bool posted() const override {
    return posted_sends_ == out_.size() && posted_receives_ == in_.size();
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (std::size_t i = sent_; i < posted_sends_; ++i) ranks.push_back(out_[i].leg->peer);
    for (std::size_t i = arrived_; i < posted_receives_; ++i) ranks.push_back(in_[i].leg->peer);
  }

  void cancel() noexcept override {
    for (MPI_Request& request : receives_) cancel_receive(request);
  }

 private:
  bool post_receives() {
    const std::size_t end = std::min(in_.size(), unpacked_ + in_.window());
    if (posted_receives_ == end || !engine_.reached(outputs_free_)) return false;
    for (; posted_receives_ < end; ++posted_receives_) {
      const Message& message = in_[posted_receives_];
      RIFFLE_MPI(MPI_Irecv, message.data, static_cast<int>(message.bytes), MPI_BYTE,
                 message.leg->peer, context_.receive_tag, context_.group.data.get(),
                 &receives_[posted_receives_]);
    }
    return true;
  }

  bool pack() {
    const std::size_t end = std::min(out_.size(), sent_ + out_.window());
    if (packed_ == end) return false;
    for (Index bytes = 0; packed_ < end && bytes < batch_bytes_; ++packed_) {
      out_.add_copies(packed_, batch_);
      if (out_[packed_].packs) bytes += out_[packed_].bytes;
    }
    run_batch();
    packing_.push_back({packed_, engine_.mark()});
    return true;
  }

  bool post_sends() {
    if (packing_.empty() || !engine_.reached(packing_.front().mark)) return false;
    for (; posted_sends_ < packing_.front().end; ++posted_sends_) {
      const Message& message = out_[posted_sends_];
      RIFFLE_MPI(MPI_Isend, message.data, static_cast<int>(message.bytes), MPI_BYTE,
                 message.leg->peer, context_.send_tag, context_.group.data.get(),
                 &sends_[posted_sends_]);
    }
    packing_.erase(packing_.begin());
    return true;
  }

  // In order, which is what lets staging be reused, and an ordered plan be ordered.
  bool unpack() {
    const std::size_t before = arrived_;
    for (; arrived_ < posted_receives_ && arrived_bytes_ < batch_bytes_; ++arrived_) {
      if (!test(receives_[arrived_])) break;
      arrived_bytes_ += in_[arrived_].bytes;
    }
    if (arrived_bytes_ < batch_bytes_ && arrived_ < in_.size()) return arrived_ > before;
    if (unpacked_ == arrived_) return false;
    if (context_.plan.ordered && in_[unpacked_].leg->peer > context_.plan.me) {
      context_.copy_own(all_bytes);
    }
    for (; unpacked_ < arrived_; ++unpacked_) in_.add_copies(unpacked_, batch_);
    arrived_bytes_ = 0;
    run_batch();
    return true;
  }

  void run_batch() {
    engine_.copy(batch_);
    batch_.clear();
  }

  struct Packing {
    std::size_t end;
    int mark;
  };

  Context& context_;
  Engine& engine_;
  Wire out_;
  Wire in_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
  Index batch_bytes_;
  int outputs_free_;
  std::vector<Copy> batch_;
  std::vector<Packing> packing_;
  std::optional<int> end_;
  // Messages pass these stages in order.
  std::size_t packed_ = 0;
  std::size_t posted_sends_ = 0;
  std::size_t sent_ = 0;
  std::size_t posted_receives_ = 0;
  std::size_t arrived_ = 0;
  std::size_t unpacked_ = 0;
  Index arrived_bytes_ = 0;
  /// An `async` call leaves unpacking until after it has returned.
  bool returned_ = false;
};

}  // namespace

std::unique_ptr<Transfer> start_messages(Context& context, bool other_nodes_only) {
  return std::make_unique<MessageTransfer>(context, other_nodes_only);
}

}  // namespace riffle::detail
