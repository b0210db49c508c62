#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "project.hpp"

namespace splat {

using Image = Kokkos::View<std::uint8_t** [3], Kokkos::LayoutRight>;

/// Nearest first. Splats arrive in the order of the file, however many ranks sent them, so a stable
/// sort makes the picture independent of the number of ranks.
inline Kokkos::View<int*> depth_order(const Splats& splats) {
  const auto depth = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), splats.depth);
  const Kokkos::View<int*> order("order", depth.size());
  const auto host = Kokkos::create_mirror_view(order);
  std::iota(host.data(), host.data() + host.size(), 0);
  std::stable_sort(host.data(), host.data() + host.size(),
                   [&](int a, int b) { return depth(a) < depth(b); });
  Kokkos::deep_copy(order, host);
  return order;
}

/// Blends front to back. `rows` says which row of the picture each row of the result is.
inline Image rasterize(const Splats& splats, const Kokkos::View<int*>& rows, int width) {
  const Kokkos::View<int*> order = depth_order(splats);
  const Kokkos::View<float** [4]> sums("sums", rows.size(), width);
  const Image image("rows", rows.size(), width);
  Kokkos::parallel_for(
      "rasterize", rows.size(), KOKKOS_LAMBDA(std::int64_t row) {
        const int y = rows(row);
        for (std::size_t k = 0; k < order.extent(0); ++k) {
          const int n = order(k);
          if (y < splats.box(n, 2) || y >= splats.box(n, 3)) continue;
          const float dy = static_cast<float>(y) + 0.5F - splats.centre(n, 1);
          for (int x = splats.box(n, 0); x < splats.box(n, 1); ++x) {
            const float uncovered = 1 - sums(row, x, 3);
            if (uncovered < 1e-3F) continue;
            const float dx = static_cast<float>(x) + 0.5F - splats.centre(n, 0);
            const float power = splats.conic(n, 0) * dx * dx + 2 * splats.conic(n, 1) * dx * dy +
                                splats.conic(n, 2) * dy * dy;
            const float weight = uncovered * splats.rgba(n, 3) * expf(-clamp(power, 0, 100) / 2);
            for (int c = 0; c < 3; ++c) sums(row, x, c) += weight * splats.rgba(n, c);
            sums(row, x, 3) += weight;
          }
        }
        for (int x = 0; x < width; ++x) {
          for (int c = 0; c < 3; ++c) {
            const float value = sums(row, x, c) + 0.08F * (1 - sums(row, x, 3));
            image(row, x, c) = static_cast<std::uint8_t>(clamp(value * 256, 0, 255));
          }
        }
      });
  return image;
}

}  // namespace splat
