// The program of docs/grid-tutorial.md.
#include <cmath>
#include <cstdio>
#include <utility>

#include <riffle/riffle.hpp>

using riffle::Index;

constexpr Index side = 96;
constexpr int steps = 200;
constexpr double wavenumber = 2 * M_PI / side;

KOKKOS_INLINE_FUNCTION double wave(Index row, Index column) {
  return sin(wavenumber * static_cast<double>(row + 2 * column));
}

int diffuse(const riffle::Group& world) {
  const auto grid =
      riffle::Grid::compact({side, side}, world.size()).periodic({1, 1}).with_halo({1, 1});
  const auto n = grid.local_extents(world.rank());
  Kokkos::View<double**> u("u", n[0], n[1]);
  Kokkos::View<double**> next("next", n[0], n[1]);

  const riffle::Box box = grid.box(world.rank());
  const Index row = box.begin[0] - 1;
  const Index column = box.begin[1] - 1;
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> cells({1, 1}, {n[0] - 1, n[1] - 1});
  Kokkos::parallel_for(
      cells, KOKKOS_LAMBDA(Index i, Index j) { u(i, j) = wave(row + i, column + j); });

  for (int step = 0; step < steps; ++step) {
    riffle::fill_halo(world, grid, u, riffle::Stencil::star);
    Kokkos::parallel_for(
        cells, KOKKOS_LAMBDA(Index i, Index j) {
          next(i, j) = (u(i, j) + u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 5;
        });
    std::swap(u, next);
  }

  // A step keeps the wave's shape, and scales it by a known factor.
  const double decay =
      std::pow((1 + 2 * std::cos(wavenumber) + 2 * std::cos(2 * wavenumber)) / 5, steps);
  double error = 0;
  Kokkos::parallel_reduce(
      cells,
      KOKKOS_LAMBDA(Index i, Index j, double& most) {
        most = fmax(most, fabs(u(i, j) - decay * wave(row + i, column + j)));
      },
      Kokkos::Max<double>(error));
  error = riffle::all_reduce(world, error, riffle::Op::max);
  if (world.rank() == 0)
    std::printf("the wave has decayed to %.3f, with an error of %.1e\n", decay, error);
  return error < 1e-12 ? 0 : 1;
}

int main(int argc, char** argv) { return riffle::launch(argc, argv, diffuse); }
