// Heat spreads from three hot balls through a periodic cube. Each step updates the inner cells
// while the halo travels, and then the rest. On a GPU, where small steps are bound by the cost of
// launching them, the steps are captured in a graph and replayed.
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
#include "graph.hpp"

using riffle::Grid;
using riffle::Group;
using riffle::Index;
using Field = Kokkos::View<double***>;
using Number = Kokkos::View<double>;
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

void update(const Space& exec, const Field& next, const Field& u, const Corner& begin,
            const Corner& end) {
  if (begin[0] >= end[0] || begin[1] >= end[1] || begin[2] >= end[2]) return;
  Kokkos::parallel_for(
      "diffuse", capturable(Cells(exec, begin, end)), KOKKOS_LAMBDA(Index i, Index j, Index k) {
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
  update(Space(), next, u, {{2, 2, 2}}, end_of(u, 2));
}

void update_outer_cells(const Field& next, const Field& u) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index layer : {Index{1}, Index(u.extent(axis)) - 2}) {
      Corner begin{{1, 1, 1}};
      Corner end = end_of(u, 1);
      begin[axis] = layer;
      end[axis] = layer + 1;
      update(Space(), next, u, begin, end);
    }
  }
}

/// The most that any of this rank's cells has changed. It stays in the Views' memory.
void find_change(const Space& exec, const Field& now, const Field& before, const Number& change) {
  Kokkos::parallel_reduce(
      "change", capturable(Cells(exec, Corner{{1, 1, 1}}, end_of(now, 1))),
      KOKKOS_LAMBDA(Index i, Index j, Index k, double& most) {
        most = fmax(most, fabs(now(i, j, k) - before(i, j, k)));
      },
      Kokkos::Max<double, Number::memory_space>(change));
}

struct Result {
  Field whole;  ///< On rank 0.
  double last_change;
};

Result simulate(const Group& group) {
  const Grid grid =
      Grid::compact({side, side, side}, group.size()).periodic({1, 1, 1}).with_halo({1, 1, 1});
  const std::vector<Index> extents = grid.local_extents(group.rank());
  const std::array u{make_field("even", extents), make_field("odd", extents)};
  const Number change("change");
  light_fires(u[0], grid.box(group.rank()));

  const auto halo_of = [&](const Field& field) {
    return riffle::prepare(
        group, [&](const Group& g) { riffle::fill_halo(g, grid, field, riffle::Stencil::star); });
  };
  const std::array halos{halo_of(u[0]), halo_of(u[1])};
  const riffle::Prepared most = riffle::prepare(
      group, [&](const Group& g) { riffle::all_reduce(g, change, change, riffle::Op::max); });

  if (halos[0].can_enqueue()) {
    const auto two_steps = [&](const Space& exec) {
      for (const int now : {0, 1}) {
        halos[now].enqueue(exec);
        update(exec, u[1 - now], u[now], {{1, 1, 1}}, end_of(u[now], 1));
      }
      find_change(exec, u[0], u[1], change);
      most.enqueue(exec);
    };
    repeat_as_graph(steps / 2, two_steps);
  } else {
    for (int step = 0; step < steps; ++step) {
      const int now = step % 2;
      riffle::Task halo = halos[now].start();
      update_inner_cells(u[1 - now], u[now]);
      halo.wait();
      update_outer_cells(u[1 - now], u[now]);
    }
    find_change(Space(), u[0], u[1], change);
    most.run();
  }

  Result result{group.rank() == 0 ? make_field("whole", grid.extents()) : Field(), 0};
  riffle::gather(group, grid, u[0], result.whole, 0);
  Kokkos::deep_copy(result.last_change, change);
  return result;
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
  const Result together = simulate(world);
  if (world.rank() != 0) return 0;
  const Result alone = simulate(Group(MPI_COMM_SELF));
  const Field result = together.whole;
  const Field reference = alone.whole;
  draw_middle_slice(result, path);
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
  error += std::abs(together.last_change - alone.last_change);
  std::printf("Wrote %s. The heat is %.1f, and the last step changed a cell by up to %.3g\n", path,
              heat, together.last_change);
  std::printf("On %d ranks the result differs from one rank's by %.2g in all\n", world.size(),
              error);
  return heat > 0 && together.last_change > 0 && error < 1e-9 ? 0 : 1;
}

int main(int argc, char** argv) {
  return riffle::launch(
      argc, argv, [&](const Group& world) { return run(world, argc > 1 ? argv[1] : "heat.png"); });
}
