#pragma once

#include "comm/src/plan/plan.hpp"
#include "comm/src/stages/rounds.hpp"

// Which itinerary suits what. Each choice is from what all ranks have in common.
namespace riffle::detail {

/// For data whose bytes cost less than its messages.
Itinerary itinerary_for_tiny(const Nodes& nodes);
/// For gathering parts, or reducing to them, that have so many bytes together.
Itinerary itinerary_for_parts(const Nodes& nodes, Index bytes);
/// For spreading long parts that the ranks of one node hold, or reducing to them.
Itinerary itinerary_for_root(const Nodes& nodes, Index bytes);
/// For handing on the short legs of a plan.
Itinerary itinerary_for_legs(const Nodes& nodes, const Collective& collective);
/// The longest leg that gains from being handed on, on nodes of up to `widest` ranks.
Index longest_relayed_leg(int ranks, int widest, const Collective& collective);

}  // namespace riffle::detail
