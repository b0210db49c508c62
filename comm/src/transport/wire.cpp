#include "comm/src/transport/wire.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

// A bounded wire keeps enough under way to fill a network's pipe, and little enough staging to stay
// in cache: four full messages, or up to 64 shorter ones.
constexpr Index smallest_window = 4;
constexpr Index largest_window = 64;
/// A piece that would need more messages gets longer ones, so that their list stays small.
constexpr Index most_messages = Index{1} << 16;
constexpr Index staging_alignment = 64;

}  // namespace

Wire::Wire(const Plan& plan, const Legs& legs, const Options& options, Pool& pool)
    : plan_(plan), sending_(options.sending) {
  for (const Leg& leg : legs) cut(leg, options);
  stage(options, pool);
}

void Wire::cut(const Leg& leg, const Options& options) {
  const bool direct = options.direct && leg.bytes >= options.least_direct_leg &&
                      (sending_ || plan_.write <= Write::stream);
  bool last_is_small = false;
  for (const Piece& piece : plan_.pieces_of(leg)) {
    const Region& region = piece.region;
    const bool small = region.bytes < tuning().coalesce_bytes;
    const bool would_join =
        piece.offset > 0 && (options.joins_large ? small || last_is_small : small && last_is_small);
    last_is_small = small;
    const Index end = piece.offset + region.bytes;
    if (would_join && end - messages_.back().offset <= options.message_bytes) {
      Message& last = messages_.back();
      last = {&leg, last.offset, end - last.offset, {}, true, true, true};
      continue;
    }
    const Index longest =
        std::max(options.message_bytes, round_up(region.bytes / most_messages, piece_alignment));
    for (Index offset = 0; offset < region.bytes;) {
      const Index bytes = std::min(longest, region.bytes - offset);
      std::byte* data = direct ? region.consecutive(offset, bytes) : nullptr;
      if (!is_aligned(data, options.alignment)) data = nullptr;
      messages_.push_back({&leg, piece.offset + offset, bytes, {region, data}, !data, !data});
      offset += bytes;
    }
  }
}

void Wire::stage(const Options& options, Pool& pool) {
  Index largest = 0;
  for (const Message& message : messages_) {
    if (message.staged) largest = std::max(largest, round_up(message.bytes, staging_alignment));
  }
  window_ = size();
  if (options.bounded) {
    const Index fitting =
        largest == 0 ? largest_window : smallest_window * options.message_bytes / largest;
    window_ = std::min<std::size_t>(std::clamp(fitting, smallest_window, largest_window), size());
  }
  if (largest == 0) return;

  RecycledVector<Index> offsets(size());
  Index total = 0;
  std::size_t leg_start = 0;
  std::size_t per_leg = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    Message& message = messages_[i];
    if (message.leg != messages_[leg_start].leg) {
      const bool repeats = sending_ && message.leg->first == messages_[leg_start].leg->first;
      per_leg = repeats ? i - leg_start : 0;
      leg_start = i;
    }
    if (!message.staged) continue;
    if (window_ < size()) {
      offsets[i] = static_cast<Index>(i % window_) * largest;
      total = std::max(total, offsets[i] + largest);
    } else if (per_leg > 0) {
      offsets[i] = offsets[i - per_leg];
      message.packs = false;
    } else {
      offsets[i] = round_up(total, piece_alignment);
      total = offsets[i] + message.bytes;
    }
  }
  staging_ = pool.lease(total);
  for (std::size_t i = 0; i < size(); ++i) {
    if (messages_[i].staged) messages_[i].data = Address(staging_.data() + offsets[i]);
  }
}

void Wire::add_window(const Leg& leg, Index offset, Index bytes, std::byte* staging,
                      Jobs& jobs) const {
  plan_.for_each_piece(leg, offset, bytes, [&](const Region& region, Index in, Index at, Index n) {
    const Place tensor = Place::in(region, in);
    const Place flat = Place::at(staging + at);
    jobs.add(sending_ ? Copy{tensor, flat, n} : Copy{flat, tensor, n, plan_.write});
  });
}

void Wire::add_copies(std::size_t begin, std::size_t end, Jobs& jobs) const {
  for (std::size_t i = begin; i < end; ++i) {
    const Message& message = messages_[i];
    if (message.packs)
      add_window(*message.leg, message.offset, message.bytes, message.data.get(), jobs);
  }
}

void Wire::add_batches(Index batch_bytes, Jobs& jobs) {
  for (std::size_t begin = 0, end = 0; begin < size(); begin = end) {
    Index bytes = 0;
    do {
      if (messages_[end].packs) bytes += messages_[end].bytes;
    } while (++end < size() && bytes < batch_bytes);
    add_copies(begin, end, jobs);
    batches_.push_back({end, jobs.close()});
  }
}

void Wire::add_whole_legs(bool unpacks, Jobs& jobs) {
  for (std::size_t begin = 0, end = 0; begin < size(); begin = end) {
    const Leg& leg = *messages_[begin].leg;
    while (end < size() && messages_[end].leg == &leg) ++end;
    if (unpacks) add_window(leg, 0, leg.bytes, messages_[begin].data.get(), jobs);
    batches_.push_back({end, jobs.close()});
  }
}

}  // namespace riffle::detail
