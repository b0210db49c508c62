#pragma once

#include "kernels/src/lists/mirrored.hpp"

// Finds where a rank's particles go. One pass sets aside those that are well inside its box, and
// only the others are searched for.
namespace riffle::detail {

/// The copies of particles that go somewhere, in order of rank, then of row, and then of image.
struct Copies {
  std::optional<Index> lost;  ///< A particle that is nowhere. If there is one, the rest is not set.
  std::vector<Index> counts;  ///< For each rank.
  MirroredRows rows;
  List<Image> images;  ///< For ghosts, one for each axis of each copy.
};

/// Where particles would be if their cell were not tilted, which is what the functions below take.
class Untilted {
 public:
  Untilted(const ListEngine& lists, const Geometry& geometry, const Positions& positions);

  Positions points;

 private:
  List<double> scratch_;
};

/// The particles whose owner is another rank.
Copies find_departures(const ListEngine& lists, const DomainState& domain, int rank, int ranks,
                       const Positions& points);

Copies find_ghosts(const ListEngine& lists, const DomainState& domain, int rank, int ranks,
                   const Positions& points, const Cutoffs& cutoffs);

/// Whether a particle is in none of the boxes.
bool has_any_outside(const ListEngine& lists, const Positions& points, std::vector<Bounds> boxes);

}  // namespace riffle::detail
