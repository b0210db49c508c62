#pragma once

// Each rank projects its share of the scene, one exchange takes every splat to the ranks whose rows
// it touches, and unshard assembles the picture.
#include <functional>

#include <riffle/riffle.hpp>

#include "rasterize.hpp"

namespace splat {

using riffle::Group;
using riffle::Index;
using riffle::Sharding;
using riffle::Tensor;

inline std::vector<Tensor> fields(const Splats& s) {
  return {s.centre, s.conic, s.rgba, s.depth, s.box};
}

inline std::size_t bytes_of(const Splats& splats) {
  std::size_t bytes = 0;
  for (const Tensor& field : fields(splats)) bytes += field.size() * field.type().size;
  return bytes;
}

inline GaussianRows upload(const Share& share, const Camera& camera) {
  const GaussianRows rows("gaussians", share.gaussians.size());
  const auto host = Kokkos::create_mirror_view(rows);
  float* at = host.data();
  for (const Gaussian& g : share.gaussians) {
    for (int i = 0; i < 3; ++i) *at++ = static_cast<float>(g.mean[i] - camera.position[i]);
    at = std::copy(g.scale.begin(), g.scale.end(), at);
    at = std::copy(g.rotation.begin(), g.rotation.end(), at);
    at = std::copy(g.color.begin(), g.color.end(), at);
    *at++ = g.opacity;
  }
  Kokkos::deep_copy(rows, host);
  return rows;
}

/// A pair for each splat and each rank that holds a row in its box.
inline riffle::Route route_splats(const Group& world, const Sharding& sharding,
                                  const Splats& splats) {
  // How many of the rows above each row a rank holds.
  const int ranks = world.size();
  const Kokkos::View<int**> above("above", ranks, sharding.length() + 1);
  const auto host = Kokkos::create_mirror_view(above);
  for (Index y = 0; y < sharding.length(); ++y) {
    for (int rank = 0; rank < ranks; ++rank) host(rank, y + 1) = host(rank, y);
    ++host(sharding.owner(y), y + 1);
  }
  Kokkos::deep_copy(above, host);

  const auto box = splats.box;
  const auto count = static_cast<Index>(box.extent(0));
  Kokkos::View<int*> rows;
  Kokkos::View<int*> destinations;
  for (const bool fills : {false, true}) {
    Index pairs = 0;
    Kokkos::parallel_scan(
        "pairs", Kokkos::RangePolicy<Kokkos::IndexType<riffle::Index>>(0, count),
        KOKKOS_LAMBDA(Index n, Index & at, bool is_final) {
          for (int rank = 0; rank < ranks && box(n, 0) < box(n, 1); ++rank) {
            if (above(rank, box(n, 3)) == above(rank, box(n, 2))) continue;
            if (is_final && fills) {
              rows(at) = static_cast<int>(n);
              destinations(at) = rank;
            }
            ++at;
          }
        },
        pairs);
    if (fills) break;
    rows = Kokkos::View<int*>("rows", pairs);
    destinations = Kokkos::View<int*>("destinations", pairs);
  }
  return riffle::Route::by_pairs(world, count, rows, destinations);
}

/// Gives every rank the picture. After each phase, it calls `ended(name, bytes made)`.
inline Image draw(const Group& world, const Share& share, const Camera& camera,
                  const std::function<void(const char*, std::size_t)>& ended) {
  const Index drawn = share.total - riffle::all_reduce(world, share.skipped);
  // Points get the size at which they would roughly cover the picture.
  const float pixels_each =
      static_cast<float>(camera.width * camera.height) / static_cast<float>(drawn + 1);
  const Splats mine = project(upload(share, camera), camera,
                              share.is_point_cloud ? clamp(pixels_each, 0.5F, 9) : 0.3F);
  ended("project", bytes_of(mine));

  const Sharding sharding = Sharding::zigzag(camera.height, world.size());
  const riffle::Route route = route_splats(world, sharding, mine);
  const Splats visible(route.rows_out());
  ended("route", route.rows_out() * 2 * sizeof(int));

  riffle::exchange(world, route, fields(mine), fields(visible));
  ended("exchange", bytes_of(visible));

  const Kokkos::View<int*> rows("rows", sharding.local_size(world.rank()));
  riffle::fill_indices(sharding, world.rank(), rows);
  const Image part = rasterize(visible, rows, camera.width);
  const Image picture("picture", camera.height, camera.width);
  ended("rasterize", part.size());

  riffle::unshard(world, sharding, part, picture);
  ended("unshard", picture.size());

  return picture;
}

}  // namespace splat
