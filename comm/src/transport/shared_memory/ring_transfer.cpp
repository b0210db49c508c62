// Streams legs through shared memory: the sender packs a chunk that fits the cache, and the
// receiver unpacks it while it is there. Where it pays, the receiver reads a leg directly instead.
#include "comm/src/transport/shared_memory/chunks.hpp"
#include "comm/src/transport/shared_memory/direct_read.hpp"
#include "comm/src/transport/shared_memory/shared_memory.hpp"

namespace riffle::detail {
namespace {

/// The most of its own part that a rank copies between two chunks, so that readers stay busy.
constexpr Index most_own_chunks = 64;

class RingTransfer final : public Transfer {
 public:
  RingTransfer(Work& work, const NodeMap& nodes, NodeMemory& memory, ChunkWrites& writes,
               std::optional<bool> single_copy, const Legs& sends, const Legs& receives)
      : work_(work),
        plan_(work.plan),
        nodes_(nodes),
        ring_(memory.ring),
        statuses_(memory.statuses),
        writes_(writes),
        single_copy_(single_copy),
        receives_(receives) {
    for (const Leg& leg : sends) {
      // Legs with the same pieces are packed once, and read by all their peers.
      if (sources_.empty() || sources_.back().leg->first != leg.first) {
        sources_.emplace_back(&leg, readers_.size());
        to_send_ += leg.bytes;
      }
      readers_.push_back(nodes.local_rank_of[leg.peer]);
      ++sources_.back().readers;
    }
    // A sender that receives nothing has the time to pack while its readers unpack.
    const bool may_offer = single_copy.value_or(!receives.empty()) && !plan_.ordered;
    for (Source& source : sources_) {
      source.may_offer =
          may_offer && source.readers == 1 && source.leg->bytes <= tuning().direct_leg_bytes;
    }
    out_.reserve(sources_.size());
    offers_.reserve(sources_.size());
    in_.reserve(receives.size());
  }

  void begin(const CallHeaders& call_headers) override {
    call_ = call_headers.told.call + call_headers.told.sequence;
    for (Source& source : sources_) {
      const bool offers = source.may_offer && (single_copy_ || source.trials.choose());
      out_.emplace_back(&source, Chunks(plan_, *source.leg), offers);
    }
    for (const Leg& leg : receives_) in_.emplace_back(&leg);
    turn_ = 0;
    sent_ = 0;
  }

  Progress post() override { throw std::logic_error("riffle: the ring is for blocking calls"); }

  Progress advance(bool agreed) override {
    const bool answered = collect_answer();
    const bool sent = send_one();
    const bool received = agreed && receive();
    return progress_of(out_.empty() && offers_.empty() && in_.empty(),
                       answered || sent || received);
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (const Out& out : out_) ranks.push_back(out.source->leg->peer);
    for (const Offer& offer : offers_) ranks.push_back(offer.source->leg->peer);
    for (const In& in : in_) ranks.push_back(in.leg->peer);
  }

 private:
  static constexpr Index ring_bytes = Ring::buffers * Ring::buffer_bytes;

  /// A leg that is sent, and its readers. It lasts from run to run.
  struct Source {
    const Leg* leg;
    std::size_t first_reader;
    int readers = 0;
    bool may_offer = false;  ///< A direct read. One refusal ends that.
    DirectReadTrials trials = {};
  };
  struct Out {
    Source* source;
    Chunks chunks;
    bool offers;
    double seconds = 0;
  };
  struct Offer {
    Source* source;
    const DirectRead* read;
    int buffer;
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
    Source& source = *out.source;
    ring_.set_label({call_, source.leg->bytes});
    if (std::exchange(out.offers, false) && offer(source, buffer)) {
      out_.erase(&out);
      return true;
    }
    const Ring::Note note = out.chunks.next();
    const Index bytes = note.bytes * note.rows;
    sent_ += bytes;
    if (!plan_.ordered && to_send_ > bytes) pace_own_part();
    const bool fits_cache = to_send_ <= ring_bytes;
    out.seconds += writes_.write(bytes, fits_cache, [&](Write write) {
      plan_.for_each_piece(*source.leg, note.offset, note.bytes,
                           [&](const Region& region, Index offset, Index at, Index size) {
                             work_.host.copy(
                                 {Place::in(region, offset), Place::at(buffer + at), size, write},
                                 {note.rows, note.pitch, size});
                           });
    });
    ring_.post(&readers_[source.first_reader], source.readers, note);
    if (note.done == source.leg->bytes) {
      source.trials.count(2 * out.seconds);  // Unpacking takes about as long.
      out_.erase(&out);
    } else {
      ++turn_;
    }
    return true;
  }

  bool offer(Source& source, std::byte* buffer) {
    const DirectRead* const read = DirectRead::offer(buffer, plan_, *source.leg);
    source.may_offer = read != nullptr;
    if (read == nullptr) return false;
    offers_.emplace_back(&source, read, ring_.post_request(readers_[source.first_reader]));
    return true;
  }

  bool collect_answer() {
    Offer* const offer = std::find_if(offers_.begin(), offers_.end(),
                                      [&](const Offer& one) { return ring_.reclaim(one.buffer); });
    if (offer == offers_.end()) return false;
    Source& source = *offer->source;
    if (const std::optional<double> seconds = offer->read->answer) {
      source.trials.count(*seconds);
    } else {
      source.may_offer = false;
      out_.emplace_back(&source, Chunks(plan_, *source.leg), false);
    }
    offers_.erase(offer);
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
      if (std::byte* const buffer = work_.may_write(leg.peer) ? ring_.peek(sender) : nullptr) {
        require_part_of(leg, ring_.label(sender));
        const Ring::Note& note = ring_.note(sender);
        in->done = note.rows > 0 ? unpack(leg, buffer, note)
                                 : take(leg, *reinterpret_cast<DirectRead*>(buffer), sender);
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

  // A sender that has given up may have changed its tensors. Its notice then ends the wait.
  Index take(const Leg& leg, DirectRead& read, int sender) const {
    const std::optional<double> seconds = read.take(plan_, leg);
    if (!seconds || statuses_.notice_of(sender) != nullptr) return 0;
    read.answer = seconds;
    return leg.bytes;
  }

  Work& work_;
  const Plan& plan_;
  const NodeMap& nodes_;
  Ring& ring_;
  const Statuses& statuses_;
  ChunkWrites& writes_;
  std::optional<bool> single_copy_;
  const Legs& receives_;
  SmallVector<Source, 2> sources_;
  SmallVector<int, 4> readers_;
  Index to_send_ = 0;

  SmallVector<Out, 2> out_;
  SmallVector<Offer, 2> offers_;
  SmallVector<In, 4> in_;
  std::uint64_t call_ = 0;
  std::size_t turn_ = 0;
  Index sent_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> SharedMemory::by_ring(Work& work, const Legs& sends,
                                                const Legs& receives) {
  if (!sends.empty()) memory_.widen_ring();
  return std::make_unique<RingTransfer>(work, nodes_, memory_, writes_, single_copy_, sends,
                                        receives);
}

}  // namespace riffle::detail
