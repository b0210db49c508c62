#pragma once

// Lennard-Jones forces by cell lists. Nothing here knows that there are other ranks.
#include <Kokkos_Core.hpp>
#include <vector>

using Vectors = Kokkos::View<double* [3]>;

constexpr double cutoff = 2.5;

/// Sorts atoms into cells, so that all within `reach` of one are in its cell or the 26 around it.
struct CellList {
  /// For the atoms of a box, and those within reach of it. There is an empty cell beyond each end.
  CellList(const std::vector<double>& low, const std::vector<double>& high, double reach)
      : width(reach) {
    for (int axis = 0; axis < 3; ++axis) {
      origin[axis] = low[axis] - 2 * reach;
      extents[axis] = static_cast<int>((high[axis] - low[axis]) / reach) + 5;
    }
    first = Kokkos::View<int*>("first", extents[0] * extents[1] * extents[2]);
  }

  void fill(const Vectors& x, std::int64_t count) {
    Kokkos::deep_copy(first, -1);
    next = Kokkos::View<int*>("next", count);
    cell = Kokkos::View<int*>("cell", count);
    const CellList list = *this;
    Kokkos::parallel_for(
        "fill cells", count, KOKKOS_LAMBDA(std::int64_t i) {
          int number = 0;
          for (int axis = 0; axis < 3; ++axis) {
            const auto along = static_cast<int>((x(i, axis) - list.origin[axis]) / list.width);
            number = number * list.extents[axis] + along;
          }
          list.cell(i) = number;
          list.next(i) = Kokkos::atomic_exchange(&list.first(number), static_cast<int>(i));
        });
  }

  Kokkos::Array<double, 3> origin{};
  Kokkos::Array<int, 3> extents{};
  double width;
  Kokkos::View<int*> first;  ///< A cell's first atom, or -1.
  Kokkos::View<int*> next;   ///< The next atom in an atom's cell, or -1.
  Kokkos::View<int*> cell;
};

/// The potential between two atoms, from the square of their distance.
KOKKOS_INLINE_FUNCTION double pair_energy(double square) {
  const double sixth = 1 / (square * square * square);
  return 4 * sixth * (sixth - 1);
}

/// Sets the forces on the first `own` atoms, and returns their share of the potential energy.
inline double find_forces(const CellList& list, const Vectors& x, std::int64_t own,
                          const Vectors& force) {
  double energy = 0;
  Kokkos::parallel_reduce(
      "forces", own,
      KOKKOS_LAMBDA(std::int64_t i, double& sum) {
        for (int axis = 0; axis < 3; ++axis) force(i, axis) = 0;
        for (int k = 0; k < 27; ++k) {
          const int offset =
              ((k / 9 - 1) * list.extents[1] + k / 3 % 3 - 1) * list.extents[2] + k % 3 - 1;
          for (int j = list.first(list.cell(i) + offset); j >= 0; j = list.next(j)) {
            const double d[] = {x(i, 0) - x(j, 0), x(i, 1) - x(j, 1), x(i, 2) - x(j, 2)};
            const double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            if (j == i || square >= cutoff * cutoff) continue;
            const double sixth = 1 / (square * square * square);
            for (int axis = 0; axis < 3; ++axis) {
              force(i, axis) += 48 * sixth * (sixth - 0.5) / square * d[axis];
            }
            sum += (pair_energy(square) - pair_energy(cutoff * cutoff)) / 2;
          }
        }
      },
      energy);
  return energy;
}
