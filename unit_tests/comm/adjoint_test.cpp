// The table of adjoints in docs/reference.md, by the identity <Ax, y> = <x, A'y>.
#include <riffle/shard.hpp>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

/// Whether each rank has its own values, or all have the same, which then count once.
enum Values : std::uint8_t { own, same };

struct Space {
  Shape shape;
  Values values = own;
};

double dot(const Array& a, const Array& b, Values values) {
  const Dense x = a.read();
  const Dense y = b.read();
  double sum = 0;
  for (Index i = 0; i < x.numbers(); ++i) sum += x.number(i) * y.number(i);
  if (values == own) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

using Map = std::function<void(const Tensor&, const Tensor&)>;

void expect_adjoint(const char* name, const Space& from, const Space& to, const Map& forward,
                    const Map& backward) {
  const auto random_array = [](const Space& space, int which) {
    Random random(which + (space.values == own ? 2 * world().rank() : 0));
    std::vector<int> values(product(space.shape));
    for (int& value : values) value = 1 + random.below(9);
    return Array::of(space.shape, values);
  };
  const Array x = random_array(from, 0);
  const Array y = random_array(to, 1);
  const Array ax = Array::filled(to.shape, 0);
  const Array ay = Array::filled(from.shape, 0);
  forward(x.tensor(), ax.tensor());
  backward(y.tensor(), ay.tensor());
  const double left = dot(ax, y, to.values);
  EXPECT_GT(left, 0) << name;
  EXPECT_EQ(left, dot(x, ay, from.values)) << name;
}

#define MAP(...) [&](const Tensor& in, const Tensor& out) { __VA_ARGS__; }

TEST(Adjoints, HoldForEveryOperation) {
  const Group& g = world();
  const int me = g.rank();
  const int p = g.size();
  const Sharding z = Sharding::zigzag(11, p, Remainder::pad);
  const Sharding b = Sharding::blocks(11, p);
  const Shape part{z.local_size(me), 2};
  const Shape whole{11, 2};
  const Route route = Route::by_pairs(g, 4, {0, 0, 0, 2, 3}, {0, p - 1, p - 1, me, -1});
  expect_adjoint("all_gather, different losses", {{3}}, {{Index{3} * p}},
                 MAP(all_gather(g, in, out)), MAP(reduce_scatter(g, in, out)));
  expect_adjoint("all_gather, one loss", {{3}}, {{Index{3} * p}, same}, MAP(all_gather(g, in, out)),
                 MAP(shard(g.stream(), Sharding::blocks(Index{3} * p, p), me, in, out)));
  expect_adjoint("unshard, different losses", {part}, {whole}, MAP(unshard(g, z, in, out)),
                 MAP(reduce_scatter(g, z, in, out)));
  expect_adjoint("unshard, one loss", {part}, {whole, same}, MAP(unshard(g, z, in, out)),
                 MAP(shard(g.stream(), z, me, in, out)));
  expect_adjoint("reshard", {part}, {{b.local_size(me), 2}}, MAP(reshard(g, z, b, in, out)),
                 MAP(reshard(g, b, z, in, out)));
  expect_adjoint("gather", {part}, {whole}, MAP(gather(g, z, in, out, p - 1)),
                 MAP(scatter(g, z, in, out, p - 1)));
  expect_adjoint("all_to_all", {{z.local_size(me), 11}}, {{11, b.local_size(me)}},
                 MAP(all_to_all(g, b, z, in, out, 1, 0)), MAP(all_to_all(g, z, b, in, out, 0, 1)));
  expect_adjoint("all_reduce", {whole}, {whole}, MAP(all_reduce(g, in, out)),
                 MAP(all_reduce(g, in, out)));
  expect_adjoint("reduce", {whole}, {whole}, MAP(reduce(g, in, out, 0)),
                 MAP(shift(g, in, out, 0), broadcast(g, out, 0)));
  expect_adjoint("shift", {whole}, {whole}, MAP(shift(g, in, out, 1)), MAP(shift(g, in, out, -1)));
  const int next = (me + 1) % p;
  const int previous = (me + p - 1) % p;
  expect_adjoint("send_recv", {whole}, {whole}, MAP(send_recv(g, in, next, out, previous)),
                 MAP(send_recv(g, in, previous, out, next)));
  expect_adjoint("exchange", {{4, 2}}, {{route.rows_out(), 2}}, MAP(exchange(g, route, in, out)),
                 MAP(exchange_back(g, route, in, out)));

  const BoxRoute boxes =
      BoxRoute::by_request(g, {{next, 0, {{0, 1}, {3, 3}}, 0, {{1, 0}, {3, 3}}, {1, 0}, {0, 1}},
                               {previous, 0, {{0, 0}, {4, 3}}, 0, {{0, 1}, {4, 4}}},
                               {me, 0, {{1, 1}, {2, 3}}, 0, {{2, 2}, {3, 4}}, {}, {1, 1}, true}});
  expect_adjoint("copy_boxes", {{4, 3, 2}}, {{5, 4, 2}},
                 MAP(copy_boxes(g, boxes, in, out, Combine::add)),
                 MAP(copy_boxes_back(g, boxes, in, out)));

  const Grid bricks = Grid::compact({7, 5}, p).periodic({1, 0}).with_halo({3, 1});
  const Grid pencils = Grid::blocks({7, 5}, {1, p});
  const Shape brick = bricks.local_extents(me);
  expect_adjoint("reshard on grids", {brick}, {pencils.local_extents(me)},
                 MAP(reshard(g, bricks, pencils, in, out)),
                 MAP(reshard(g, pencils, bricks, in, out)));
  expect_adjoint("gather on a grid", {brick}, {{7, 5}}, MAP(gather(g, bricks, in, out, 0)),
                 MAP(scatter(g, bricks, in, out, 0)));
  // The map is from the cells alone to the cells with their ghosts.
  const Grid bare = bricks.with_halo({0, 0});
  for (const Stencil stencil : {Stencil::box, Stencil::star}) {
    const auto fold = [&](const Tensor& in, const Tensor& out) {
      const Array copy = Array::filled(brick, 0);
      shift(g, in, copy.tensor(), 0);
      fold_halo(g, bricks, copy.tensor(), Combine::add, stencil);
      reshard(g, bricks, bare, copy.tensor(), out);
    };
    expect_adjoint("fill_halo", {bare.local_extents(me)}, {brick},
                   MAP(reshard(g, bare, bricks, in, out), fill_halo(g, bricks, out, stencil)),
                   fold);
  }
}

}  // namespace
}  // namespace riffle::test
