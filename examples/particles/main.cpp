// Particles that repel each other in a periodic box, cut into slabs along x. The program owns MPI,
// Kokkos and its communicator. Each step migrates particles, sends ghosts to the left, and adds the
// forces on them back. The result is checked against the same run on one rank.
#include <cmath>
#include <cstdio>

#include <riffle/riffle.hpp>

using riffle::Group;
using riffle::Index;
using riffle::Route;

constexpr Index count = 400;
constexpr int steps = 40;
constexpr double reach = 0.05;
constexpr double step_time = 0.005;

using Vectors = Kokkos::View<double* [2]>;

struct Particles {
  explicit Particles(Index n) : x("x", n), v("v", n), id("id", n) {}
  std::vector<riffle::Tensor> fields() const { return {x, v, id}; }
  Index size() const { return static_cast<Index>(id.size()); }

  Vectors x;
  Vectors v;
  Kokkos::View<Index*> id;
};

KOKKOS_INLINE_FUNCTION double wrapped(double x) { return x - floor(x); }
KOKKOS_INLINE_FUNCTION double shortest(double dx) { return dx - round(dx); }

Particles seed_particles(Index n) {
  const Particles p(n);
  Kokkos::parallel_for(
      "seed", n, KOKKOS_LAMBDA(Index i) {
        const auto t = static_cast<double>(i);
        p.x(i, 0) = wrapped(0.7548776662 * t);
        p.x(i, 1) = wrapped(0.5698402910 * t);
        p.v(i, 0) = 2 * sin(t);
        p.v(i, 1) = 2 * cos(3 * t);
        p.id(i) = i;
      });
  return p;
}

Kokkos::View<int*> owners(const Particles& p, int ranks) {
  const Kokkos::View<int*> owner("owner", p.size());
  Kokkos::parallel_for(
      "owners", p.size(),
      KOKKOS_LAMBDA(Index i) { owner(i) = static_cast<int>(p.x(i, 0) * ranks) % ranks; });
  return owner;
}

Particles migrate(const Route& route, const Group& group, const Particles& p) {
  const Particles arrived(route.rows_out());
  riffle::exchange(group, route, p.fields(), arrived.fields());
  return arrived;
}

/// The forces on `a` from `b`. A particle exerts none on itself.
void add_forces(const Vectors& a, const Vectors& b, const Vectors& force) {
  Kokkos::parallel_for(
      "forces", a.extent(0), KOKKOS_LAMBDA(Index i) {
        for (std::size_t j = 0; j < b.extent(0); ++j) {
          const double dx = shortest(a(i, 0) - b(j, 0));
          const double dy = shortest(a(i, 1) - b(j, 1));
          const double overlap = fmax(1 - (dx * dx + dy * dy) / (reach * reach), 0.0);
          force(i, 0) += 500 * overlap * overlap * dx;
          force(i, 1) += 500 * overlap * overlap * dy;
        }
      });
}

void advance(const Group& group, const Particles& p, const riffle::IndexList& neighbours) {
  const int me = group.rank();
  const int ranks = group.size();
  const Kokkos::View<int*> ghost_to("ghost to", p.size());
  Kokkos::parallel_for(
      "ghosts", p.size(), KOKKOS_LAMBDA(Index i) {
        const bool near_edge = ranks > 1 && p.x(i, 0) < static_cast<double>(me) / ranks + reach;
        ghost_to(i) = near_edge ? (me + ranks - 1) % ranks : -1;
      });
  const Route halo = Route::by_destination(group, ghost_to, neighbours);
  const Vectors ghosts("ghosts", halo.rows_out());
  const Vectors ghost_force("ghost force", halo.rows_out());
  const Vectors force("force", p.size());

  riffle::Task arriving = riffle::exchange(group.async(), halo, p.x, ghosts);
  add_forces(p.x, p.x, force);
  arriving.wait();
  add_forces(p.x, ghosts, force);
  add_forces(ghosts, p.x, ghost_force);
  riffle::exchange_back(group, halo, ghost_force, force);

  Kokkos::parallel_for(
      "move", p.size(), KOKKOS_LAMBDA(Index i) {
        for (int c = 0; c < 2; ++c) {
          p.v(i, c) += step_time * force(i, c);
          p.x(i, c) = wrapped(p.x(i, c) + step_time * p.v(i, c));
        }
      });
}

/// Returns the final positions by id, on rank 0.
Vectors simulate(const Group& group) {
  const int me = group.rank();
  const int ranks = group.size();
  const riffle::IndexList neighbours{(me + 1) % ranks, (me + ranks - 1) % ranks};
  Particles p = seed_particles(me == 0 ? count : 0);
  p = migrate(Route::by_destination(group, owners(p, ranks)), group, p);
  for (int step = 0; step < steps; ++step) {
    advance(group, p, neighbours);
    p = migrate(Route::by_destination(group, owners(p, ranks), neighbours), group, p);
  }
  const Particles all = migrate(Route::by_destination(group, owners(p, 1)), group, p);
  const Vectors by_id("by id", count);
  Kokkos::parallel_for(
      "sort", all.size(), KOKKOS_LAMBDA(Index i) {
        for (int c = 0; c < 2; ++c) by_id(all.id(i), c) = all.x(i, c);
      });
  return by_id;
}

int run(MPI_Comm comm) {
  const Group group(comm);
  if (group.size() * reach > 0.45)
    throw std::runtime_error("slabs are too thin: use at most 9 ranks");
  const Vectors result = simulate(group);
  if (group.rank() != 0) return 0;
  const Vectors reference = simulate(Group(MPI_COMM_SELF));
  double error = 0;
  Kokkos::parallel_reduce(
      "compare", count,
      KOKKOS_LAMBDA(Index i, double& sum) {
        for (int c = 0; c < 2; ++c) sum += fabs(shortest(result(i, c) - reference(i, c)));
      },
      error);
  std::printf("%d steps on %d ranks differ from one rank by %.2g in all\n", steps, group.size(),
              error);
  return error < 1e-8 ? 0 : 1;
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
