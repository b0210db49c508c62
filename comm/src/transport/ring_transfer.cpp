// Streams legs through shared memory: the sender packs a chunk that fits the cache, and the
// receiver unpacks it while it is there. Where it pays, a leg of long runs is lent instead.
#include "comm/src/group_state.hpp"
#include "comm/src/transport/loan.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

class RingTransfer final : public Transfer {
 public:
  explicit RingTransfer(Context& context)
      : context_(context), plan_(context.plan), ring_(context.group.shared->ring()) {
    const std::vector<int>& local_rank_of = context.group.local_rank_of;
    readers_.reserve(plan_.sends.size());
    for (const Leg* leg : staggered(plan_, true)) {
      if (local_rank_of[leg->peer] < 0) continue;
      // Legs with the same pieces are packed once, and read by all their peers.
      if (out_.empty() || out_.back().leg->first != leg->first) {
        out_.push_back({leg, 0, static_cast<int>(readers_.size()), 0});
        to_send_ += leg->bytes;
      }
      readers_.push_back(local_rank_of[leg->peer]);
      ++out_.back().count;
    }
    for (const Leg& leg : plan_.receives) {
      if (local_rank_of[leg.peer] >= 0) in_.push_back({&leg, 0, local_rank_of[leg.peer], 1});
    }
  }

  Progress advance(bool agreed) override {
    const bool reclaimed = reclaim_loans();
    const bool sent = send_one() || reclaimed;
    const bool received = agreed && receive();
    if (out_.empty() && lent_.empty() && in_.empty()) return Progress::done;
    return sent || received ? Progress::moved : Progress::idle;
  }

  void add_awaited(std::vector<int>& ranks) const override {
    for (const auto* streams : {&out_, &in_}) {
      for (const Cursor& cursor : *streams) ranks.push_back(cursor.leg->peer);
    }
    for (const Lent& lent : lent_) ranks.push_back(lent.cursor.leg->peer);
  }

  void cancel() noexcept override {
    for (const Lent& lent : lent_) lent.loan->withdraw();
    lent_.clear();
  }

 private:
  static constexpr Index ring_bytes = Ring::slots * Ring::slot_bytes;

  struct Cursor {
    const Leg* leg;
    Index done;
    int first;  ///< Sending: where its readers start in `readers_`. Receiving: the sender.
    int count;
    bool was_lent = false;

    Index next_chunk() const { return std::min(tuning().chunk_bytes, leg->bytes - done); }
  };

  struct Lent {
    Cursor cursor;
    Loan* loan;
    int slot;
  };

  // The ring wins past a few MiB, when a chunk is packed once for many, and when the
  // sender has nothing better to do than to pack the next chunk while the last is read.
  bool worth_lending(const Cursor& cursor) const {
    const Index bytes = cursor.leg->bytes;
    return bytes >= tuning().loan_bytes && !cursor.was_lent && cursor.done == 0 &&
           cursor.count == 1 && !plan_.ordered && context_.group.shared->peer_memory() &&
           plan_.bytes_out <= 32 * tuning().chunk_bytes &&
           (plan_.bytes_in > 0 || bytes <= 2 * tuning().chunk_bytes);
  }

  bool lend(std::byte* slot) {
    Cursor& cursor = out_[turn_];
    Loan* const loan = worth_lending(cursor) ? Loan::offer(slot, plan_, *cursor.leg) : nullptr;
    if (loan == nullptr) return false;
    cursor.was_lent = true;
    lent_.push_back({cursor, loan, 0});
    lent_.back().slot = ring_.lend(readers_[cursor.first]);
    out_.erase(out_.begin() + static_cast<std::ptrdiff_t>(turn_));
    return true;
  }

  bool reclaim_loans() {
    const auto back = std::find_if(lent_.begin(), lent_.end(),
                                   [&](const Lent& lent) { return ring_.reclaim(lent.slot); });
    if (back == lent_.end()) return false;
    Cursor cursor = back->cursor;
    cursor.done = back->loan->taken();
    sent_ += cursor.done;
    lent_.erase(back);
    if (cursor.done < cursor.leg->bytes) out_.push_back(cursor);
    return true;
  }

  // Peers take turns, and the own part keeps pace, so that all of them read a stretch of the input
  // while it is in cache. In rank order, one peer is served at a time: a receiver that is not
  // ready for this sender would otherwise hold slots for ever.
  bool send_one() {
    std::byte* const slot = out_.empty() ? nullptr : ring_.try_fill(to_send_ > ring_bytes);
    if (slot == nullptr) return false;
    turn_ = plan_.ordered || turn_ >= out_.size() ? 0 : turn_;
    if (lend(slot)) return true;
    Cursor& cursor = out_[turn_];
    const Index bytes = cursor.next_chunk();
    sent_ += bytes;
    if (!plan_.ordered && to_send_ > bytes) pace_own_part();
    context_.group.shared->slot_writes().write(bytes, to_send_ <= ring_bytes, [&](Write write) {
      plan_.for_each_piece(
          *cursor.leg, cursor.done, bytes,
          [&](const Region& region, Index offset, Index at, Index size) {
            context_.host.copy({Place::in(region, offset), Place::at(slot + at), size, write});
          });
    });
    ring_.post(&readers_[cursor.first], cursor.count);
    cursor.done += bytes;
    if (cursor.done == cursor.leg->bytes) {
      out_.erase(out_.begin() + static_cast<std::ptrdiff_t>(turn_));
    } else {
      ++turn_;
    }
    return true;
  }

  void pace_own_part() {
    const double share = static_cast<double>(sent_) / static_cast<double>(to_send_);
    const auto due = static_cast<Index>(share * static_cast<double>(context_.own_bytes()));
    context_.copy_own(std::min(due - context_.own_bytes_copied(), 64 * tuning().chunk_bytes));
  }

  bool receive() {
    bool moved = false;
    for (auto cursor = in_.begin(); cursor != in_.end();) {
      if (plan_.ordered && cursor->leg->peer > plan_.me &&
          context_.copy_own(tuning().chunk_bytes)) {
        return true;
      }
      if (std::byte* const slot = ring_.peek(cursor->first)) {
        cursor->done +=
            ring_.is_lent(cursor->first) ? borrow(*cursor, slot) : unpack(*cursor, slot);
        ring_.release(cursor->first);
        moved = true;
      }
      cursor = cursor->done == cursor->leg->bytes ? in_.erase(cursor) : cursor + 1;
      if (plan_.ordered) break;
    }
    return moved;
  }

  Index unpack(const Cursor& cursor, const std::byte* slot) const {
    plan_.for_each_piece(
        *cursor.leg, cursor.done, cursor.next_chunk(),
        [&](const Region& region, Index offset, Index at, Index size) {
          context_.host.copy({Place::at(slot + at), Place::in(region, offset), size, plan_.write});
        });
    return cursor.next_chunk();
  }

  Index borrow(const Cursor& cursor, std::byte* slot) const {
    return reinterpret_cast<Loan*>(slot)->take(context_, *cursor.leg, ring_.spare());
  }

  Context& context_;
  const Plan& plan_;
  Ring& ring_;
  std::vector<Cursor> out_;
  std::vector<Lent> lent_;
  std::vector<Cursor> in_;
  std::vector<int> readers_;
  std::size_t turn_ = 0;
  Index to_send_ = 0;
  Index sent_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> start_ring(Context& context) {
  return std::make_unique<RingTransfer>(context);
}

}  // namespace riffle::detail
