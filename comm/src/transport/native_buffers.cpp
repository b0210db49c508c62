#include "comm/src/transport/native_buffers.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail {
namespace {

struct Part {
  int rank;
  const Region* region;
};
using Parts = RecycledVector<Part>;

/// The pieces of one direction, by tensor and then in rank order. Ranks that share a leg count
/// once.
RecycledVector<Parts> by_tensor(const Plan& plan, const Legs& legs, const Leg& own) {
  RecycledVector<Parts> tensors;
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

/// With each part padded to a multiple of `pitch`.
Index total_bytes(const Parts& parts, Index pitch = 1) {
  Index bytes = 0;
  for (const Part& part : parts) bytes += round_up(part.region->bytes, pitch);
  return bytes;
}

std::byte* end_to_end(const Parts& parts, Index alignment, Index pitch = 1) {
  std::byte* start = nullptr;
  Index bytes = 0;
  for (const auto& [rank, region] : parts) {
    std::byte* const address = region->consecutive();
    if (address == nullptr || (bytes > 0 && address != start + bytes)) return nullptr;
    if (bytes == 0) start = address;
    bytes += round_up(region->bytes, pitch);
  }
  return is_aligned(start, alignment) ? start : nullptr;
}

}  // namespace

NativeBuffers::NativeBuffers(const Plan& plan, bool direct, Index alignment, Pool& pool) {
  const Collective::Kind kind = plan.collective.kind;
  // MPI's `all_reduce` would have to copy the input again, so as not to be in place on some ranks.
  const bool may_share =
      kind == Collective::reduce || (kind == Collective::all_reduce && alignment == nccl_alignment);
  RecycledVector<Parts> inputs = by_tensor(plan, plan.sends, plan.own_from);
  RecycledVector<Parts> outputs = by_tensor(plan, plan.receives, plan.own_to);
  inputs.resize(std::max(inputs.size(), outputs.size()));
  outputs.resize(inputs.size());
  for (std::size_t tensor = 0; tensor < inputs.size(); ++tensor) {
    const Parts& in = inputs[tensor];
    const Parts& out = outputs[tensor];
    if (in.empty() && out.empty()) continue;
    Item item{real_part((in.empty() ? out : in)[0].region->type),
              nullptr,
              direct ? end_to_end(out, alignment) : nullptr,
              total_bytes(in),
              total_bytes(out),
              {}};
    if (kind == Collective::reduce_scatter) {
      item.parts.resize(plan.ranks);
      for (const auto& [rank, region] : in) item.parts[rank] = region->bytes;
    }
    const Index pitch = item.has_equal_parts() ? 1 : alignment;
    if (direct) item.in = end_to_end(in, alignment, pitch);
    const bool stages_in = item.in == nullptr;
    if (stages_in) {
      std::byte* at = item.in = staging_.emplace_back(pool.lease(total_bytes(in, pitch))).data();
      for (const auto& [rank, region] : in) {
        packs_.push_back({Place::in(*region), Place::at(at), region->bytes});
        at += round_up(region->bytes, pitch);
      }
    }
    if (item.out == nullptr && item.out_bytes > 0) {
      std::byte* at = item.out = stages_in && may_share
                                     ? item.in
                                     : staging_.emplace_back(pool.lease(item.out_bytes)).data();
      for (const auto& [rank, region] : out) {
        unpacks_.push_back({Place::at(at), Place::in(*region), region->bytes, plan.write});
        at += region->bytes;
      }
    }
    items_.push_back(std::move(item));
  }
}

}  // namespace riffle::detail
