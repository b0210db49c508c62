#include "comm/src/agreement/channels/queued_headers.hpp"

#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// In messages to one peer. Their copies then take at most 16 MiB.
constexpr std::uint64_t longest_lead = 1024;

}  // namespace

void QueuedHeaders::begin(const Invocation& invocation) {
  invocation_ = &invocation;
  const Signature* shown = nullptr;
  for (Out& out : out_) {
    if (out.signature != std::exchange(shown, out.signature))
      connections_.statuses->show(*out.signature);
    out.number = 0;
  }
  for (In& in : in_) {
    in.number = connections_.queues->queue_from(channel_, in.local_rank).expect();
    in.heard = in.accepted = {};
  }
  unheard_ = in_.size();
  undelivered_ = 0;
  has_payloads_ = false;
}

void QueuedHeaders::post(std::size_t reader, const Payload& payload, Index ready) {
  Out& out = out_[reader];
  Queues& queues = *connections_.queues;
  out.entry =
      queues.post(channel_, out.local_rank, invocation_->stamp(*out.signature), payload, ready);
  out.number = queues.queue_to(channel_, out.local_rank).posted();
  // A sender may run ahead of a full queue only so far, and only with short messages, so that its
  // memory stays bounded.
  out.awaits_reader =
      in_step_ ||
      (out.entry == nullptr &&
       (payload.bytes > tuning().small_bytes ||
        (out.number > longest_lead &&
         !queues.queue_to(channel_, out.local_rank).is_expected(out.number - longest_lead))));
  if (out.awaits_reader) ++undelivered_;
}

void QueuedHeaders::post_the_rest() {
  for (std::size_t i = 0; i < out_.size(); ++i) {
    if (out_[i].number == 0) post(i, {}, 0);
  }
}

Progress QueuedHeaders::listen(Verdict& verdict) {
  const std::size_t before = unheard_;
  for (In* in = in_.begin(); unheard_ > 0 && in != in_.end(); ++in) {
    if (in->heard) continue;
    in->heard = connections_.queues->find(channel_, in->local_rank, in->number);
    if (!in->heard) continue;
    --unheard_;
    has_payloads_ = has_payloads_ || in->heard.entry->payload_place != PayloadPlace::none;
    if (verdict.hear(*in->expected, Party::behind(in->heard.entry->header, in->rank, nullptr))) {
      in->accepted = in->heard;
    }
  }
  return unheard_ == 0 ? Progress::done : unheard_ < before ? Progress::moved : Progress::idle;
}

int QueuedHeaders::quitter() const {
  for (const In& in : in_) {
    if (in.heard.entry->withdrawn.load(std::memory_order_acquire)) return in.rank;
  }
  return -1;
}

void QueuedHeaders::release() {
  for (In& in : in_) {
    if (in.number == 0 || !in.heard) continue;
    connections_.queues->release(channel_, in.local_rank, std::exchange(in.number, 0), in.heard);
    in.accepted = {};
  }
}

bool QueuedHeaders::delivered() {
  for (Out* out = out_.begin(); undelivered_ > 0 && out != out_.end(); ++out) {
    if (!out->awaits_reader) continue;
    if (!connections_.queues->queue_to(channel_, out->local_rank).is_expected(out->number))
      return false;
    out->awaits_reader = false;
    --undelivered_;
  }
  return true;
}

void QueuedHeaders::add_absent(std::vector<int>& ranks) const {
  for (const In& in : in_) {
    if (!in.heard) ranks.push_back(in.rank);
  }
}

void QueuedHeaders::withdraw() noexcept {
  for (const Out& out : out_) {
    const bool still_there = out.number != 0 && out.entry != nullptr &&
                             out.entry->stamp.load() == static_cast<std::uint32_t>(out.number);
    if (still_there) out.entry->withdrawn.store(true, std::memory_order_release);
  }
}

}  // namespace riffle::detail
