// Heat spreads from three hot balls through a periodic cube. Each step updates the inner cells
// while the halo travels, and then the rest.
//
//     mpiexec -n 4 heat [PICTURE]
//
// It draws the middle slice, and fails if the result differs from that of one rank.
#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include <riffle/riffle.hpp>

#include "../common/png.hpp"

using riffle::Grid;
using riffle::Group;
using riffle::Index;
using Field = Kokkos::View<double***>;
using Corner = Kokkos::Array<Index, 3>;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<3>, Kokkos::IndexType<Index>>;

constexpr Index side = 64;
constexpr int steps = 100;

Field make_field(const std::string& label, const std::vector<Index>& extents) {
  return Field(label, extents[0], extents[1], extents[2]);
}

void light_fires(const Field& u, const riffle::Box& box) {
  const Corner first{{box.begin[0] - 1, box.begin[1] - 1, box.begin[2] - 1}};
  const Corner end{{Index(u.extent(0)), Index(u.extent(1)), Index(u.extent(2))}};
  Kokkos::parallel_for(
      "light", Cells(Corner{{0, 0, 0}}, end), KOKKOS_LAMBDA(Index i, Index j, Index k) {
        const auto in_ball = [&](Index x, Index y, Index radius) {
          const Index dx = first[0] + i - x;
          const Index dy = first[1] + j - y;
          const Index dz = first[2] + k - side / 2;
          return dx * dx + dy * dy + dz * dz < radius * radius;
        };
        u(i, j, k) = in_ball(24, 26, 12) || in_ball(46, 44, 9) || in_ball(8, 55, 8) ? 1 : 0;
      });
}

void update(const Field& next, const Field& u, const Corner& begin, const Corner& end) {
  if (begin[0] >= end[0] || begin[1] >= end[1] || begin[2] >= end[2]) return;
  Kokkos::parallel_for(
      "diffuse", Cells(begin, end), KOKKOS_LAMBDA(Index i, Index j, Index k) {
        const double around = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                              u(i, j, k - 1) + u(i, j, k + 1);
        next(i, j, k) = u(i, j, k) + 0.125 * (around - 6 * u(i, j, k));
      });
}

/// The end of the cells that are at least that far from the end of the View.
Corner end_of(const Field& u, Index margin) {
  return {{Index(u.extent(0)) - margin, Index(u.extent(1)) - margin, Index(u.extent(2)) - margin}};
}

/// The cells that read no ghost.
void update_inner_cells(const Field& next, const Field& u) {
  update(next, u, {{2, 2, 2}}, end_of(u, 2));
}

void update_outer_cells(const Field& next, const Field& u) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index layer : {Index{1}, Index(u.extent(axis)) - 2}) {
      Corner begin{{1, 1, 1}};
      Corner end = end_of(u, 1);
      begin[axis] = layer;
      end[axis] = layer + 1;
      update(next, u, begin, end);
    }
  }
}

/// Returns the whole cube, on rank 0.
Field simulate(const Group& group) {
  const Grid grid =
      Grid::compact({side, side, side}, group.size()).periodic({1, 1, 1}).with_halo({1, 1, 1});
  const std::vector<Index> extents = grid.local_extents(group.rank());
  Field u = make_field("u", extents);
  Field next = make_field("next", extents);
  light_fires(u, grid.box(group.rank()));

  const auto halo_of = [&](const Field& field) {
    return riffle::prepare(
        group, [&](const Group& g) { riffle::fill_halo(g, grid, field, riffle::Stencil::star); });
  };
  const std::array halos{halo_of(u), halo_of(next)};
  for (int step = 0; step < steps; ++step) {
    riffle::Task halo = halos[step % 2].start();
    update_inner_cells(next, u);
    halo.wait();
    update_outer_cells(next, u);
    std::swap(u, next);
  }

  const Field whole = group.rank() == 0 ? make_field("whole", grid.extents()) : Field();
  riffle::gather(group, grid, u, whole, 0);
  return whole;
}

void draw_middle_slice(const Field& whole, const char* path) {
  constexpr int zoom = 6;
  constexpr int pixels = side * zoom;
  const auto u = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), whole);
  std::vector<std::uint8_t> picture;
  for (int y = 0; y < pixels; ++y) {
    for (int x = 0; x < pixels; ++x) {
      // Red, green and blue come on in turn, as in glowing iron.
      for (int channel = 0; channel < 3; ++channel) {
        const double glow = 3.3 * u(x / zoom, y / zoom, side / 2) - channel;
        picture.push_back(static_cast<std::uint8_t>(255 * std::clamp(glow, 0.0, 1.0)));
      }
    }
  }
  example::write_png(path, picture.data(), pixels, pixels);
}

int run(const Group& world, const char* path) {
  const Field result = simulate(world);
  if (world.rank() != 0) return 0;
  draw_middle_slice(result, path);
  const Field reference = simulate(Group(MPI_COMM_SELF));
  double heat = 0;
  double error = 0;
  const Cells all(Corner{{0, 0, 0}}, end_of(result, 0));
  Kokkos::parallel_reduce(
      "total", all,
      KOKKOS_LAMBDA(Index i, Index j, Index k, double& sum) { sum += result(i, j, k); }, heat);
  Kokkos::parallel_reduce(
      "compare", all,
      KOKKOS_LAMBDA(Index i, Index j, Index k, double& sum) {
        sum += fabs(result(i, j, k) - reference(i, j, k));
      },
      error);
  std::printf("Wrote %s. The heat is %.1f; on %d ranks it differs from one rank's by %.2g in all\n",
              path, heat, world.size(), error);
  return heat > 0 && error < 1e-9 ? 0 : 1;
}

int main(int argc, char** argv) {
  return riffle::launch(
      argc, argv, [&](const Group& world) { return run(world, argc > 1 ? argv[1] : "heat.png"); });
}
