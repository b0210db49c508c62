// Streams legs through shared memory: the sender packs a chunk that fits the cache, and the
// receiver unpacks it while it is there.
#include "comm/src/transport/shared_memory/chunks.hpp"
#include "comm/src/transport/shared_memory/shared_memory.hpp"

namespace riffle::detail {
namespace {

/// The most of its own part that a rank copies between two chunks, so that readers stay busy.
constexpr Index most_own_chunks = 64;

class RingTransfer final : public Transfer {
 public:
  RingTransfer(Work& work, const NodeMap& nodes, Ring& ring, ChunkWrites& writes, const Legs& sends,
               const Legs& receives)
      : work_(work),
        plan_(work.plan),
        nodes_(nodes),
        ring_(ring),
        writes_(writes),
        receives_(receives) {
    for (const Leg& leg : sends) {
      // Legs with the same pieces are packed once, and read by all their peers.
      if (streams_.empty() || streams_.back().leg->first != leg.first) {
        streams_.emplace_back(&leg, Chunks(plan_, leg), readers_.size());
        to_send_ += leg.bytes;
      }
      readers_.push_back(nodes.local_rank_of[leg.peer]);
      ++streams_.back().readers;
    }
    out_.reserve(streams_.size());
    in_.reserve(receives.size());
  }

  void begin(const CallHeaders& call_headers) override {
    call_ = call_headers.told.call + call_headers.told.sequence;
    for (const Out& stream : streams_) out_.push_back(stream);
    for (const Leg& leg : receives_) in_.emplace_back(&leg);
    turn_ = 0;
    sent_ = 0;
  }

  Progress post() override { throw std::logic_error("riffle: the ring is for blocking calls"); }

  Progress advance(bool agreed) override {
    const bool sent = send_one();
    const bool received = agreed && receive();
    return progress_of(out_.empty() && in_.empty(), sent || received);
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (const Out& out : out_) ranks.push_back(out.leg->peer);
    for (const In& in : in_) ranks.push_back(in.leg->peer);
  }

 private:
  static constexpr Index ring_bytes = Ring::buffers * Ring::buffer_bytes;

  struct Out {
    const Leg* leg;
    Chunks chunks;
    std::size_t first_reader;
    int readers = 0;
  };
  struct In {
    const Leg* leg;
    Index done = 0;
  };

  // Peers take turns, and the own part keeps pace, so that all of them read a stretch of the input
  // while it is in cache. In rank order, one peer is served at a time: a receiver that is not
  // ready for this sender would otherwise hold buffers for ever.
  bool send_one() {
    std::byte* const buffer = out_.empty() ? nullptr : ring_.try_fill(to_send_ > ring_bytes);
    if (buffer == nullptr) return false;
    turn_ = plan_.ordered || turn_ >= out_.size() ? 0 : turn_;
    Out& out = out_[turn_];
    ring_.set_label({call_, out.leg->bytes});
    const Ring::Note note = out.chunks.next();
    const Index bytes = note.bytes * note.rows;
    sent_ += bytes;
    if (!plan_.ordered && to_send_ > bytes) pace_own_part();
    const bool fits_cache = to_send_ <= ring_bytes;
    writes_.write(bytes, fits_cache, [&](Write write) {
      plan_.for_each_piece(*out.leg, note.offset, note.bytes,
                           [&](const Region& region, Index offset, Index at, Index size) {
                             work_.host.copy(
                                 {Place::in(region, offset), Place::at(buffer + at), size, write},
                                 {note.rows, note.pitch, size});
                           });
    });
    ring_.post(&readers_[out.first_reader], out.readers, note);
    if (note.done == out.leg->bytes) {
      out_.erase(&out);
    } else {
      ++turn_;
    }
    return true;
  }

  void pace_own_part() {
    const double share = static_cast<double>(sent_) / static_cast<double>(to_send_);
    const auto due = static_cast<Index>(share * static_cast<double>(work_.own_bytes()));
    work_.copy_own(
        std::min(due - work_.own_bytes_copied(), most_own_chunks * tuning().chunk_bytes));
  }

  bool receive() {
    bool moved = false;
    for (In* in = in_.begin(); in != in_.end();) {
      const Leg& leg = *in->leg;
      const int sender = nodes_.local_rank_of[leg.peer];
      if (const std::byte* const buffer =
              work_.may_write(leg.peer) ? ring_.peek(sender) : nullptr) {
        require_part_of(leg, ring_.label(sender));
        in->done = unpack(leg, buffer, ring_.note(sender));
        ring_.release(sender);
        moved = true;
      }
      if (in->done < leg.bytes) {
        ++in;
      } else {
        work_.received();
        in = in_.erase(in);
      }
    }
    return moved;
  }

  void require_part_of(const Leg& leg, const Ring::Label& label) const {
    if (label.call == call_ && label.leg_bytes == leg.bytes) return;
    throw Mismatch(text("rank ", leg.peer, " sends ", label.leg_bytes, " bytes",
                        label.call == call_ ? "" : " of another call",
                        " through shared memory, but this rank expects ", leg.bytes));
  }

  Index unpack(const Leg& leg, const std::byte* buffer, const Ring::Note& note) const {
    plan_.for_each_piece(
        leg, note.offset, note.bytes,
        [&](const Region& region, Index offset, Index at, Index size) {
          work_.host.copy({Place::at(buffer + at), Place::in(region, offset), size, plan_.write},
                          {note.rows, size, note.pitch});
        });
    return note.done;
  }

  Work& work_;
  const Plan& plan_;
  const NodeMap& nodes_;
  Ring& ring_;
  ChunkWrites& writes_;
  const Legs& receives_;
  SmallVector<Out, 2> streams_;  ///< As they are when a run begins.
  SmallVector<int, 4> readers_;
  Index to_send_ = 0;

  SmallVector<Out, 2> out_;
  SmallVector<In, 4> in_;
  std::uint64_t call_ = 0;
  std::size_t turn_ = 0;
  Index sent_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> SharedMemory::by_ring(Work& work, const Legs& sends,
                                                const Legs& receives) {
  if (!sends.empty()) memory_.widen_ring();
  return std::make_unique<RingTransfer>(work, nodes_, memory_.ring, writes_, sends, receives);
}

}  // namespace riffle::detail
