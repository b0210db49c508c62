#include "comm/src/transport/wire.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

Wire::Wire(const Plan& plan, const std::vector<const Leg*>& legs, const Options& options,
           Pool& pool)
    : plan_(plan), sending_(options.sending) {
  for (const Leg* leg : legs) cut(*leg, options);
  stage(options, pool);
}

void Wire::cut(const Leg& leg, const Options& options) {
  const bool direct = options.direct && (sending_ || plan_.write <= Write::stream);
  bool last_is_small = false;
  for (int i = leg.first; i < leg.first + leg.count; ++i) {
    const auto& [region, start] = plan_.pieces[i];
    const bool small = region.bytes < tuning().coalesce_bytes;
    if (small && last_is_small &&
        start + region.bytes - messages_.back().offset <= options.message_bytes) {
      Message& last = messages_.back();
      last = {&leg, last.offset, start + region.bytes - last.offset, nullptr, true, true};
      continue;
    }
    for (Index offset = 0; offset < region.bytes;) {
      const Index bytes = std::min(options.message_bytes, region.bytes - offset);
      std::byte* const data = direct ? region.consecutive(offset, bytes) : nullptr;
      messages_.push_back({&leg, start + offset, bytes, data, data == nullptr, data == nullptr});
      offset += bytes;
    }
    last_is_small = small;
  }
}

void Wire::stage(const Options& options, Pool& pool) {
  Index largest = 0;
  for (const Message& message : messages_) {
    if (message.staged) largest = std::max(largest, round_up(message.bytes, 64));
  }
  // Enough under way to keep a network busy, and little enough staging to stay in cache.
  const Index most =
      largest == 0 ? 64 : std::clamp<Index>(4 * options.message_bytes / largest, 4, 64);
  window_ = options.bounded ? std::min<std::size_t>(most, size()) : size();

  std::vector<Index> offsets(size());
  Index total = 0;
  std::size_t leg_start = 0;
  std::size_t per_leg = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    Message& message = messages_[i];
    if (message.leg != messages_[leg_start].leg) {
      per_leg = message.leg->first == messages_[leg_start].leg->first ? i - leg_start : 0;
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
      offsets[i] = round_up(total, 16);
      total = offsets[i] + message.bytes;
    }
  }
  staging_ = pool.lease(total);
  for (std::size_t i = 0; i < size(); ++i) {
    if (messages_[i].staged) messages_[i].data = staging_.data() + offsets[i];
  }
}

void Wire::add_copies(std::size_t i, std::vector<Copy>& batch) const {
  const Message& message = messages_[i];
  if (!message.packs) return;
  plan_.for_each_piece(*message.leg, message.offset, message.bytes,
                       [&](const Region& region, Index offset, Index at, Index bytes) {
                         const Place tensor = Place::in(region, offset);
                         const Place staging = Place::at(message.data + at);
                         batch.push_back(sending_ ? Copy{tensor, staging, bytes}
                                                  : Copy{staging, tensor, bytes, plan_.write});
                       });
}

}  // namespace riffle::detail
