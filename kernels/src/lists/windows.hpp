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
  static constexpr int most_periods = 3;
  /// The bit after those of the windows. Where it is not set, there may be others.
  static constexpr std::uint64_t known = std::uint64_t{1} << most;

  struct Axis {
    /// A bit for each window that has this coordinate.
    RIFFLE_DETAIL_ANYWHERE std::uint64_t windows_at(double x) const {
#if defined(__CUDACC__) || defined(__HIPCC__)
      const auto two_from = [&](int i) {
        return (x >= cuts[i] ? changes[i] : 0) ^ (x >= cuts[i + 1] ? changes[i + 1] : 0);
      };
      const auto joined = [](std::uint64_t bits) { return bits; };
#else
      using Cuts [[gnu::vector_size(16)]] = double;
      using Bits [[gnu::vector_size(16)]] = std::uint64_t;
      const auto two_from = [&](int i) {
        return Bits{changes[i], changes[i + 1]} & Bits(x >= Cuts{cuts[i], cuts[i + 1]});
      };
      const auto joined = [](Bits bits) { return (bits ^ Bits{bits[1], bits[0]})[0]; };
#endif
      // Most axes have four, with the faces of the box. Cuts beyond the count change nothing.
      auto bits = two_from(0) ^ two_from(2);
      for (int i = 4; __builtin_expect(i < count, 0) != 0; i += 2) bits ^= two_from(i);
      return joined(bits);
    }

    int count;
    double cuts[most_cuts];
    /// A bit for each window that begins or ends at that cut.
    std::uint64_t changes[most_cuts];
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
