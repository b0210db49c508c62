#include "comm/src/transport/native_buffers.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail {

/// A rank's part of one tensor.
struct RankPart {
  int rank;
  const Region* region;
};
using RankParts = RecycledVector<RankPart>;

namespace {

/// The pieces of one direction, by tensor and then in rank order. Ranks that share a leg count
/// once.
RecycledVector<RankParts> by_tensor(const Plan& plan, const Legs& legs, const Leg& own) {
  RecycledVector<RankParts> tensors;
  int last_first = -1;
  const auto add = [&](const Leg& leg) {
    if (leg.count == 0 || std::exchange(last_first, leg.first) == leg.first) return;
    for (const Piece& piece : plan.pieces_of(leg)) {
      tensors.resize(std::max<std::size_t>(tensors.size(), piece.tensor + 1));
      tensors[piece.tensor].push_back({leg.peer, &piece.region});
    }
  };
  const Leg* const above = std::partition_point(legs.begin(), legs.end(),
                                                [&](const Leg& leg) { return leg.peer < plan.me; });
  std::for_each(legs.begin(), above, add);
  add(own);
  std::for_each(above, legs.end(), add);
  return tensors;
}

Index longest_of(const RankParts& parts) {
  Index longest = 0;
  for (const RankPart& part : parts) longest = std::max(longest, part.region->bytes);
  return longest;
}

}  // namespace

bool has_nearly_equal_parts(const Collective& collective, int ranks) {
  constexpr Index negligible_bytes = Index{64} << 10;
  return collective.longest_part <=
         (collective.bytes + collective.bytes / 8 + negligible_bytes) / ranks;
}

/// Where the parts of one tensor lie in a collective's input or output.
struct NativeBuffers::Side {
  /// Each part is at its rank's multiple of `pitch`. With one slot, the only part is at the start.
  Side(const RankParts& its_parts, Index pitch, int slots)
      : parts(its_parts), bytes(pitch * slots) {
    for (const RankPart& part : parts) offsets.push_back(slots > 1 ? part.rank * pitch : 0);
  }
  /// They follow each other, at multiples of `alignment`.
  Side(const RankParts& its_parts, Index alignment) : parts(its_parts) {
    for (const RankPart& part : parts) {
      offsets.push_back(round_up(bytes, alignment));
      bytes = offsets.back() + part.region->bytes;
    }
  }

  /// The tensor's own memory, if that is all of the buffer; else null.
  std::byte* in_tensor(Index alignment) const {
    std::byte* const start = parts.empty() ? nullptr : parts[0].region->consecutive();
    Index end = 0;
    for (std::size_t i = 0; start != nullptr && i < parts.size(); ++i) {
      if (offsets[i] != end || parts[i].region->consecutive() != start + end) return nullptr;
      end += parts[i].region->bytes;
    }
    return end == bytes && is_aligned(start, alignment) ? start : nullptr;
  }

  const RankParts& parts;
  RecycledVector<Index> offsets;
  Index bytes = 0;
};

std::byte* NativeBuffers::stage(const Side& side, std::byte* staging, bool is_input, Write write) {
  for (std::size_t i = 0; i < side.parts.size(); ++i) {
    const Region& region = *side.parts[i].region;
    const Place flat = Place::at(staging + side.offsets[i]);
    is_input ? packs_.push_back({Place::in(region), flat, region.bytes})
             : unpacks_.push_back({flat, Place::in(region), region.bytes, write});
  }
  return staging;
}

NativeBuffers::NativeBuffers(const Plan& plan, bool direct, Index alignment, Pool& pool) {
  const Collective::Kind kind = plan.collective.kind;
  const bool gathers = kind == Collective::all_gather;
  const bool scatters = kind == Collective::reduce_scatter;
  const bool pads = gathers || (scatters && has_nearly_equal_parts(plan.collective, plan.ranks));
  const auto lease = [&](Index bytes) { return staging_.emplace_back(pool.lease(bytes)).data(); };
  RecycledVector<RankParts> inputs = by_tensor(plan, plan.sends, plan.own_from);
  RecycledVector<RankParts> outputs = by_tensor(plan, plan.receives, plan.own_to);
  inputs.resize(std::max(inputs.size(), outputs.size()));
  outputs.resize(inputs.size());
  for (std::size_t tensor = 0; tensor < inputs.size(); ++tensor) {
    const RankParts& terms = inputs[tensor];
    const RankParts& results = outputs[tensor];
    if (terms.empty() && results.empty()) continue;
    const Index pitch = longest_of(gathers ? results : terms);
    const Side in = pads ? Side(terms, pitch, scatters ? plan.ranks : 1) : Side(terms, alignment);
    const Side out = pads ? Side(results, pitch, gathers ? plan.ranks : 1) : Side(results, 1);
    Item& item =
        items_.emplace_back(Item{real_part((terms.empty() ? results : terms)[0].region->type),
                                 direct ? in.in_tensor(alignment) : nullptr,
                                 direct ? out.in_tensor(alignment) : nullptr,
                                 in.bytes,
                                 out.bytes,
                                 {}});
    if (scatters && !pads) {
      item.parts.resize(plan.ranks);
      for (const auto& [rank, region] : terms) item.parts[rank] = region->bytes;
    }
    const bool stages_in = item.in == nullptr;
    if (stages_in) item.in = stage(in, lease(in.bytes), true, Write::store);
    if (item.out != nullptr || out.bytes == 0) continue;
    const bool works_in_place = stages_in && plan.collective.reduces() && !scatters;
    item.out = stage(out, works_in_place ? item.in : lease(out.bytes), false, plan.write);
  }
}

}  // namespace riffle::detail
