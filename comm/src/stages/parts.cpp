#include "comm/src/stages/parts.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

Parts::Parts(const Plan& plan, const Legs& legs, const Leg& own)
    : all_(plan.pieces), places_(plan.ranks) {
  for (const Leg& leg : legs) places_[leg.peer] = {leg.first, leg.count};
  places_[plan.me] = {own.first, own.count};
}

Parts::Parts(const Plan& plan, const Leg& leg, Index begin, Index bytes, Span<int> holders)
    : places_(plan.ranks) {
  const Index unit = round_up(tuning().least_part_bytes, piece_alignment);
  const Index units = divide_up(bytes, unit);
  Index start = 0;
  for (Index i = 0; i < size_of(holders); ++i) {
    const Index end = std::min(units * (i + 1) / size_of(holders) * unit, bytes);
    if (end == start) continue;
    const auto first = static_cast<int>(cut_.size());
    plan.for_each_piece(leg, begin + start, end - start,
                        [&](const Region& region, Index offset, Index /*at*/, Index size) {
                          cut_.emplace_back(region.slice(offset, size));
                        });
    places_[holders[i]] = {first, static_cast<int>(cut_.size()) - first};
    start = end;
  }
  all_ = cut_;
}

}  // namespace riffle::detail
