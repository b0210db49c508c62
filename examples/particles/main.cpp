// A Lennard-Jones crystal melts in a periodic cube, which then shears and breathes. Every few
// steps, atoms move in place to the ranks that now own them, and their ghosts and cell lists are
// found again. The steps between only bring the ghosts up to date. The program starts MPI and
// Kokkos itself.
//
//     mpiexec -n 4 particles
//
// It fails if the energy drifts while the cell is still, or if the atoms end up anywhere else than
// they do on one rank.
#include <cmath>
#include <cstdio>
#include <optional>

#include <riffle/riffle.hpp>

#include "forces.hpp"

using riffle::Group;
using riffle::Index;
using riffle::Route;

constexpr Index unit_cells = 6;
constexpr Index atom_count = 4 * unit_cells * unit_cells * unit_cells;
constexpr double spacing = 1.68;
constexpr double side = unit_cells * spacing;
constexpr double step_time = 0.004;
constexpr int still_steps = 120;
constexpr int steps = 200;
constexpr double last_tilt = 1;
// No two atoms close in by more than the skin in this many steps.
constexpr int steps_between_lists = 10;
constexpr double skin = 0.5;

/// The first `own` rows are this rank's atoms. Their ghosts follow, in `x` alone.
struct Atoms {
  void reserve(Index rows) {
    if (rows <= static_cast<Index>(id.size())) return;
    const Index room = rows + rows / 4;
    for (Vectors* field : {&x, &v, &force}) Kokkos::resize(*field, room);
    Kokkos::resize(id, room);
  }
  auto own_x() const { return Kokkos::subview(x, std::pair(Index{0}, own), Kokkos::ALL); }

  Vectors x{"x", 0};
  Vectors v{"v", 0};
  Vectors force{"force", 0};
  Kokkos::View<Index*> id{"id", 0};
  Index own = 0;
  Index ghosts = 0;
};

/// Moves the atoms to their owners, and returns the route of their ghosts.
Route reneighbour(const Group& group, const riffle::Domain& domain, Atoms& atoms) {
  domain.wrap(atoms.own_x());
  const Route owners = Route::to_owners(group, domain, atoms.own_x());
  atoms.reserve(atoms.own = owners.rows_out());
  riffle::migrate(group, owners, {atoms.x, atoms.v, atoms.id});

  const Route ghosts = Route::to_ghosts(group, domain, atoms.own_x(), cutoff + skin);
  atoms.reserve(atoms.own + (atoms.ghosts = ghosts.rows_out()));
  return ghosts;
}

/// The cell at a step, as a barostat might make it.
riffle::Domain cell_at(const riffle::Domain& cube, int step) {
  const double share = std::max(step - still_steps, 0) / static_cast<double>(steps - still_steps);
  const double length = side * (1 + 0.02 * std::sin(6 * share));
  return cube.stretched({0, 0, 0}, {length, length, length}).tilted({last_tilt * share, 0, 0});
}

/// Moves each atom to the same place in proportion.
void follow_cell(const Atoms& atoms, const riffle::Domain& before, const riffle::Domain& after) {
  const double scale = after.high()[0] / before.high()[0];
  const double shear = (after.tilt()[0] - scale * before.tilt()[0]) / after.high()[1];
  Kokkos::parallel_for(
      "follow the cell", atoms.own, KOKKOS_LAMBDA(Index i) {
        for (int axis = 0; axis < 3; ++axis) atoms.x(i, axis) *= scale;
        atoms.x(i, 0) += shear * atoms.x(i, 1);
      });
}

CellList cells_for(const Atoms& atoms, const riffle::Domain& domain, int rank) {
  std::vector<double> high = domain.high(rank);
  high[0] += last_tilt;
  CellList cells(domain.low(rank), high, cutoff + skin);
  cells.fill(atoms.x, atoms.own + atoms.ghosts);
  return cells;
}

/// A face-centred cubic lattice. Each rank makes any share of it, and the first step sorts that
/// out.
Atoms make_crystal(const Group& group) {
  const int me = group.rank();
  const int ranks = group.size();
  Atoms atoms;
  atoms.reserve(atoms.own = (atom_count - me + ranks - 1) / ranks);
  Kokkos::parallel_for(
      "crystal", atoms.own, KOKKOS_LAMBDA(Index i) {
        const Index id = atoms.id(i) = i * ranks + me;
        for (Index axis = 0, cell = id / 4; axis < 3; ++axis, cell /= unit_cells) {
          const bool is_centred = id % 4 != 3 && id % 4 != axis;
          atoms.x(i, axis) =
              spacing * (static_cast<double>(cell % unit_cells) + (is_centred ? 0.5 : 0));
          atoms.v(i, axis) = 2 * sin(static_cast<double>((3 * id + axis) * (3 * id + axis)));
        }
      });
  return atoms;
}

/// Changes the velocities for half a step, and then moves the atoms for `time`.
void kick_and_drift(const Atoms& atoms, double time) {
  Kokkos::parallel_for(
      "move", atoms.own, KOKKOS_LAMBDA(Index i) {
        for (int axis = 0; axis < 3; ++axis) {
          atoms.v(i, axis) += step_time / 2 * atoms.force(i, axis);
          atoms.x(i, axis) += time * atoms.v(i, axis);
        }
      });
}

double kinetic_energy(const Atoms& atoms) {
  double energy = 0;
  Kokkos::parallel_reduce(
      "kinetic energy", atoms.own,
      KOKKOS_LAMBDA(Index i, double& sum) {
        for (int axis = 0; axis < 3; ++axis) sum += atoms.v(i, axis) * atoms.v(i, axis) / 2;
      },
      energy);
  return energy;
}

struct Outcome {
  Vectors x;  ///< By id, on rank 0.
  double first_energy;
  double last_energy;
};

Outcome simulate(const Group& group) {
  std::vector<int> ranks_per_axis(3);
  MPI_Dims_create(group.size(), 3, ranks_per_axis.data());
  const auto cube =
      riffle::Domain::blocks({0, 0, 0}, {side, side, side}, ranks_per_axis).periodic({1, 1, 1});
  Atoms atoms = make_crystal(group);
  std::optional<Route> ghosts;
  std::optional<CellList> cells;
  Outcome outcome{Vectors("by id", group.rank() == 0 ? atom_count : 0), 0, 0};

  for (int step = 0; step <= steps; ++step) {
    const bool rebuilds = step % steps_between_lists == 0;
    if (step > 0) kick_and_drift(atoms, step_time);
    const riffle::Domain domain = cell_at(cube, step);
    if (step > still_steps) follow_cell(atoms, cell_at(cube, step - 1), domain);
    if (rebuilds || !ghosts) ghosts = reneighbour(group, domain, atoms);
    riffle::fill_ghosts(group, ghosts->in_domain(domain), atoms.x);
    if (rebuilds || !cells) cells = cells_for(atoms, domain, group.rank());
    const double potential = find_forces(*cells, atoms.x, atoms.own, atoms.force);
    if (step > 0) kick_and_drift(atoms, 0);
    if (step != 0 && step != still_steps) continue;
    (step == 0 ? outcome.first_energy : outcome.last_energy) =
        riffle::all_reduce(group, potential + kinetic_energy(atoms)) / atom_count;
  }

  const auto wanted =
      riffle::Sharding::blocks(static_cast<Index>(outcome.x.extent(0)), 1).indices(0);
  const auto own_ids = Kokkos::subview(atoms.id, std::pair(Index{0}, atoms.own));
  riffle::exchange(group, Route::by_ids(group, own_ids, wanted), atoms.own_x(), outcome.x);
  return outcome;
}

int run(MPI_Comm comm) {
  const Group group(comm);
  const Outcome result = simulate(group);
  if (group.rank() != 0) return 0;
  const Outcome reference = simulate(Group(MPI_COMM_SELF));
  double error = 0;
  Kokkos::parallel_reduce(
      "compare", atom_count,
      KOKKOS_LAMBDA(Index i, double& sum) {
        for (int axis = 0; axis < 3; ++axis) sum += fabs(result.x(i, axis) - reference.x(i, axis));
      },
      error);
  std::printf("In %d steps, the energy of an atom goes from %.5f to %.5f\n", still_steps,
              result.first_energy, result.last_energy);
  std::printf("On %d ranks, the atoms are %.2g in all from where they are on one\n", group.size(),
              error);
  return std::abs(result.last_energy - result.first_energy) < 1e-3 && error < 1e-7 ? 0 : 1;
}

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  // Kokkos 3.7 and later can take this as InitializationSettings::set_device_id.
  std::string device =
      "--kokkos-device-id=" + std::to_string(std::max(riffle::choose_device(comm), 0));
  std::vector<char*> flags{argv[0], device.data(), nullptr};
  int flag_count = 2;
  Kokkos::initialize(flag_count, flags.data());
  const int code = run(comm);
  Kokkos::finalize();
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return code;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
