// Legs as MPI messages, for host memory, GPU-aware MPI and staging alike. They differ only in their
// wires: where staging is, and how much one batch of kernels packs.
#include "comm/src/transport/mpi/mpi_transport.hpp"

namespace riffle::detail {
namespace {

class MessageTransfer final : public Transfer {
 public:
  MessageTransfer(Work& work, const MpiTransport& mpi, const Wire& out, const Wire& in,
                  Span<int> confirms_to, Span<int> confirmed_by)
      : work_(work),
        mpi_(mpi),
        out_(out),
        in_(in),
        confirms_to_(confirms_to),
        confirmed_by_(confirmed_by),
        is_zero_copy_(!confirms_to.empty() && out.touches_tensors()) {
    sends_.assign(out.size() + confirms_to.size(), MPI_REQUEST_NULL);
    receives_.assign(in.size() + confirmed_by.size(), MPI_REQUEST_NULL);
    std::size_t end = 0;
    for (const int peer : confirms_to) {
      while (out[end].leg->peer != peer) ++end;
      while (end < out.size() && out[end].leg->peer == peer) ++end;
      leg_ends_.push_back(end);
    }
  }

  void begin(const CallHeaders& call_headers) override {
    send_tag_ = mpi_.tag_for(call_headers.told);
    receive_tag_ = mpi_.tag_for(call_headers.expected);
    at_ = {};
    // MPI ignores streams, so earlier work on the outputs must end before it gets them. That is so
    // once the first job has ended.
    if (work_.on_device()) work_.launch_and_mark(Jobs::first);
  }

  Progress post() override {
    bool moved = post_receives();
    moved = pack() || moved;
    moved = post_sends() || moved;
    post_confirmations();
    return progress_of(at_.posted_sends == sends_.size() && at_.posted_receives == receives_.size(),
                       moved);
  }

  Progress advance(bool /*agreed*/) override {
    const Stages before = at_;
    post();
    while (at_.sent < at_.posted_sends && test(sends_[at_.sent])) ++at_.sent;
    while (at_.arrived < at_.posted_receives && has_arrived(at_.arrived)) ++at_.arrived;
    unpack();
    return progress_of(
        at_.sent == sends_.size() && at_.arrived == receives_.size() && at_.unpacked == in_.size(),
        at_.total() > before.total());
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (std::size_t i = at_.sent; i < at_.posted_sends; ++i) ranks.push_back(destination(i));
    for (std::size_t i = at_.arrived; i < at_.posted_receives; ++i) ranks.push_back(source(i));
  }

  void cancel() noexcept override {
    if (!mpi_is_running()) return;
    // The last first, so that no message meets a later one's receive if MPI works in the
    // background.
    for (std::size_t i = receives_.size(); i > 0; --i) cancel_receive(receives_[i - 1]);
  }

 private:
  /// Messages pass these stages in order. Batches are counted where a job is involved.
  struct Stages {
    std::size_t total() const {
      return packed_batches + posted_sends + sent + posted_receives + arrived + unpacked;
    }

    std::size_t packed_batches = 0;
    std::size_t posted_batches = 0;
    std::size_t posted_sends = 0;
    std::size_t sent = 0;
    std::size_t posted_receives = 0;
    std::size_t arrived = 0;
    std::size_t unpacked_batches = 0;
    std::size_t unpacked = 0;
  };

  // Confirmations are empty messages, which follow all the data.
  int destination(std::size_t i) const {
    return i < out_.size() ? out_[i].leg->peer : confirms_to_[i - out_.size()];
  }
  int source(std::size_t i) const {
    return i < in_.size() ? in_[i].leg->peer : confirmed_by_[i - in_.size()];
  }

  void post_confirmations() {
    for (std::size_t& i = at_.posted_receives; i >= in_.size() && i < receives_.size(); ++i) {
      RIFFLE_MPI(MPI_Irecv, nullptr, 0, MPI_BYTE, source(i), receive_tag_, mpi_.comm(),
                 &receives_[i]);
    }
    for (std::size_t& i = at_.posted_sends; i >= out_.size() && i < sends_.size(); ++i) {
      if (is_zero_copy_ && at_.sent < leg_ends_[i - out_.size()]) return;
      RIFFLE_MPI(MPI_Isend, nullptr, 0, MPI_BYTE, destination(i), send_tag_, mpi_.comm(),
                 &sends_[i]);
    }
  }

  // MPI itself reports a message that is too long.
  bool has_arrived(std::size_t i) {
    const std::optional<int> bytes = test_receive(receives_[i]);
    if (!bytes) return false;
    if (i >= in_.size() || *bytes == in_[i].bytes) return true;
    throw TransportError(text("a message from rank ", source(i), " has ", *bytes,
                              " bytes, but this rank expects ", in_[i].bytes));
  }

  bool post_receives() {
    const std::size_t end = std::min(in_.size(), at_.unpacked + in_.window());
    if (at_.posted_receives >= end || !work_.reached(Jobs::first)) return false;
    for (std::size_t& i = at_.posted_receives; i < end; ++i) {
      RIFFLE_MPI(MPI_Irecv, in_[i].data.get(), static_cast<int>(in_[i].bytes), MPI_BYTE,
                 in_[i].leg->peer, receive_tag_, mpi_.comm(), &receives_[i]);
    }
    return true;
  }

  bool pack() {
    if (at_.packed_batches == out_.batches().size()) return false;
    const auto [end, job] = out_.batches()[at_.packed_batches];
    if (end > at_.sent + out_.window()) return false;
    job == Jobs::first ? work_.launch(job) : work_.launch_and_mark(job);
    ++at_.packed_batches;
    return true;
  }

  bool post_sends() {
    if (at_.posted_batches == at_.packed_batches) return false;
    const auto [end, job] = out_.batches()[at_.posted_batches];
    if (!work_.reached(job)) return false;
    for (std::size_t& i = at_.posted_sends; i < end; ++i) {
      RIFFLE_MPI(MPI_Isend, out_[i].data.get(), static_cast<int>(out_[i].bytes), MPI_BYTE,
                 out_[i].leg->peer, send_tag_, mpi_.comm(), &sends_[i]);
    }
    ++at_.posted_batches;
    return true;
  }

  // In order, which is what lets staging be reused, and an ordered plan be ordered.
  void unpack() {
    if (at_.unpacked_batches == in_.batches().size()) return;
    const auto [end, job] = in_.batches()[at_.unpacked_batches];
    const Message& first = in_[at_.unpacked];
    if (end > at_.arrived || !work_.may_write(first.leg->peer)) return;
    work_.launch(job);
    if (work_.plan.collective.reduces()) work_.terms[first.leg->peer] = first.data.get();
    if (end == in_.size() || in_[end].leg != first.leg) work_.received();
    at_.unpacked = end;
    ++at_.unpacked_batches;
  }

  Work& work_;
  const MpiTransport& mpi_;
  const Wire& out_;
  const Wire& in_;
  Span<int> confirms_to_;
  Span<int> confirmed_by_;
  bool is_zero_copy_;
  SmallVector<std::size_t, 2>
      leg_ends_;  ///< For each confirmation, the end of the messages that it is for.
  SmallVector<MPI_Request, 4> sends_;
  SmallVector<MPI_Request, 4> receives_;
  int send_tag_ = 0;
  int receive_tag_ = 0;
  Stages at_;
};

}  // namespace

std::unique_ptr<Transfer> MpiTransport::by_messages(Work& work, const Wire& out, const Wire& in,
                                                    Span<int> confirms_to, Span<int> confirmed_by) {
  return std::make_unique<MessageTransfer>(work, *this, out, in, confirms_to, confirmed_by);
}

}  // namespace riffle::detail
