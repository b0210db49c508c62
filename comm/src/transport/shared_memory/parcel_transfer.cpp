// Legs as parcels: the sender packs each into shared memory, or into the call's letter itself, and
// the receiver unpacks it whenever it likes. Where it pays, a leg of long runs is lent instead, and
// is packed only if its sender would otherwise have to wait for the receiver.
#include "comm/src/transport/shared_memory/parcel_loan.hpp"
#include "comm/src/transport/shared_memory/shared_memory.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

class ParcelTransfer final : public Transfer {
 public:
  ParcelTransfer(Work& work, Letters& letters, Mailbox& mailbox, ChunkWrites& writes,
                 PeerMemory* peer_memory, const Legs& sends, const Legs& receives,
                 Index shortest_loan)
      : work_(work),
        plan_(work.plan),
        letters_(letters),
        mailbox_(mailbox),
        writes_(writes),
        peer_memory_(peer_memory) {
    for (const Leg& leg : sends) {
      // Legs with the same pieces are packed once, and read by all their peers.
      if (out_.empty() || out_.back().leg->first != leg.first) {
        out_.emplace_back(&leg, readers_.size());
        out_.back().is_large =
            leg.bytes > std::max<Index>(tuning().small_bytes, Letter::most_inside);
        if (out_.back().is_large) large_bytes_ += ParcelStore::padded(leg.bytes);
      }
      readers_.push_back(letters.reader(leg.peer));
      out_.back().end_reader = readers_.size();
    }
    for (const Leg& leg : receives) in_.emplace_back(&leg, letters.writer(leg.peer));
    if (large_bytes_ > 0 && peer_memory != nullptr) consider_loans(shortest_loan);
    reserve();
  }

  void begin(const Departure& /*departure*/) override {
    reserve();
    packing_ = 0;
    for (Out& out : out_) {
      if (!out.is_large) open(out, mailbox_.make_parcel(out.leg->bytes, has_room(out)));
    }
    if (large_bytes_ > 0) open_large_parcels();
    for (In& in : in_) in.done = 0;
    unpacking_ = in_.size();
  }

  Progress post() override {
    if (packing_ > 0) pack_next_chunk();
    return progress_of(packing_ == 0, true);
  }

  Progress advance(bool /*agreed*/) override {
    bool moved = packing_ > 0;
    if (moved) pack_next_chunk();
    for (In& in : in_) moved = (in.done < in.leg->bytes && unpack(in)) || moved;
    if (lent_ > 0) moved = tend_loans(idle_time(moved)) || moved;
    return progress_of(packing_ + lent_ + unpacking_ == 0, moved);
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (const In& in : in_) {
      if (in.done < in.leg->bytes) ranks.push_back(in.leg->peer);
    }
    for (const Out& out : out_) {
      if (is_lent(out)) ranks.push_back(out.leg->peer);
    }
  }

  void cancel() noexcept override {
    for (const Out& out : out_) {
      if (out.loan) out.loan->withdraw();
    }
  }

 private:
  struct Out {
    const Leg* leg;
    std::size_t first_reader;
    std::size_t end_reader = 0;
    std::byte* data = nullptr;
    Index done = 0;
    bool is_large = false;
    std::optional<ParcelLoan> loan = std::nullopt;
  };
  struct In {
    const Leg* leg;
    std::size_t writer;
    Index done = 0;
  };

  static bool is_lent(const Out& out) { return out.loan && out.loan->is_out(); }

  void consider_loans(Index shortest) {
    for (Out& out : out_) {
      if (!out.is_large || out.leg->bytes < shortest || out.end_reader - out.first_reader > 1)
        continue;
      out.loan = ParcelLoan::consider(plan_, *out.leg, *peer_memory_, letters_,
                                      readers_[out.first_reader]);
    }
  }

  // A reader may still be at one call's parcels when the next are packed, so there is room for
  // both.
  void reserve() {
    if (large_bytes_ > 0)
      mailbox_.reserve(std::min(2 * large_bytes_, mailbox_.large_store_limit()));
  }

  bool has_room(const Out& out) {
    for (std::size_t i = out.first_reader; i < out.end_reader; ++i) {
      if (!letters_.has_room(readers_[i])) return false;
    }
    return true;
  }

  // They share one stretch, which is freed as a whole. Freed one by one, they would leave holes of
  // odd sizes, and the next run could outgrow what has been reserved.
  void open_large_parcels() {
    std::optional<Parcel> part = mailbox_.make_stretch(large_bytes_);
    for (Out& out : out_) {
      if (!out.is_large) continue;
      const bool may_store = has_room(out);
      if (part && may_store) {
        part->bytes = out.leg->bytes;
        open(out, *part);
        part->data += ParcelStore::padded(part->bytes);
      } else {
        open(out, mailbox_.make_parcel(out.leg->bytes, may_store));
      }
    }
  }

  /// Posts a parcel's letters. A long one is packed afterwards, so that its readers can follow.
  void open(Out& out, const Parcel& parcel) {
    out.data = parcel.data;
    out.done = 0;
    if (parcel.enclosure == Enclosure::stored && out.loan) {
      ++lent_;
      idle_since_.reset();
      return out.loan->post(parcel);
    }
    if (parcel.enclosure == Enclosure::stored && parcel.bytes > tuning().chunk_bytes) {
      ++packing_;
    } else if (parcel.enclosure == Enclosure::stored) {
      pack_chunk(out);
    } else {
      pack(out, parcel.bytes, Write::store);
    }
    for (std::size_t i = out.first_reader; i < out.end_reader; ++i) {
      letters_.post(readers_[i], parcel, out.done);
    }
  }

  /// How long this rank has had nothing else to do.
  Seconds idle_time(bool has_moved) {
    if (has_moved || work_.own_bytes_copied() < work_.own_bytes()) {
      idle_since_.reset();
      return Seconds(0);
    }
    const auto now = Pacer::Clock::now();
    if (!idle_since_) idle_since_ = now;
    return now - *idle_since_;
  }

  // A receiver may be in no hurry, and its sender must be able to finish without it.
  bool tend_loans(Seconds idle) {
    for (Out& out : out_) {
      if (!out.loan || !out.loan->is_out()) continue;
      ParcelLoan& loan = *out.loan;
      if (const std::optional<Index> taken = loan.settle()) {
        out.done = *taken;
      } else if (idle > loan.patience() && loan.recall_chunk(out.done)) {
        pack_and_announce_chunk(out);
      } else {
        continue;
      }
      if (!loan.is_out()) {
        --lent_;
        if (out.done < out.leg->bytes) ++packing_;
      }
      return true;
    }
    return false;
  }

  void pack(Out& out, Index bytes, Write write) const {
    std::byte* const to = out.data + out.done;
    plan_.for_each_piece(
        *out.leg, out.done, bytes, [&](const Region& region, Index offset, Index at, Index size) {
          work_.host.copy({Place::in(region, offset), Place::at(to + at), size, write});
        });
    out.done += bytes;
  }

  void pack_chunk(Out& out) const {
    const Index bytes = std::min(tuning().chunk_bytes, out.leg->bytes - out.done);
    const double bar = write_for(2 * large_bytes_) == Write::store
                           ? ChunkWrites::bar_for_cached_parcel
                           : ChunkWrites::bar_past_the_cache;
    writes_.write(bytes, bar, [&](Write write) { pack(out, bytes, write); });
  }

  void pack_and_announce_chunk(Out& out) const {
    pack_chunk(out);
    for (std::size_t i = out.first_reader; i < out.end_reader; ++i) {
      letters_.update(readers_[i], out.done);
    }
  }

  // Parcels take turns, so that all of them read a stretch of the input while it is in cache.
  void pack_next_chunk() {
    do {
      turn_ = (turn_ + 1) % out_.size();
    } while (out_[turn_].done == out_[turn_].leg->bytes || is_lent(out_[turn_]));
    Out& out = out_[turn_];
    pack_and_announce_chunk(out);
    if (out.done == out.leg->bytes) --packing_;
  }

  bool unpack(In& in) {
    const Leg& leg = *in.leg;
    const Arrival& arrival = letters_.accepted(in.writer);
    if (!arrival || !work_.may_write(leg.peer)) return false;
    if (arrival.letter->parcel_bytes() != leg.bytes) report_length(leg, *arrival.letter);
    Index ready = arrival.ready();
    const bool is_on_offer = ready < leg.bytes && arrival.is_on_offer();
    const bool needs_all = plan_.collective.reduces() || (plan_.transposes && !is_on_offer);
    if (is_on_offer && arrival.letter->slip().offer.borrow(in.done)) {
      ready = ParcelLoan::take(work_, leg, in.done, arrival, *peer_memory_,
                               letters_.local_rank_of_writer(in.writer));
    } else if (ready <= in.done || (needs_all && ready < leg.bytes)) {
      return false;
    } else if (plan_.collective.reduces()) {
      work_.terms[leg.peer] = arrival.data;
    } else {
      const std::byte* const from = arrival.data + in.done;
      plan_.for_each_piece(
          leg, in.done, ready - in.done,
          [&](const Region& region, Index offset, Index at, Index size) {
            work_.host.copy({Place::at(from + at), Place::in(region, offset), size, plan_.write});
          });
    }
    in.done = ready;
    if (in.done == leg.bytes) {
      --unpacking_;
      work_.received();
    }
    return true;
  }

  [[noreturn]] static void report_length(const Leg& leg, const Letter& letter) {
    throw Mismatch(text("rank ", leg.peer, " sends ", letter.parcel_bytes(),
                        " bytes through shared memory, but this rank expects ", leg.bytes));
  }

  Work& work_;
  const Plan& plan_;
  Letters& letters_;
  Mailbox& mailbox_;
  ChunkWrites& writes_;
  PeerMemory* peer_memory_;
  SmallVector<Out, 4> out_;
  SmallVector<std::size_t, 4> readers_;
  SmallVector<In, 4> in_;
  Index large_bytes_ = 0;
  std::size_t packing_ = 0;
  std::size_t unpacking_ = 0;
  std::size_t lent_ = 0;
  std::size_t turn_ = 0;
  std::optional<Pacer::Clock::time_point> idle_since_;
};

}  // namespace

std::unique_ptr<Transfer> SharedMemory::by_parcel(Work& work, Letters& letters, const Legs& sends,
                                                  const Legs& receives, Index shortest_loan) {
  return std::make_unique<ParcelTransfer>(work, letters, mailbox_, writes_,
                                          peer_memory_ ? &*peer_memory_ : nullptr, sends, receives,
                                          shortest_loan);
}

}  // namespace riffle::detail
