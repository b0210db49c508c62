#pragma once

#include <cstdint>

#include "core/src/geometry.hpp"

namespace riffle::detail {

/// A window is the part of a rank's box whose particles have one periodic image near one rank. In
/// three dimensions a box most often has 26, whose faces cut each axis in two places. So a dozen
/// comparisons tell a particle's windows, where a search of the domain would take far longer.
struct Windows {
  static constexpr int most = 62;
  static constexpr int most_cuts = 14;
  /// With the faces of the box. An axis that has fewer is filled up with infinite ones.
  static constexpr int usual_cuts = 4;
  static constexpr int most_periods = 3;
  /// In place of the bits of windows, for a place where there may be others.
  static constexpr std::uint64_t unknown = std::uint64_t{1} << most;

  struct Axis {
    int count;
    double cuts[most_cuts];
    /// A bit for each window that has the coordinates that are at or above so many cuts.
    std::uint64_t windows[most_cuts + 1];
  };

  Axis axes[max_rank];
  /// For each window. They are in the order in which a search would find the images.
  int ranks[most];
  std::int16_t periods[most][max_rank];
};

using Cutoffs = std::array<double, max_rank>;

/// Where there are too many, or ranks have several boxes, all places are unknown.
Windows windows_of(const DomainState& domain, int rank, const Cutoffs& cutoffs, bool is_float);

/// Particles in here have no windows.
Bounds far_from_faces(const DomainState& domain, int rank, const Cutoffs& cutoffs);

}  // namespace riffle::detail
