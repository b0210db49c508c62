// What each operation means, as plain loops.
#include <algorithm>
#include <optional>

#include <riffle/shard.hpp>

#include "core/src/scalars.hpp"
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

/// An axis and how ranks share it.
struct Axis {
  Axis(Scenario& s, bool is_even, int least_rank = 1)
      : rank(s.random.one_in(12) ? max_rank : least_rank + s.random.below(3)),
        axis(s.random.below(rank)),
        dim(s.dim(axis, rank)),
        even(is_even),
        sharding(even ? Sharding::blocks(s.ranks * s.random.between(0, 9), s.ranks)
                      : random_sharding(s.random, random_length(s.random), s.ranks)) {}

  Shape whole(const Shape& shape) const { return with_extent(shape, axis, sharding.length()); }
  Shape part(const Shape& shape, int r) const { return with_extent(shape, axis, sharding.local_size(r)); }
  void put(Dense& to, const Dense& part, int r) const {
    to.assign(axis, sharding.indices(r), part, iota(sharding.local_size(r)));
  }
  void take(Dense& to, const Dense& from, int r) const {
    to.assign(axis, iota(sharding.local_size(r)), from, sharding.indices(r));
  }

  int rank;
  int axis;
  int dim;
  bool even;
  Sharding sharding;
};

void add_gathered(Scenario& s, const Axis& a, bool receives) {
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, a.rank);
    const Dense before = s.poison(type, a.whole(shape));
    Dense after = before;
    for (int r = 0; r < s.ranks && receives; ++r) a.put(after, s.data(r, type, a.part(shape, r)), r);
    s.add(s.data(s.me, type, a.part(shape, s.me)), before, after);
  }
}

void add_scattered(Scenario& s, const Axis& a, int root) {
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, a.rank);
    const Dense before = s.poison(type, a.part(shape, s.me));
    Dense after = before;
    a.take(after, s.data(root, type, a.whole(shape)), s.me);
    s.add(s.data(s.me, type, a.whole(shape)), before, after);
  }
}

#define CALL(...) s.call = [=](const Group& g, [[maybe_unused]] const In& in, const Out& out) { return __VA_ARGS__; }

void make_shard(Scenario& s, const Group& /*group*/) {
  const Axis a(s, false);
  add_scattered(s, a, s.me);
  CALL(shard(g.stream(), a.sharding, g.rank(), in, out, a.dim), Task());
}

void make_all_gather(Scenario& s, const Group& /*group*/) {
  const Axis a(s, true);
  add_gathered(s, a, true);
  CALL(all_gather(g, in, out, a.dim));
}

void make_unshard(Scenario& s, const Group& /*group*/) {
  const Axis a(s, false);
  add_gathered(s, a, true);
  CALL(unshard(g, a.sharding, in, out, a.dim));
}

void make_gather(Scenario& s, const Group& /*group*/) {
  const Axis a(s, s.random.one_in(2));
  const int root = s.random.below(s.ranks);
  add_gathered(s, a, s.me == root);
  CALL(a.even ? gather(g, in, out, root, a.dim) : gather(g, a.sharding, in, out, root, a.dim));
}

void make_scatter(Scenario& s, const Group& /*group*/) {
  const Axis a(s, s.random.one_in(2));
  const int root = s.random.below(s.ranks);
  add_scattered(s, a, root);
  CALL(a.even ? scatter(g, in, out, root, a.dim) : scatter(g, a.sharding, in, out, root, a.dim));
}

void make_reshard(Scenario& s, const Group& /*group*/) {
  const Axis from(s, false);
  Axis to = from;
  to.sharding = random_sharding(s.random, from.sharding.length(), s.ranks);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, from.rank);
    const Dense whole = s.data(0, type, from.whole(shape));
    const Dense before = s.poison(type, to.part(shape, s.me));
    Dense in = s.data(1, type, from.part(shape, s.me));
    Dense after = before;
    from.take(in, whole, s.me);
    to.take(after, whole, s.me);
    s.add(in, before, after);
  }
  CALL(reshard(g, from.sharding, to.sharding, in, out, from.dim));
}

void make_all_to_all(Scenario& s, const Group& /*group*/) {
  const Axis split(s, s.random.one_in(2), 2);
  Axis concat = split;
  concat.axis = s.random.below(split.rank);
  if (!split.even && concat.axis == split.axis) concat.axis = (split.axis + 1) % split.rank;
  concat.dim = s.dim(concat.axis, split.rank);
  const bool one_axis = concat.axis == split.axis;
  if (!one_axis) {
    concat.sharding = split.even ? Sharding::blocks(s.ranks * s.random.between(0, 3), s.ranks)
                                 : random_sharding(s.random, s.random.between(0, 12), s.ranks);
  }
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, split.rank);
    const auto input = [&](int r) { return s.data(r, type, split.whole(concat.part(shape, r))); };
    const Dense before = s.poison(type, concat.whole(split.part(shape, s.me)));
    Dense after = before;
    for (int r = 0; r < s.ranks; ++r) {
      Dense piece = s.poison(type, split.part(concat.part(shape, r), s.me));
      concat.take(piece, before, r);  // So that padding keeps what it had.
      split.take(piece, input(r), s.me);
      concat.put(after, piece, r);
    }
    s.add(input(s.me), before, after);
  }
  CALL(split.even ? all_to_all(g, in, out, split.dim, concat.dim)
                  : all_to_all(g, split.sharding, concat.sharding, in, out, split.dim, concat.dim));
}

void make_broadcast(Scenario& s, const Group& /*group*/) {
  const int root = s.random.below(s.ranks);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, s.random.below(5));
    s.add(s.poison(type, {}), s.data(s.me, type, shape), s.data(root, type, shape));
  }
  CALL(broadcast(g, out, root));
}

/// Each rank's tensors have extents of their own, and go `by` ranks on.
void add_shifted(Scenario& s, int by) {
  const int from = ((s.me - by) % s.ranks + s.ranks) % s.ranks;
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const int rank = s.random.below(4);
    std::vector<Shape> shapes(s.ranks);
    for (Shape& shape : shapes) shape = random_shape(s.random, rank);
    s.add(s.data(s.me, type, shapes[s.me]), s.poison(type, shapes[from]), s.data(from, type, shapes[from]));
  }
}

void make_shift(Scenario& s, const Group& /*group*/) {
  const int by = s.random.below(11) - 5;
  add_shifted(s, by);
  CALL(shift(g, in, out, by));
}

void make_send_recv(Scenario& s, const Group& /*group*/) {
  const int by = s.random.below(s.ranks);
  const int to = (s.me + by) % s.ranks;
  const int from = (s.me - by + s.ranks) % s.ranks;
  const bool apart = by != 0 && s.random.one_in(2);
  s.own_layouts = true;
  add_shifted(s, by);
  s.call = [=](const Group& g, const In& in, const Out& out) {
    if (!apart) return send_recv(g, in, to, out, from);
    // Some rank on every cycle sends first, and some rank receives first.
    if (g.rank() < to) return send(g.blocking(), in, to), recv(g, out, from);
    return recv(g.blocking(), out, from), send(g, in, to);
  };
}

/// Small numbers, whose sums and products every type holds exactly.
Dense small_numbers(Dense dense) {
  const bool is_unsigned = dense.type.scalar >= Scalar::uint8 && dense.type.scalar <= Scalar::uint64;
  const std::vector<unsigned char> noise = dense.bytes;
  for (Index i = 0; i < dense.numbers(); ++i) {
    const int pick = noise[i] % 4;
    dense.set_number(i, is_unsigned ? pick % 3 : pick < 2 ? pick - 2 : pick - 1);
  }
  return dense;
}

template <int Kind>  // 0: all_reduce, 1: reduce, 2: reduce_scatter
void make_reduction(Scenario& s, const Group& /*group*/) {
  const Axis a(s, s.random.one_in(2));
  const int root = s.random.below(s.ranks);
  auto op = static_cast<Op>(s.random.below(5));
  if (op == Op::avg && s.nccl && s.ranks == 3) op = Op::sum;  // NCCL rounds 1/3 first.
  for (int t = 0; t < s.tensors; ++t) {
    ElementType type = random_type(s.random, true);
    const bool refused = detail::is_integer(type.scalar)
                             ? op == Op::avg || (s.nccl && type.size == 2)
                             : detail::is_complex(type.scalar) && op != Op::sum && op != Op::avg;
    if (refused) type = element_type_of<float>();
    const Shape shape = a.whole(random_shape(s.random, a.rank));
    std::vector<Dense> inputs(s.ranks);
    for (int r = 0; r < s.ranks; ++r) inputs[r] = small_numbers(s.data(r, type, shape));
    Dense total = inputs[0];
    for (Index i = 0; i < total.numbers(); ++i) {
      double x = inputs[0].number(i);
      for (int r = 1; r < s.ranks; ++r) {
        const double y = inputs[r].number(i);
        x = op == Op::prod ? x * y : op == Op::min ? std::min(x, y) : op == Op::max ? std::max(x, y) : x + y;
      }
      total.set_number(i, op == Op::avg ? x / s.ranks : x);
    }
    const Dense before = s.poison(type, Kind == 2 ? a.part(shape, s.me) : shape);
    Dense after = Kind == 0 || (Kind == 1 && s.me == root) ? total : before;
    if (Kind == 2) a.take(after, total, s.me);
    s.add(inputs[s.me], before, after);
  }
  CALL(Kind == 0   ? all_reduce(g, in, out, op)
       : Kind == 1 ? reduce(g, in, out, root, op)
       : a.even    ? reduce_scatter(g, in, out, a.dim, op)
                   : reduce_scatter(g, a.sharding, in, out, a.dim, op));
}

/// Every rank's (row, destination) pairs, and the route that they make.
struct Traffic {
  Traffic(Scenario& s, const Group& group) : rows_in(s.ranks), rows(s.ranks), to(s.ranks) {
    const int kind = s.random.below(3);
    const bool ring = kind > 0 && s.random.one_in(3);
    for (int r = 0; r < s.ranks; ++r) {
      rows_in[r] = random_length(s.random);
      rows[r] = iota(kind == 2 && rows_in[r] > 0 ? random_length(s.random) : rows_in[r]);
      for (Index& row : rows[r]) {
        if (kind == 2) row = s.random.below(rows_in[r]);
        const Index rank = ring ? (r + s.ranks - 1 + s.random.below(3)) % s.ranks : s.random.below(s.ranks);
        to[r].push_back(kind > 0 && s.random.one_in(8) ? -1 : rank);
      }
      if (kind == 0) std::sort(to[r].begin(), to[r].end());
    }
    Shape sent(s.ranks);
    Shape received(s.ranks);
    for (int r = 0; r < s.ranks; ++r) {
      sent[r] = static_cast<Index>(between(s.me, r).size());
      received[r] = static_cast<Index>(between(r, s.me).size());
    }
    // The lists are 32- or 64-bit, strided or not, and in either memory.
    const Shape size{static_cast<Index>(to[s.me].size())};
    const Array wide(Dense::of(size, rows[s.me]), Layout::strided, &s.own_random);
    const Array narrow = Array::of(size, std::vector<int>(to[s.me].begin(), to[s.me].end()));
    const bool vectors = s.own_random.one_in(2);
    const IndexList row_list = vectors ? IndexList(rows[s.me]) : IndexList(wide.tensor());
    const IndexList rank_list = vectors ? IndexList(to[s.me]) : IndexList(narrow.tensor());
    const IndexList near{(s.me + 1) % s.ranks, (s.me + s.ranks - 1) % s.ranks};
    if (kind == 0) {
      route = s.random.one_in(2) ? Route::by_splits(group, sent) : Route::by_splits(group, sent, received);
    } else if (kind == 1) {
      route = ring ? Route::by_destination(group, rank_list, near) : Route::by_destination(group, rank_list);
    } else {
      route = ring ? Route::by_pairs(group, rows_in[s.me], row_list, rank_list, near)
                   : Route::by_pairs(group, rows_in[s.me], row_list, rank_list);
    }
    EXPECT_EQ(route->send_counts(), sent);
    EXPECT_EQ(route->recv_counts(), received);
  }

  /// The rows that one rank sends to another.
  Shape between(int from, int rank) const {
    Shape result;
    for (std::size_t k = 0; k < to[from].size(); ++k) {
      if (to[from][k] == rank) result.push_back(rows[from][k]);
    }
    return result;
  }

  /// How many rows a rank gets from those below `limit`.
  Index arriving(int rank, int limit) const {
    Index count = 0;
    for (int r = 0; r < limit; ++r) count += static_cast<Index>(between(r, rank).size());
    return count;
  }

  Shape rows_in;
  std::vector<Shape> rows;
  std::vector<Shape> to;
  std::optional<Route> route;
};

void make_exchange(Scenario& s, const Group& group) {
  const Traffic traffic(s, group);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, 1 + s.random.below(3));
    const auto input = [&](int r) { return s.data(r, type, with_extent(shape, 0, traffic.rows_in[r])); };
    const Dense before = s.poison(type, with_extent(shape, 0, traffic.arriving(s.me, s.ranks)));
    Dense after = before;
    for (int r = 0; r < s.ranks; ++r) {
      const Shape rows = traffic.between(r, s.me);
      after.assign(0, iota(static_cast<Index>(rows.size()), traffic.arriving(s.me, r)), input(r), rows);
    }
    s.add(input(s.me), before, after);
  }
  CALL(exchange(g, traffic.route.value(), in, out));
}

/// Numbers of many sizes, so that a floating sum depends on its order.
Dense uneven_numbers(Dense dense) {
  if (detail::is_integer(dense.type.scalar)) return small_numbers(dense);
  const std::vector<unsigned char> noise = dense.bytes;
  for (Index i = 0; i < dense.numbers(); ++i) dense.set_number(i, 100.0 / (noise[i] - 100.3));
  return dense;
}

void make_exchange_back(Scenario& s, const Group& group) {
  const Traffic traffic(s, group);
  const bool adds = !s.random.one_in(3);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random, adds);
    const Shape shape = random_shape(s.random, 1 + s.random.below(3));
    const auto values = [&](int r, Index rows) {
      const Dense noise = s.data(r, type, with_extent(shape, 0, rows));
      return adds ? uneven_numbers(noise) : noise;
    };
    const Dense before = values(-1, traffic.rows_in[s.me]);
    Dense after = before;
    for (int r = 0; r < s.ranks; ++r) {
      const Dense theirs = values(r, traffic.arriving(r, s.ranks));
      Index slot = traffic.arriving(r, s.me);
      for (const Index row : traffic.between(s.me, r)) {
        if (!adds) after.assign(0, {row}, theirs, {slot});
        const Index width = adds ? after.numbers() / after.shape[0] : 0;
        for (Index i = 0; i < width; ++i) {
          after.set_number(row * width + i, after.number(row * width + i) + theirs.number(slot * width + i));
        }
        ++slot;
      }
    }
    s.add(values(s.me, traffic.arriving(s.me, s.ranks)), before, after);
  }
  CALL(exchange_back(g, traffic.route.value(), in, out, adds ? Combine::add : Combine::replace));
}

}  // namespace

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all{{"shard", make_shard},
                                       {"all_gather", make_all_gather},
                                       {"unshard", make_unshard},
                                       {"reshard", make_reshard},
                                       {"gather", make_gather},
                                       {"scatter", make_scatter},
                                       {"all_to_all", make_all_to_all},
                                       {"broadcast", make_broadcast},
                                       {"shift", make_shift},
                                       {"send_recv", make_send_recv},
                                       {"all_reduce", make_reduction<0>},
                                       {"reduce", make_reduction<1>},
                                       {"reduce_scatter", make_reduction<2>},
                                       {"exchange", make_exchange},
                                       {"exchange_back", make_exchange_back}};
  return all;
}

}  // namespace riffle::test
