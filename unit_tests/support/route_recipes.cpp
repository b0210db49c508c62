#include <algorithm>

#include "core/src/scalars.hpp"
#include "unit_tests/support/recipes.hpp"
#include "unit_tests/support/traffic.hpp"

namespace riffle::test {
namespace {

/// The axis that rows lie along, which is most often the first.
struct RowAxis {
  explicit RowAxis(Scenario& s)
      : rank(1 + s.random.below(3)),
        axis(s.random.one_in(2) ? 0 : s.random.below(rank)),
        dim(s.dim(axis, rank)) {}

  /// Tensors may differ in their number of axes, as long as `dim` means this axis in all.
  Shape any_shape(Random& random) const {
    return random_shape(random, dim == 0 ? 1 + random.below(3) : rank);
  }

  int rank;
  int axis;
  int dim;
};

/// Numbers of many sizes, so that a floating sum depends on its order.
Dense uneven_numbers(Dense dense) {
  if (detail::is_integer(dense.type.scalar)) return small_numbers(dense);
  const std::vector<unsigned char> noise = dense.bytes;
  for (Index i = 0; i < dense.numbers(); ++i) dense.set_number(i, 100.0 / (noise[i] - 100.3));
  return dense;
}

Dense converted(const Dense& dense, ElementType type) {
  Dense result = Dense::noise(type, dense.shape, 0);
  for (Index i = 0; i < dense.numbers(); ++i) result.set_number(i, dense.number(i));
  return result;
}

void combine_row(Combine how, int axis, Dense& to, Index row, const Dense& from, Index slot) {
  if (how == Combine::replace) return to.assign(axis, {row}, from, {slot});
  const Index outer = product({to.shape.begin(), to.shape.begin() + axis});
  const Index inner = outer == 0 ? 0 : to.numbers() / outer / to.shape[axis];
  for (Index i = 0; i < outer * inner; ++i) {
    const Index at = (i / inner * to.shape[axis] + row) * inner + i % inner;
    const double term = from.number((i / inner * from.shape[axis] + slot) * inner + i % inner);
    to.set_number(at, combined(how, to.number(at), term));
  }
}

/// Which row each row is filled from, as `migrate` promises it and in the order that it has chosen.
std::vector<Traffic::Source> after_migration(const Traffic& traffic, int me) {
  const Index rows_in = traffic.rows_in[me];
  const Index rows_out = traffic.rows_out(me);
  const auto ranks = static_cast<Index>(traffic.arrivals.size());
  Shape destination(std::max(rows_in, rows_out), ranks);
  for (Index to = 0; to < ranks; ++to) {
    for (const auto& [rank, row] : traffic.arrivals[to]) {
      if (rank == me) destination[row] = to;
    }
  }
  std::vector<Traffic::Source> result;
  Shape places;
  for (Index row = 0; row < rows_out; ++row) {
    result.push_back({me, row});
    if (destination[row] != me) places.push_back(row);
  }
  std::stable_sort(places.begin(), places.end(),
                   [&](Index a, Index b) { return destination[a] < destination[b]; });
  auto place = places.begin();
  for (const bool is_own : {false, true}) {
    for (const Traffic::Source& source : traffic.arrivals[me]) {
      if ((source.rank == me) != is_own || (is_own && source.row < rows_out)) continue;
      result[*place++] = source;
    }
  }
  return result;
}

/// Row i of `to` becomes the row of `input(rank)` that `sources[i]` names.
template <class Input>
void take_rows(Dense& to, int axis, const std::vector<Traffic::Source>& sources, int ranks,
               const Input& input) {
  for (int r = 0; r < ranks; ++r) {
    Shape rows;
    for (const Traffic::Source& source : sources)
      rows.push_back(source.rank == r ? source.row : -1);
    to.assign(axis, iota(static_cast<Index>(rows.size())), input(r), rows);
  }
}

}  // namespace

void make_exchange(Scenario& s, const Group& group) {
  const Traffic traffic(s, group);
  const RowAxis a(s);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = a.any_shape(s.random);
    const auto input = [&](int r) {
      return s.data(r, type, with_extent(shape, a.axis, traffic.rows_in[r]));
    };
    const Dense before = s.poison(type, with_extent(shape, a.axis, traffic.rows_out(s.me)));
    Dense after = before;
    take_rows(after, a.axis, traffic.arrivals[s.me], s.ranks, input);
    s.add(input(s.me), before, after);
  }
  const Route& route = traffic.route();
  CALL(exchange(g, route, in, out, a.dim));
}

void make_exchange_back(Scenario& s, const Group& group) {
  const Traffic traffic(s, group);
  const RowAxis a(s);
  const Combine how = random_combine(s.random);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type_for(s.random, how);
    const Shape shape = a.any_shape(s.random);
    const auto values = [&](int r, Index rows) {
      const Dense noise = s.data(r, type, with_extent(shape, a.axis, rows));
      return how == Combine::replace ? noise : uneven_numbers(noise);
    };
    const Dense before = values(-1, traffic.rows_in[s.me]);
    const bool widens = how != Combine::replace && detail::is_short_float(type.scalar);
    Dense after = widens ? converted(before, element_type_of<float>()) : before;
    for (int r = 0; r < s.ranks; ++r) {
      const Dense theirs = values(r, traffic.rows_out(r));
      for (Index slot = 0; slot < traffic.rows_out(r); ++slot) {
        const auto [rank, row] = traffic.arrivals[r][slot];
        if (rank == s.me) combine_row(how, a.axis, after, row, theirs, slot);
      }
    }
    s.add(values(s.me, traffic.rows_out(s.me)), before, widens ? converted(after, type) : after);
  }
  const Route& route = traffic.route();
  CALL(exchange_back(g, route, in, out, how, a.dim));
}

void make_migrate(Scenario& s, const Group& group) {
  const Traffic traffic(s, group, true);
  const RowAxis a(s);
  const std::vector<Traffic::Source> sources = after_migration(traffic, s.me);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = a.any_shape(s.random);
    const Index spare = s.random.below(3);
    const auto field = [&](int r) {
      const Index room = std::max(traffic.rows_in[r], traffic.rows_out(r)) + spare;
      return s.data(r, type, with_extent(shape, a.axis, room));
    };
    Dense after = field(s.me);
    take_rows(after, a.axis, sources, s.ranks, field);
    s.add(field(s.me), field(s.me), after);
  }
  const Route& route = traffic.route();
  CALL(migrate(g, route, out, a.dim));
}

}  // namespace riffle::test
