// A pulse of light in a periodic cube: Maxwell's equations on Yee's staggered grid. Each rank has
// several boxes, and half way through, the boxes are dealt out afresh.
//
//     mpiexec -n 4 waves [FILE]
//
// It fails if the energy changes, or if any bit differs from that of one rank. With a FILE, it
// writes the x component of the electric field there through MPI-IO.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include <riffle/riffle.hpp>

#include "write_field.hpp"

using riffle::Box;
using riffle::Grid;
using riffle::Group;
using riffle::Index;
using Field = Kokkos::View<double****>;  // (box, i, j, k)
using Whole = Kokkos::View<double***, Kokkos::LayoutRight>;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<4>, Kokkos::IndexType<Index>>;

constexpr Index box_side = 8;
constexpr Index boxes_per_side = 3;
constexpr Index side = box_side * boxes_per_side;
constexpr Index all_boxes = boxes_per_side * boxes_per_side * boxes_per_side;
constexpr int steps = 60;
constexpr double dt = 0.5;

/// A vector field, whose components each have a grid of their own.
struct Vector {
  Vector(const std::string& label, std::vector<Grid> on, int rank) : grids(std::move(on)) {
    for (const Grid& grid : grids) {
      const std::vector<Index> n = grid.local_extents(rank);
      parts.emplace_back(label, grid.boxes(rank).size(), n[0], n[1], n[2]);
    }
  }

  std::vector<Grid> grids;
  std::vector<Field> parts;
};

template <class Owner>
Grid cells_dealt_by(const Owner& owner_of) {
  std::vector<Box> boxes;
  std::vector<Index> owners;
  for (Index box = 0; box < all_boxes; ++box) {
    const Index i = box / boxes_per_side / boxes_per_side * box_side;
    const Index j = box / boxes_per_side % boxes_per_side * box_side;
    const Index k = box % boxes_per_side * box_side;
    boxes.push_back({{i, j, k}, {i + box_side, j + box_side, k + box_side}});
    owners.push_back(owner_of(box));
  }
  return Grid::from_boxes({side, side, side}, boxes, owners).periodic({1, 1, 1});
}

/// The curl of E looks up, to a box's top points, and that of B looks down, to one layer of ghosts.
struct Light {
  Light(const Group& group, const Grid& cells)
      : e("E", on_edges(cells), group.rank()),
        b("B", on_faces(cells.with_halo({1, 1, 1}, {0, 0, 0})), group.rank()) {}

  static std::vector<Grid> on_edges(const Grid& cells) {
    return {cells.staggered({0, 1, 1}), cells.staggered({1, 0, 1}), cells.staggered({1, 1, 0})};
  }
  static std::vector<Grid> on_faces(const Grid& cells) {
    return {cells.staggered({1, 0, 0}), cells.staggered({0, 1, 0}), cells.staggered({0, 0, 1})};
  }

  Vector e;
  Vector b;
};

/// Returns this rank's part of the energy that the scheme conserves, in which B is the product of
/// its values half a step before and after.
double advance(const Group& group, const Light& light) {
  const Field ex = light.e.parts[0], ey = light.e.parts[1], ez = light.e.parts[2];
  const Field bx = light.b.parts[0], by = light.b.parts[1], bz = light.b.parts[2];
  const Cells cells({0, 0, 0, 0}, {Index(ex.extent(0)), box_side, box_side, box_side});
  riffle::fill_halo(group, light.e.grids, light.e.parts);
  double energy = 0;
  Kokkos::parallel_reduce(
      "Faraday", cells,
      KOKKOS_LAMBDA(Index m, Index i, Index j, Index k, double& sum) {
        const auto step = [&](const Field& b, const Field& e, double curl) {
          double& value = b(m, i + 1, j + 1, k + 1);
          const double before = value;
          value -= dt * curl;
          sum += before * value + e(m, i, j, k) * e(m, i, j, k);
        };
        step(bx, ex, ez(m, i, j + 1, k) - ez(m, i, j, k) - ey(m, i, j, k + 1) + ey(m, i, j, k));
        step(by, ey, ex(m, i, j, k + 1) - ex(m, i, j, k) - ez(m, i + 1, j, k) + ez(m, i, j, k));
        step(bz, ez, ey(m, i + 1, j, k) - ey(m, i, j, k) - ex(m, i, j + 1, k) + ex(m, i, j, k));
      },
      energy);
  riffle::fill_halo(group, light.b.grids, light.b.parts, riffle::Stencil::star);
  Kokkos::parallel_for(
      "Ampere", cells, KOKKOS_LAMBDA(Index m, Index i, Index j, Index k) {
        const Index x = i + 1, y = j + 1, z = k + 1;
        ex(m, i, j, k) += dt * (bz(m, x, y, z) - bz(m, x, j, z) - by(m, x, y, z) + by(m, x, y, k));
        ey(m, i, j, k) += dt * (bx(m, x, y, z) - bx(m, x, y, k) - bz(m, x, y, z) + bz(m, i, y, z));
        ez(m, i, j, k) += dt * (by(m, x, y, z) - by(m, i, y, z) - bx(m, x, y, z) + bx(m, x, j, z));
      });
  return energy / 2;
}

Whole pulse() {
  const Whole ez("pulse", side, side, side);
  Kokkos::parallel_for(
      "pulse", side * side * side, KOKKOS_LAMBDA(Index n) {
        const Index i = n / side / side - 9, j = n / side % side - 11, k = n % side - 14;
        ez.data()[n] = exp(-static_cast<double>(i * i + j * j + k * k) / 12);
      });
  return ez;
}

struct Outcome {
  std::vector<double> fields;  ///< The three components of E and of B, on rank 0.
  double drift;                ///< Of the energy, as a share of it.
};

Outcome simulate(const Group& group, const char* file) {
  Light light(group, cells_dealt_by([&](Index box) { return box % group.size(); }));
  riffle::scatter(group, light.e.grids[2], pulse(), light.e.parts[2], 0);
  const double first = riffle::all_reduce(group, advance(group, light));
  double last = first;
  for (int step = 1; step < steps; ++step) {
    if (step == steps / 2) {
      Light moved(group, cells_dealt_by([&](Index box) { return box * group.size() / all_boxes; }));
      riffle::reshard(group, light.e.grids, moved.e.grids, light.e.parts, moved.e.parts);
      riffle::reshard(group, light.b.grids, moved.b.grids, light.b.parts, moved.b.parts);
      light = moved;
    }
    last = riffle::all_reduce(group, advance(group, light));
  }
  if (file != nullptr) write_field(group, light.e.grids[0], light.e.parts[0], file);

  Outcome outcome{{}, std::abs(last / first - 1)};
  const Whole whole("whole", side, side, side);
  for (const Vector* vector : {&light.e, &light.b}) {
    for (int axis = 0; axis < 3; ++axis) {
      riffle::gather(group, vector->grids[axis], vector->parts[axis], whole, 0);
      const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), whole);
      outcome.fields.insert(outcome.fields.end(), host.data(), host.data() + host.size());
    }
  }
  return outcome;
}

bool starts_with_file(const std::vector<double>& numbers, const char* file) {
  std::vector<double> stored(side * side * side);
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(stored.data()),
            static_cast<std::streamsize>(stored.size() * sizeof(double)));
  return std::equal(stored.begin(), stored.end(), numbers.begin());
}

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [&](const Group& world) {
    const char* const file = argc > 1 ? argv[1] : nullptr;
    const Outcome together = simulate(world, file);
    const Group alone = world.split(world.rank() == 0 ? 0 : -1);
    if (!alone) return 0;
    const bool matches = together.fields == simulate(alone, nullptr).fields;
    const bool is_written = file == nullptr || starts_with_file(together.fields, file);
    std::printf(
        "After %d steps the energy has changed by %.1e of itself, and the fields %s those of one "
        "rank\n",
        steps, together.drift, matches ? "match" : "DIFFER from");
    if (!is_written) std::printf("%s does not hold the field\n", file);
    return matches && is_written && together.drift < 1e-12 ? 0 : 1;
  });
}
