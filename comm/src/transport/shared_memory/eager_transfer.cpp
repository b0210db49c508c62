// Legs as payloads: the sender packs each into shared memory, or into the call's entry itself, and
// the receiver unpacks it whenever it likes.
#include "comm/src/transport/shared_memory/shared_memory.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

class EagerTransfer final : public Transfer {
 public:
  EagerTransfer(Work& work, QueuedHeaders& headers, Queues& queues, ChunkWrites& writes,
                const Legs& sends, const Legs& receives)
      : work_(work), plan_(work.plan), headers_(headers), queues_(queues), writes_(writes) {
    for (const Leg& leg : sends) {
      // Legs with the same pieces are packed once, and read by all their peers.
      if (out_.empty() || out_.back().leg->first != leg.first) {
        out_.emplace_back(&leg, readers_.size());
        out_.back().is_large =
            leg.bytes > std::max<Index>(tuning().small_bytes, QueueEntry::most_inside);
        if (out_.back().is_large) large_bytes_ += PayloadStore::padded(leg.bytes);
      }
      readers_.push_back(headers.reader(leg.peer));
      out_.back().end_reader = readers_.size();
    }
    for (const Leg& leg : receives) in_.emplace_back(&leg, headers.writer(leg.peer));
    reserve();
  }

  void begin(const CallHeaders& /*call_headers*/) override {
    reserve();
    packing_ = 0;
    for (Out& out : out_) {
      if (!out.is_large) open(out, queues_.make_payload(out.leg->bytes, has_room(out)));
    }
    if (large_bytes_ > 0) open_large_payloads();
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
    return progress_of(packing_ + unpacking_ == 0, moved);
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (const In& in : in_) {
      if (in.done < in.leg->bytes) ranks.push_back(in.leg->peer);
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
  };
  struct In {
    const Leg* leg;
    std::size_t writer;
    Index done = 0;
  };

  // A reader may still be at one call's payloads when the next are packed, so there is room for
  // both.
  void reserve() {
    if (large_bytes_ > 0) queues_.reserve(std::min(2 * large_bytes_, queues_.large_store_limit()));
  }

  bool has_room(const Out& out) {
    for (std::size_t i = out.first_reader; i < out.end_reader; ++i) {
      if (!headers_.has_room(readers_[i])) return false;
    }
    return true;
  }

  // They share one stretch, which is freed as a whole. Freed one by one, they would leave holes of
  // odd sizes, and the next run could outgrow what has been reserved.
  void open_large_payloads() {
    std::optional<Payload> part = queues_.make_stretch(large_bytes_);
    for (Out& out : out_) {
      if (!out.is_large) continue;
      const bool may_store = has_room(out);
      if (part && may_store) {
        part->bytes = out.leg->bytes;
        open(out, *part);
        part->data += PayloadStore::padded(part->bytes);
        part->place += PayloadStore::padded(part->bytes);
      } else {
        open(out, queues_.make_payload(out.leg->bytes, may_store));
      }
    }
  }

  /// Posts a payload's entries. A long one is packed afterwards, so that its readers can follow.
  void open(Out& out, const Payload& payload) {
    out.data = payload.data;
    out.done = 0;
    if (payload.payload_place == PayloadPlace::stored && payload.bytes > tuning().chunk_bytes) {
      ++packing_;
    } else if (payload.payload_place == PayloadPlace::stored) {
      pack_chunk(out);
    } else {
      pack(out, payload.bytes, Write::store);
    }
    for (std::size_t i = out.first_reader; i < out.end_reader; ++i) {
      headers_.post(readers_[i], payload, out.done);
    }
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
    const bool fits_cache = write_for(2 * large_bytes_) == Write::store;
    writes_.write(bytes, fits_cache, [&](Write write) { pack(out, bytes, write); });
  }

  // Payloads take turns, so that all of them read a stretch of the input while it is in cache.
  void pack_next_chunk() {
    do {
      turn_ = (turn_ + 1) % out_.size();
    } while (out_[turn_].done == out_[turn_].leg->bytes);
    Out& out = out_[turn_];
    pack_chunk(out);
    for (std::size_t i = out.first_reader; i < out.end_reader; ++i) {
      headers_.update(readers_[i], out.done);
    }
    if (out.done == out.leg->bytes) --packing_;
  }

  bool unpack(In& in) {
    const Leg& leg = *in.leg;
    const Arrival& arrival = headers_.accepted(in.writer);
    if (!arrival || !work_.may_write(leg.peer)) return false;
    if (arrival.entry->payload_bytes() != leg.bytes) report_length(leg, *arrival.entry);
    const Index ready = arrival.ready();
    const bool needs_all = plan_.collective.reduces() || plan_.transposes;
    if (ready <= in.done || (needs_all && ready < leg.bytes)) return false;
    if (plan_.collective.reduces()) {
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

  [[noreturn]] static void report_length(const Leg& leg, const QueueEntry& entry) {
    throw Mismatch(text("rank ", leg.peer, " sends ", entry.payload_bytes(),
                        " bytes through shared memory, but this rank expects ", leg.bytes));
  }

  Work& work_;
  const Plan& plan_;
  QueuedHeaders& headers_;
  Queues& queues_;
  ChunkWrites& writes_;
  SmallVector<Out, 4> out_;
  SmallVector<std::size_t, 4> readers_;
  SmallVector<In, 4> in_;
  Index large_bytes_ = 0;
  std::size_t packing_ = 0;
  std::size_t unpacking_ = 0;
  std::size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> SharedMemory::eagerly(Work& work, QueuedHeaders& headers,
                                                const Legs& sends, const Legs& receives) {
  return std::make_unique<EagerTransfer>(work, headers, memory_.queues, writes_, sends, receives);
}

}  // namespace riffle::detail
