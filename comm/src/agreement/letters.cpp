#include "comm/src/agreement/letters.hpp"

#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// In messages to one peer. Their copies then take at most 16 MiB.
constexpr std::uint64_t longest_lead = 1024;

}  // namespace

void Letters::begin(Occasion occasion) {
  occasion_ = occasion;
  const Signature* shown = nullptr;
  for (Out& out : out_) {
    if (out.signature != std::exchange(shown, out.signature)) links_.board->show(*out.signature);
    out.number = 0;
  }
  for (In& in : in_) {
    in.number = links_.mailbox->inbox(channel_, in.local_rank).expect();
    in.heard = in.accepted = {};
  }
  unheard_ = in_.size();
  undelivered_ = 0;
  has_parcels_ = false;
}

void Letters::post(std::size_t reader, const Parcel& parcel, Index ready) {
  Out& out = out_[reader];
  Mailbox& mailbox = *links_.mailbox;
  out.letter =
      mailbox.post(channel_, out.local_rank, occasion_.stamp(*out.signature), parcel, ready);
  out.number = mailbox.outbox(channel_, out.local_rank).posted();
  // A sender may run ahead of a full queue only so far, and only with short messages, so that its
  // memory stays bounded.
  out.awaits_reader =
      in_step_ ||
      (out.letter == nullptr &&
       (parcel.bytes > tuning().small_bytes ||
        (out.number > longest_lead &&
         !mailbox.outbox(channel_, out.local_rank).is_expected(out.number - longest_lead))));
  if (out.awaits_reader) ++undelivered_;
}

void Letters::post_the_rest() {
  for (std::size_t i = 0; i < out_.size(); ++i) {
    if (out_[i].number == 0) post(i, {}, 0);
  }
}

Progress Letters::listen(Verdict& verdict) {
  const std::size_t before = unheard_;
  for (In* in = in_.begin(); unheard_ > 0 && in != in_.end(); ++in) {
    if (in->heard) continue;
    in->heard = links_.mailbox->find(channel_, in->local_rank, in->number);
    if (!in->heard) continue;
    --unheard_;
    has_parcels_ = has_parcels_ || in->heard.letter->enclosure != Enclosure::none;
    if (verdict.hear(*in->expected, {in->rank, in->heard.letter->header, nullptr})) {
      in->accepted = in->heard;
    }
  }
  return unheard_ == 0 ? Progress::done : unheard_ < before ? Progress::moved : Progress::idle;
}

int Letters::quitter() const {
  for (const In& in : in_) {
    if (in.heard.letter->withdrawn.load(std::memory_order_acquire)) return in.rank;
  }
  return -1;
}

void Letters::release() {
  for (In& in : in_) {
    if (in.number == 0 || !in.heard) continue;
    links_.mailbox->release(channel_, in.local_rank, std::exchange(in.number, 0), in.heard);
    in.accepted = {};
  }
}

bool Letters::delivered() {
  for (Out* out = out_.begin(); undelivered_ > 0 && out != out_.end(); ++out) {
    if (!out->awaits_reader) continue;
    if (!links_.mailbox->outbox(channel_, out->local_rank).is_expected(out->number)) return false;
    out->awaits_reader = false;
    --undelivered_;
  }
  return true;
}

void Letters::add_absent(std::vector<int>& ranks) const {
  for (const In& in : in_) {
    if (!in.heard) ranks.push_back(in.rank);
  }
}

void Letters::withdraw() noexcept {
  for (const Out& out : out_) {
    const bool still_there = out.number != 0 && out.letter != nullptr &&
                             out.letter->stamp.load() == static_cast<std::uint32_t>(out.number);
    if (still_there) out.letter->withdrawn.store(true, std::memory_order_release);
  }
}

}  // namespace riffle::detail
