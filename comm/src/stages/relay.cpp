#include "comm/src/stages/relay.hpp"

namespace riffle::detail {

static_assert(sizeof(Relay::Parcel) == 8);

std::byte* Relay::label(std::byte* place, int source, int destination, Index bytes) {
  constexpr std::uint64_t rank_bits = (1U << 24) - 1;
  new (place) Parcel{static_cast<std::uint64_t>(source) & rank_bits,
                     static_cast<std::uint64_t>(destination) & rank_bits,
                     static_cast<std::uint16_t>(bytes)};
  return place + sizeof(Parcel);
}

void Relay::take(Span<std::byte> bundle) {
  for (const std::byte* at = bundle.begin(); at < bundle.end();
       at += room_for(held_.back()->bytes)) {
    held_.push_back(reinterpret_cast<const Parcel*>(at));
  }
}

void Relay::sort_for(const Round& round) {
  const std::size_t hops = round.sends.size();
  if (bundles_.size() < hops) bundles_.resize(hops);
  for (Bundle& bundle : bundles_) {
    bundle.bytes = 0;
    bundle.parcels.clear();
  }
  std::size_t hop = 0;
  const auto leaves = [&](const Parcel* parcel) {
    const int node = nodes_.node_of(parcel->destination());
    const int lane = nodes_.lane_of(parcel->destination());
    // A parcel mostly takes the same hop as the one before it, or the next.
    for (std::size_t tried = 0; tried < hops; ++tried, hop = hop + 1 < hops ? hop + 1 : 0) {
      const RankBox& box = round.sends[hop].ranks;
      const bool takes_it =
          lattice_ != nullptr
              ? lattice_->leads_to(round.axis, round.sends[hop].peer, parcel->destination())
              : box.nodes.contains(node) && box.lanes.contains(lane) && !box.except.contains(node);
      if (!takes_it) continue;
      bundles_[hop].bytes += room_for(parcel->bytes);
      bundles_[hop].parcels.push_back(parcel);
      return true;
    }
    return false;
  };
  held_.erase(std::remove_if(held_.begin(), held_.end(), leaves), held_.end());
}

void Relay::write_bundle(std::size_t hop, std::byte* to) const {
  for (const Parcel* parcel : bundles_[hop].parcels) {
    to = std::copy_n(reinterpret_cast<const std::byte*>(parcel), room_for(parcel->bytes), to);
  }
}

Span<const Relay::Parcel*> Relay::delivered() {
  // Those of one source have come in one bundle.
  std::sort(held_.begin(), held_.end(), [](const Parcel* a, const Parcel* b) {
    return a->source() != b->source() ? a->source() < b->source() : a < b;
  });
  return held_;
}

}  // namespace riffle::detail
