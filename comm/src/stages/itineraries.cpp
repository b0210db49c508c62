#include "comm/src/stages/itineraries.hpp"

#include "comm/src/stages/relay.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// The most peers of a round whose messages are long enough to hide their number.
constexpr int wide_radix = 32;
/// Every rank of a node gets a term from each node of a round, so their number is bounded.
constexpr int most_terms = 64;

}  // namespace

Itinerary itinerary_for_tiny(const Nodes& nodes) {
  const int radix = tuning().stage_radix;
  // Two or three nodes would spend longer on sharing what they have fetched than they save.
  if ((nodes.count() == 2 || nodes.count() == 3) && nodes.narrowest() == nodes.widest()) {
    return {Itinerary::lanes_first, radix, radix};
  }
  return {Itinerary::node_first, std::min(radix * nodes.narrowest(), most_terms), radix};
}

Itinerary itinerary_for_parts(const Nodes& nodes, Index bytes) {
  const Index part = bytes / nodes.ranks();
  if (part <= tuning().tiny_part_bytes) return itinerary_for_tiny(nodes);
  const int radix = tuning().stage_radix;
  // With one rank on each node there is nothing to overlap.
  const bool is_long = part >= tuning().long_part_bytes;
  if (nodes.widest() == 1) return {Itinerary::lanes_first, is_long ? 2 * radix : radix, radix};
  // Each round of it costs a message to every rank of the node, which the time on the network that
  // it hides must pay for.
  int rounds = 1;
  while (Index{1} << (rounds - 1) < nodes.count()) ++rounds;
  const bool overlaps = nodes.count() == 1
                            ? is_long
                            : part * (nodes.count() - 1) >= 2 * rounds * tuning().long_part_bytes;
  return overlaps ? Itinerary{Itinerary::overlapped, 2, radix}
                  : Itinerary{Itinerary::lanes_first, radix, radix};
}

Itinerary itinerary_for_root(const Nodes& nodes, Index bytes) {
  const int radix = tuning().stage_radix;
  // A node sends a lane's part once for each child, so long parts take a deeper tree.
  const bool is_long = bytes / nodes.widest() >= tuning().long_part_bytes;
  return {Itinerary::lanes_first, is_long ? 2 : radix, is_long ? wide_radix : radix};
}

Itinerary itinerary_for_legs(const Nodes& nodes, const Collective& collective) {
  const Index part = collective.bytes / nodes.ranks();
  const bool is_known = collective.bytes > 0;
  const bool is_tiny = collective.is_rooted()
                           ? part <= tuning().tiny_part_bytes / 2
                           : part * nodes.widest() * nodes.widest() <= tuning().node_pair_bytes;
  if (collective.kind == Collective::none || collective.knows_all_parts() ||
      (is_known && is_tiny) ||
      part > longest_relayed_leg(nodes.ranks(), nodes.widest(), collective)) {
    return itinerary_for_tiny(nodes);
  }
  if (collective.is_rooted()) {
    // A long bundle waits for its length to arrive first, so a level costs more than usual.
    const int radix = 2 * tuning().stage_radix;
    return {Itinerary::lanes_first, radix, radix};
  }
  const bool copies_cost_most = !is_known || collective.bytes > 2 * tuning().small_bytes;
  return {Itinerary::lanes_first, wide_radix, copies_cost_most ? wide_radix : tuning().stage_radix};
}

Index longest_relayed_leg(int ranks, int widest, const Collective& collective) {
  // All ranks of a node share its link, but a root has it to itself. Among a few ranks, it has few
  // messages to save.
  const bool are_few = ranks <= 2 * tuning().one_round_ranks;
  const Index shares = !collective.is_rooted() ? widest + 3 : are_few ? 5 : 1;
  return std::min(tuning().relayed_bytes / shares, Relay::longest_parcel);
}

}  // namespace riffle::detail
