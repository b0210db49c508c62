#include "comm/src/transport/native_buffers.hpp"

#include "core/src/scalars.hpp"

namespace riffle::detail {
namespace {

Index total_bytes(const std::vector<Region>& regions) {
  Index bytes = 0;
  for (const Region& region : regions) bytes += region.bytes;
  return bytes;
}

std::byte* end_to_end(const std::vector<Region>& regions) {
  std::byte* start = nullptr;
  Index bytes = 0;
  for (const Region& region : regions) {
    if (region.bytes == 0) continue;
    std::byte* const address = region.consecutive();
    if (address == nullptr || (bytes > 0 && address != start + bytes)) return nullptr;
    if (bytes == 0) start = address;
    bytes += region.bytes;
  }
  return start;
}

}  // namespace

NativeBuffers::NativeBuffers(const Plan& plan, bool direct, Pool& pool) {
  if (!plan.native) return;
  const bool reuses =
      plan.native->kind == Native::all_reduce || plan.native->kind == Native::reduce;
  for (const Native::Item& regions : plan.native->items) {
    const Region& any = regions.in.empty() ? regions.out[0] : regions.in[0];
    Item item{real_part(any.type),
              direct ? end_to_end(regions.in) : nullptr,
              direct ? end_to_end(regions.out) : nullptr,
              total_bytes(regions.in),
              total_bytes(regions.out),
              &regions};
    if (item.in_bytes + item.out_bytes == 0) continue;
    const bool stages_in = item.in == nullptr;
    if (stages_in) {
      std::byte* at = item.in = staging_.emplace_back(pool.lease(item.in_bytes)).data();
      for (const Region& region : regions.in) {
        if (region.bytes > 0) packs.push_back({Place::in(region), Place::at(at), region.bytes});
        at += region.bytes;
      }
    }
    if (item.out == nullptr && item.out_bytes > 0) {
      std::byte* at = item.out =
          stages_in && reuses ? item.in : staging_.emplace_back(pool.lease(item.out_bytes)).data();
      for (const Region& region : regions.out) {
        if (region.bytes > 0)
          unpacks.push_back({Place::at(at), Place::in(region), region.bytes, plan.write});
        at += region.bytes;
      }
    }
    items.push_back(item);
  }
}

}  // namespace riffle::detail
