#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace splat {

/// Gaussians as one camera sees them, a row each.
struct Splats {
  explicit Splats(std::size_t n)
      : centre("centre", n), conic("conic", n), rgba("rgba", n), depth("depth", n), box("box", n) {}

  Kokkos::View<float* [2]> centre;
  Kokkos::View<float* [3]> conic;  ///< The inverse covariance: xx, xy, yy.
  Kokkos::View<float* [4]> rgba;
  Kokkos::View<float*> depth;
  /// The pixels that it may touch: left, right, top, bottom, ends excluded. Empty if unseen.
  Kokkos::View<std::int16_t* [4]> box;
};

}  // namespace splat
