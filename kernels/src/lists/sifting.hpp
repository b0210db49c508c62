#pragma once

#include "kernels/src/lists/mirrored.hpp"

// Finds where a rank's particles go. One pass sets aside those that are well inside its box, and
// all that follows takes time in proportion to the others.
namespace riffle::detail {

/// The copies of particles that go somewhere, in order of rank, then of row, and then of image.
struct Copies {
  std::optional<Index> lost;  ///< A particle that is nowhere. If there is one, the rest is not set.
  std::vector<Index> counts;  ///< For each rank.
  MirroredRows rows;
  List<double> shifts;  ///< For ghosts, one for each axis of each copy.
};

/// The particles whose owner is another rank.
Copies find_departures(const ListEngine& lists, const DomainState& domain, int rank,
                       const Positions& positions);
Copies find_ghosts(const ListEngine& lists, const DomainState& domain, int rank,
                   const Positions& positions, double cutoff);
bool has_any_outside(const ListEngine& lists, const Positions& positions, const Bounds& bounds);

}  // namespace riffle::detail
