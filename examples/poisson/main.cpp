// Solves Poisson's equation in a periodic cube by Fourier transforms, as a particle-in-cell code
// does. The charge and the potential live on bricks with halos. Each axis is transformed where it
// is whole, on pencils, and every move between the two is one `reshard`.
//
// It fails if the potential or its slope differs from the analytic answer, or from one rank's.
#include <fftw3.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <memory>
#include <vector>

#include <riffle/riffle.hpp>

using riffle::Grid;
using riffle::Group;
using riffle::Index;
using Complex = Kokkos::complex<double>;
using Field = Kokkos::View<Complex***>;
using Corner = Kokkos::Array<Index, 3>;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<3>, Kokkos::IndexType<Index>>;

constexpr Index side = 32;
constexpr double spacing = 2 * M_PI / side;

/// The potential that the charge is chosen to have. It holds every wave number.
KOKKOS_INLINE_FUNCTION double exact(double x, double y, double z) {
  return exp(sin(x) + cos(y)) * sin(2 * z);
}

KOKKOS_INLINE_FUNCTION double charge(double x, double y, double z) {
  return -exact(x, y, z) * (cos(x) * cos(x) - sin(x) + sin(y) * sin(y) - cos(y) - 4);
}

/// A rank's part of a field, and where that lies.
struct Part {
  Part(const Group& group, Grid whole) : grid(std::move(whole)) {
    const riffle::Box box = grid.box(group.rank());
    const std::vector<Index> extents = grid.local_extents(group.rank());
    values = Field("part", extents[0], extents[1], extents[2]);
    for (int axis = 0; axis < 3; ++axis) {
      begin[axis] = extents[axis] > 0 ? grid.halo()[axis] : 0;
      end[axis] = extents[axis] - begin[axis];
      origin[axis] = box.begin[axis] - begin[axis];
    }
  }

  Cells cells() const { return {begin, end}; }

  Grid grid;
  Field values;
  Corner begin;  ///< Of the rank's own cells in `values`.
  Corner end;
  Corner origin;  ///< The cell of the grid that `values(0, 0, 0)` stands for.
};

/// A grid whose boxes are whole along one axis.
Grid pencils_along(int axis, int ranks) {
  std::array<int, 2> across{};
  MPI_Dims_create(ranks, 2, across.data());
  std::vector<int> ranks_per_axis(across.begin(), across.end());
  ranks_per_axis.insert(ranks_per_axis.begin() + axis, 1);
  return Grid::blocks({side, side, side}, ranks_per_axis);
}

void transform(const Field& pencil, int axis, int sign) {
  if (pencil.size() == 0) return;
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), pencil);
  std::array<fftw_iodim64, 3> axes{};
  for (int i = 0; i < 3; ++i) {
    const auto stride = static_cast<std::ptrdiff_t>(host.stride((axis + i) % 3));
    axes[i] = {static_cast<std::ptrdiff_t>(host.extent((axis + i) % 3)), stride, stride};
  }
  auto* const data = reinterpret_cast<fftw_complex*>(host.data());
  const std::unique_ptr<fftw_plan_s, void (*)(fftw_plan)> plan(
      fftw_plan_guru64_dft(1, axes.data(), 2, &axes[1], data, data, sign, FFTW_ESTIMATE),
      fftw_destroy_plan);
  Kokkos::fence();
  fftw_execute(plan.get());
  Kokkos::deep_copy(pencil, host);
}

void set_charge(const Part& bricks) {
  const Field rho = bricks.values;
  const Corner origin = bricks.origin;
  Kokkos::parallel_for(
      "charge", bricks.cells(), KOKKOS_LAMBDA(Index i, Index j, Index k) {
        rho(i, j, k) = charge(spacing * double(origin[0] + i), spacing * double(origin[1] + j),
                              spacing * double(origin[2] + k));
      });
}

void divide_by_wave_numbers(const Part& spectrum) {
  const Field modes = spectrum.values;
  const Corner origin = spectrum.origin;
  Kokkos::parallel_for(
      "divide", spectrum.cells(), KOKKOS_LAMBDA(Index i, Index j, Index k) {
        const auto squared = [](Index n) { return n > side / 2 ? (n - side) * (n - side) : n * n; };
        const Index sum = squared(origin[0] + i) + squared(origin[1] + j) + squared(origin[2] + k);
        modes(i, j, k) *= sum == 0 ? 0 : 1 / double(sum * side * side * side);
      });
}

/// Returns the potential, with its halo filled.
Part solve(const Group& group) {
  const int ranks = group.size();
  const Grid bricks =
      Grid::compact({side, side, side}, ranks).periodic({1, 1, 1}).with_halo({1, 1, 1});
  const std::array parts{Part(group, bricks), Part(group, pencils_along(0, ranks)),
                         Part(group, pencils_along(1, ranks)),
                         Part(group, pencils_along(2, ranks))};
  const auto move = [&](const Part& from, const Part& to) {
    riffle::reshard(group, from.grid, to.grid, from.values, to.values);
  };
  set_charge(parts[0]);
  for (int axis = 0; axis < 3; ++axis) {
    move(parts[axis], parts[axis + 1]);
    transform(parts[axis + 1].values, axis, FFTW_FORWARD);
  }
  divide_by_wave_numbers(parts[3]);
  for (int axis = 2; axis >= 0; --axis) {
    transform(parts[axis + 1].values, axis, FFTW_BACKWARD);
    move(parts[axis + 1], parts[axis]);
  }
  riffle::fill_halo(group, bricks, parts[0].values);
  return parts[0];
}

/// The largest error on this rank, of the potential and of its difference along a cell's diagonal.
double analytic_error(const Part& potential) {
  const Field phi = potential.values;
  const Corner origin = potential.origin;
  double largest = 0;
  Kokkos::parallel_reduce(
      "analytic", potential.cells(),
      KOKKOS_LAMBDA(Index i, Index j, Index k, double& worst) {
        const auto error = [&](Index d) {
          return phi(i + d, j + d, k + d) - exact(spacing * double(origin[0] + i + d),
                                                  spacing * double(origin[1] + j + d),
                                                  spacing * double(origin[2] + k + d));
        };
        worst = fmax(worst, Kokkos::abs(error(0)) + Kokkos::abs(error(1) - error(-1)));
      },
      Kokkos::Max<double>(largest));
  return largest;
}

/// The summed difference from a potential that one rank holds all of.
double difference(const Part& potential, const Part& alone) {
  const Field phi = potential.values;
  const Field all = alone.values;
  const Corner origin = potential.origin;
  double total = 0;
  Kokkos::parallel_reduce(
      "compare", potential.cells(),
      KOKKOS_LAMBDA(Index i, Index j, Index k, double& sum) {
        sum += Kokkos::abs(phi(i, j, k) -
                           all(origin[0] + i + 1, origin[1] + j + 1, origin[2] + k + 1));
      },
      total);
  return total;
}

int run(const Group& world) {
  const Part potential = solve(world);
  const Kokkos::View<double[2], Kokkos::HostSpace> errors("errors");
  errors(0) = analytic_error(potential);
  errors(1) = difference(potential, solve(Group(MPI_COMM_SELF)));
  riffle::all_reduce(world, errors, errors);
  if (world.rank() == 0) {
    std::printf(
        "On %d ranks, the potential is within %.2g of the analytic one, and %.2g of one rank's\n",
        world.size(), errors(0), errors(1));
  }
  return errors(0) < 1e-9 && errors(1) < 1e-9 ? 0 : 1;
}

int main(int argc, char** argv) { return riffle::launch(argc, argv, run); }
