// A Jacobi solve on an irregular graph, whose nodes have arbitrary ids and are scattered unevenly
// over the ranks. Part of the way through, the nodes and their lists of edges are shared out again.
//
//     mpiexec -n 4 mesh
//
// The right-hand side is made from a known solution, and the program fails unless it finds that.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

#include <riffle/riffle.hpp>

using riffle::Group;
using riffle::Index;
using riffle::Route;
using Id = std::uint64_t;

constexpr Index node_count = 20000;
constexpr int sweeps_per_phase = 40;

KOKKOS_INLINE_FUNCTION double solution_at(Id id) { return sin(static_cast<double>(id % 1000)); }

/// A rank's nodes. Node i has the equation (degree + 1) u - (the sum of its neighbours' u) = b.
struct Part {
  Part(Index nodes, Index edges)
      : id("id", nodes),
        degree("degree", nodes),
        b("b", nodes),
        u("u", nodes),
        neighbour("neighbour", edges) {}
  std::vector<riffle::Tensor> node_fields() const { return {id, degree, b, u}; }
  Index nodes() const { return static_cast<Index>(id.size()); }
  Index edges() const { return static_cast<Index>(neighbour.size()); }

  Kokkos::View<Id*> id;
  Kokkos::View<int*> degree;
  Kokkos::View<double*> b;
  Kokkos::View<double*> u;
  Kokkos::View<Id*> neighbour;  ///< Those of node 0, then those of node 1, and so on.
};

template <class T>
void upload(const Kokkos::View<T*>& view, const std::vector<T>& values) {
  Kokkos::deep_copy(view, Kokkos::View<const T*, Kokkos::HostSpace>(values.data(), values.size()));
}

/// As if from a file that a poor partitioner wrote, which gives the low ranks the most.
Part read_part(const Group& group) {
  const auto id_of = [](Id number) { return number * 0x9e3779b97f4a7c15U; };
  std::mt19937_64 random(1);
  std::vector<Id> ids, neighbours;
  std::vector<int> degrees;
  std::vector<double> b;
  for (Index node = 0; node < node_count; ++node) {
    const Id ranks = group.size();
    const bool is_mine = std::min({random() % ranks, random() % ranks}) == Id(group.rank());
    const auto degree = static_cast<int>(1 + random() % 7);
    double right_side = (degree + 1) * solution_at(id_of(node));
    for (int k = 0; k < degree; ++k) {
      const Id other = id_of((node + 1 + random() % 500) % node_count);
      right_side -= solution_at(other);
      if (is_mine) neighbours.push_back(other);
    }
    if (!is_mine) continue;
    ids.push_back(id_of(node));
    degrees.push_back(degree);
    b.push_back(right_side);
  }
  Part part(static_cast<Index>(ids.size()), static_cast<Index>(neighbours.size()));
  upload(part.id, ids);
  upload(part.degree, degrees);
  upload(part.b, b);
  upload(part.neighbour, neighbours);
  return part;
}

Kokkos::View<Index*> first_edges(const Part& part) {
  const Kokkos::View<Index*> first("first edge", part.nodes());
  Kokkos::parallel_scan(
      "first edges", part.nodes(), KOKKOS_LAMBDA(Index i, Index & edges, bool is_final) {
        if (is_final) first(i) = edges;
        edges += part.degree(i);
      });
  return first;
}

void sweep(const Part& part, const Kokkos::View<Index*>& first,
           const Kokkos::View<double*>& across) {
  Kokkos::parallel_for(
      "sweep", part.nodes(), KOKKOS_LAMBDA(Index i) {
        double sum = part.b(i);
        for (int k = 0; k < part.degree(i); ++k) sum += across(first(i) + k);
        part.u(i) = sum / (part.degree(i) + 1);
      });
}

void relax(const Group& group, const Part& part) {
  const Kokkos::View<Index*> first = first_edges(part);
  const Kokkos::View<double*> across("u across each edge", part.edges());
  const Route edges = Route::by_ids(group, part.id, part.neighbour);

  for (int i = 0; i < sweeps_per_phase; ++i) {
    riffle::exchange(group, edges, part.u, across);
    sweep(part, first, across);
  }
}

Part rebalance(const Group& group, const Part& old) {
  const Route nodes = Route::balanced(group, old.degree);
  const Route edges = nodes.ragged(group, old.degree);
  Part part(nodes.rows_out(), edges.rows_out());
  riffle::exchange(group, nodes, old.node_fields(), part.node_fields());
  riffle::exchange(group, edges, old.neighbour, part.neighbour);
  return part;
}

/// Returns the error, after saying how far the solve has come.
double report(const Group& group, const Part& part, const char* when) {
  double error = 0;
  Kokkos::parallel_reduce(
      "error", part.nodes(),
      KOKKOS_LAMBDA(Index i, double& sum) { sum += fabs(part.u(i) - solution_at(part.id(i))); },
      error);
  error = riffle::all_reduce(group, error) / node_count;
  const auto edges = static_cast<double>(part.edges());
  const double most = riffle::all_reduce(group, edges, riffle::Op::max);
  const double mean = riffle::all_reduce(group, edges, riffle::Op::avg);
  if (group.rank() == 0) {
    std::printf(
        "%s rebalancing, the busiest rank has %.2f times the mean work, and the error is %.2g\n",
        when, most / mean, error);
  }
  return error;
}

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](const Group& world) {
    Part part = read_part(world);
    relax(world, part);
    const double halfway = report(world, part, "Before");
    part = rebalance(world, part);
    relax(world, part);
    const double error = report(world, part, "After");
    const bool has_all_nodes = riffle::all_reduce(world, part.nodes()) == node_count;
    return has_all_nodes && error < 1e-9 && error < halfway / 100 ? 0 : 1;
  });
}
