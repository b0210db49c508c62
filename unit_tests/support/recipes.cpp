#include "unit_tests/support/recipes.hpp"

#include <riffle/shard.hpp>

namespace riffle::test {
namespace {

void add_gathered(Scenario& s, const Axis& a, bool receives) {
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, a.rank);
    const Dense before = s.poison(type, a.whole(shape));
    Dense after = before;
    for (int r = 0; r < s.ranks && receives; ++r)
      a.put(after, s.data(r, type, a.part(shape, r)), r);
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

void make_stacked_gather(Scenario& s, const Group& /*group*/) {
  const int rank = 1 + s.random.below(4);
  const int axis = s.random.one_in(2) ? 0 : s.random.below(rank);
  const int dim = s.dim(axis, rank);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape part = with_extent(random_shape(s.random, rank), axis, 1);
    const Dense before = s.poison(type, with_extent(part, axis, s.ranks));
    Dense after = before;
    for (int r = 0; r < s.ranks; ++r) after.assign(axis, {r}, s.data(r, type, part), {0});
    Dense mine = s.data(s.me, type, part);
    mine.shape.erase(mine.shape.begin() + axis);
    s.add(mine, before, after);
  }
  CALL(all_gather(g, in, out, dim));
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
    s.add(s.data(s.me, type, shapes[s.me]), s.poison(type, shapes[from]),
          s.data(from, type, shapes[from]));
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
  // Under NCCL, a receive that is started first holds up the send.
  const bool receives_first = apart && s.random.one_in(2) && !s.nccl;
  s.own_layouts = true;
  add_shifted(s, by);
  s.call = [=](const Group& g, const In& in, const Out& out) {
    if (!apart) return send_recv(g, in, to, out, from);
    if (receives_first) {
      Task receiving = recv(g.async(), out, from);
      send(g.async(), in, to).wait();
      return receiving;
    }
    // Some rank on every cycle sends first, and some rank receives first.
    if (g.rank() < to) return send(g.blocking(), in, to), recv(g, out, from);
    return recv(g.blocking(), out, from), send(g, in, to);
  };
}

}  // namespace

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all{{"shard", make_shard, false},
                                       {"all_gather", make_all_gather},
                                       {"all_gather_stacked", make_stacked_gather},
                                       {"unshard", make_unshard},
                                       {"reshard", make_reshard},
                                       {"gather", make_gather},
                                       {"scatter", make_scatter},
                                       {"all_to_all", make_all_to_all},
                                       {"broadcast", make_broadcast},
                                       {"shift", make_shift},
                                       {"send_recv", make_send_recv},
                                       {"all_reduce", make_all_reduce},
                                       {"reduce", make_reduce},
                                       {"reduce_scatter", make_reduce_scatter},
                                       {"scan", make_scan},
                                       {"exchange", make_exchange},
                                       {"exchange_back", make_exchange_back},
                                       {"exchange_by_buckets", make_exchange_by_buckets},
                                       {"exchange_back_by_buckets", make_exchange_back_by_buckets},
                                       {"migrate", make_migrate},
                                       {"fill_ghosts", make_fill_ghosts},
                                       {"fold_ghosts", make_fold_ghosts},
                                       {"fill_halo", make_fill_halo},
                                       {"fold_halo", make_fold_halo},
                                       {"reshard_grid", make_reshard_grid},
                                       {"gather_grid", make_gather_grid},
                                       {"scatter_grid", make_scatter_grid},
                                       {"copy_boxes", make_copy_boxes},
                                       {"copy_boxes_back", make_copy_boxes_back}};
  return all;
}

}  // namespace riffle::test
