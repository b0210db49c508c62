#include <algorithm>

#include "core/src/rows.hpp"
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
        dim(s.dim(axis, rank)) {
    s.may_block_rows = dim == 0;
  }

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

/// `copies(rank)` gives the rows that have arrived on a rank.
template <class Copies>
Dense with_copies_combined(const Dense& before, Combine how, int axis, const Traffic& traffic,
                           int me, const Copies& copies) {
  const bool widens = how != Combine::replace && detail::is_short_float(before.type.scalar);
  Dense after = widens ? converted(before, element_type_of<float>()) : before;
  for (int r = 0; r < static_cast<int>(traffic.arrivals.size()); ++r) {
    const Dense theirs = copies(r);
    for (Index slot = 0; slot < traffic.rows_out(r); ++slot) {
      const auto [rank, row] = traffic.arrivals[r][slot];
      if (rank == me) combine_row(how, axis, after, row, theirs, slot);
    }
  }
  return widens ? converted(after, before.type) : after;
}

Dense some_rows(const Dense& dense, Index first, Index count) {
  Dense rows = Dense::noise(dense.type, with_extent(dense.shape, 0, count), 0);
  rows.assign(0, iota(count), dense, iota(count, first));
  return rows;
}

/// Every rank's ids, and what a plain loop makes of them.
struct RandomBuckets {
  struct Entry {
    int rank;
    Index row;
    Index number;
    Index slot;
  };

  RandomBuckets(Scenario& s, const Group& group)
      : sharding(random_sharding(s.random, s.random.between(1, 3 * s.ranks + 2), s.ranks)),
        per_row(s.random.below(5)),
        arrivals(s.ranks),
        offsets(s.ranks, Shape{0}) {
    const bool go_to_one = s.random.one_in(6);
    for (int r = 0; r < s.ranks; ++r) {
      rows.push_back(s.random.one_in(5) ? 0 : s.random.below(s.random.one_in(8) ? 300 : 12));
      Shape& own = ids.emplace_back(rows[r] * per_row);
      for (Index& id : own)
        id = s.random.one_in(7) ? -1 : go_to_one ? 0 : s.random.below(sharding.length());
    }
    BucketOptions options{s.random.one_in(2) ? 1 : s.random.between(2, 8)};
    Shape counts;
    for (int holder = 0; holder < s.ranks; ++holder) {
      for (const Index bucket : sharding.indices(holder)) {
        const Index end = deal(holder, bucket);
        if (holder == s.me) counts.push_back(end - offsets[holder].back());
        offsets[holder].push_back((end + options.align - 1) / options.align * options.align);
      }
      rows_out.push_back(offsets[holder].back());
    }
    if (s.random.one_in(3)) {
      options.capacity = *std::max_element(rows_out.begin(), rows_out.end()) + s.random.below(3);
      rows_out.assign(s.ranks, *options.capacity);
    }
    shape = per_row == 1 && s.random.one_in(2) ? Shape{rows[s.me]} : Shape{rows[s.me], per_row};
    const Array given(
        Dense::of(shape, std::vector<std::int16_t>(ids[s.me].begin(), ids[s.me].end())),
        random_layout(s.own_random), &s.own_random);
    route.push_back(Route::by_buckets(group, sharding, given.tensor(), options));
    EXPECT_EQ(route[0].bucket_offsets().values(test_stream()), offsets[s.me]);
    EXPECT_EQ(route[0].bucket_counts().values(test_stream()), counts);
    EXPECT_EQ(route[0].bucket_counts().tensor().memory(), test_memory());
  }

  /// Returns the end of the bucket's rows.
  Index deal(int holder, Index bucket) {
    Index slot = offsets[holder].back();
    for (int r = 0; bucket >= 0 && r < static_cast<int>(ids.size()); ++r) {
      for (Index i = 0; i < rows[r] * per_row; ++i) {
        if (ids[r][i] == bucket) arrivals[holder].push_back({r, i / per_row, i, slot++});
      }
    }
    return slot;
  }

  /// Those of one row of a rank that another holds, in the order of the row's ids.
  std::vector<Entry> entries_of(int rank, Index row, int holder) const {
    std::vector<Entry> found;
    std::copy_if(arrivals[holder].begin(), arrivals[holder].end(), std::back_inserter(found),
                 [&](const Entry& e) { return e.rank == rank && e.row == row; });
    std::sort(found.begin(), found.end(),
              [](const Entry& a, const Entry& b) { return a.number < b.number; });
    return found;
  }

  Sharding sharding;
  Index per_row;
  Shape rows;
  Shape rows_out;
  Shape shape;
  std::vector<Shape> ids;
  std::vector<std::vector<Entry>> arrivals;
  std::vector<Shape> offsets;
  std::vector<Route> route;
};

ElementType widened(ElementType type) {
  return detail::is_short_float(type.scalar) ? element_type_of<float>() : type;
}

/// The terms of one row on one rank, combined. Each end rounds a 16-bit float once.
Dense crossing_of(const std::vector<RandomBuckets::Entry>& entries, const Dense& held, int axis,
                  Combine how, const Dense* weights) {
  const Dense blank = Dense::noise(held.type, with_extent(held.shape, axis, 1), 0);
  Dense total = blank;
  for (const RandomBuckets::Entry& entry : entries) {
    Dense term = blank;
    term.assign(axis, {0}, held, {entry.slot});
    if (how != Combine::replace) term = converted(term, widened(held.type));
    for (Index i = 0; weights != nullptr && i < term.numbers(); ++i) {
      const double value = term.number(i);
      term.set_number(i, weights->number(entry.number));
      term.set_number(i, term.number(i) * value);
    }
    if (&entry == entries.data()) {
      total = term;
    } else {
      combine_row(how, axis, total, 0, term, 0);
    }
  }
  return how == Combine::replace ? total : converted(total, held.type);
}

ElementType random_real(Random& random) {
  return std::array{element_type_of<Half>(), element_type_of<BFloat16>(), element_type_of<float>(),
                    element_type_of<double>()}[random.below(4)];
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
    const auto copies = [&](int r) { return values(r, traffic.rows_out(r)); };
    s.add(copies(s.me), before, with_copies_combined(before, how, a.axis, traffic, s.me, copies));
  }
  const Route& route = traffic.route();
  CALL(exchange_back(g, route, in, out, how, a.dim));
}

void make_exchange_by_buckets(Scenario& s, const Group& group) {
  const RandomBuckets buckets(s, group);
  const RowAxis a(s);
  s.may_block_rows = false;
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = a.any_shape(s.random);
    const auto input = [&](int r) {
      return s.data(r, type, with_extent(shape, a.axis, buckets.rows[r]));
    };
    const Dense before = s.poison(type, with_extent(shape, a.axis, buckets.rows_out[s.me]));
    Dense after = before;
    std::fill(after.bytes.begin(), after.bytes.end(), 0);
    std::vector<Traffic::Source> sources(buckets.rows_out[s.me], {-1, -1});
    for (const RandomBuckets::Entry& entry : buckets.arrivals[s.me])
      sources[entry.slot] = {entry.rank, entry.row};
    take_rows(after, a.axis, sources, s.ranks, input);
    s.add(input(s.me), before, after);
  }
  const Route& route = buckets.route[0];
  CALL(exchange(g, route, in, out, a.dim));
}

void make_exchange_back_by_buckets(Scenario& s, const Group& group) {
  const RandomBuckets buckets(s, group);
  const RowAxis a(s);
  s.may_block_rows = false;
  const bool has_weights = s.random.one_in(2);
  const Combine how = has_weights ? Combine::add : random_combine(s.random);
  const Dense weights = uneven_numbers(s.data(s.me, random_real(s.random), buckets.shape));
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = has_weights ? random_real(s.random) : random_type_for(s.random, how);
    const Shape shape = a.any_shape(s.random);
    const auto values = [&](int r, Index rows) {
      const Dense noise = s.data(r, type, with_extent(shape, a.axis, rows));
      return how == Combine::replace         ? noise
             : has_weights && type.size == 2 ? small_numbers(noise)
                                             : uneven_numbers(noise);
    };
    const Dense before = values(-1, buckets.rows[s.me]);
    Dense after = how == Combine::replace ? before : converted(before, widened(type));
    for (int holder = 0; holder < s.ranks; ++holder) {
      const Dense held = values(holder, buckets.rows_out[holder]);
      for (Index row = 0; row < buckets.rows[s.me]; ++row) {
        const auto entries = buckets.entries_of(s.me, row, holder);
        if (entries.empty()) continue;
        combine_row(how, a.axis, after, row,
                    crossing_of(entries, held, a.axis, how, has_weights ? &weights : nullptr), 0);
      }
    }
    s.add(values(s.me, buckets.rows_out[s.me]), before,
          how == Combine::replace ? after : converted(after, type));
  }
  const Route& route = buckets.route[0];
  if (!has_weights) {
    CALL(exchange_back(g, route, in, out, how, a.dim));
    return;
  }
  s.add(weights, weights, weights);
  s.call = [route, a](const Group& g, const In& in, const Out& out) {
    std::vector<Tensor> results;
    for (const ConstTensor& tensor : out.list()) results.emplace_back(tensor.fields());
    results.pop_back();
    const std::vector<ConstTensor> rows(in.list().begin(), in.list().end() - 1);
    return exchange_back(g, route, rows, results, in.list().back(), a.dim);
  };
}

void make_migrate(Scenario& s, const Group& group) {
  const Traffic traffic(s, group, Traffic::migration);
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

void make_fill_ghosts(Scenario& s, const Group& group) {
  const Traffic traffic(s, group, Traffic::ghosts);
  const bool has_positions = traffic.axes > 0 && !s.random.one_in(4);
  s.may_block_rows = true;
  for (int t = 0; t < s.tensors; ++t) {
    const bool is_shifted = has_positions && t == 0;
    const ElementType real =
        s.random.one_in(2) ? element_type_of<float>() : element_type_of<double>();
    const ElementType type = is_shifted ? real : random_type(s.random);
    const Shape shape =
        is_shifted ? Shape{0, traffic.axes} : random_shape(s.random, 1 + s.random.below(3));
    const Index spare = s.random.below(3);
    const auto field = [&](int r) {
      const Index room = traffic.rows_in[r] + traffic.rows_out(r) + spare;
      const Dense noise = s.data(r, type, with_extent(shape, 0, room));
      return is_shifted ? uneven_numbers(noise) : noise;
    };
    Dense after = field(s.me);
    Dense ghosts = some_rows(after, 0, traffic.rows_out(s.me));
    take_rows(ghosts, 0, traffic.arrivals[s.me], s.ranks, field);
    for (Index i = 0; is_shifted && i < ghosts.numbers(); ++i) {
      ghosts.set_number(i, ghosts.number(i) + traffic.shifts[i]);
    }
    after.assign(0, iota(ghosts.shape[0], traffic.rows_in[s.me]), ghosts, iota(ghosts.shape[0]));
    s.add(field(s.me), field(s.me), after);
  }
  s.call = [route = traffic.route(), has_positions](const Group& g, const In&, const Out& out) {
    std::array<std::vector<Tensor>, 2> parts;
    for (const ConstTensor& tensor : out.list()) {
      const Tensor whole(tensor.fields());
      parts[has_positions && parts[0].empty() ? 0 : 1].push_back(
          tensor.is_blocked() ? blocked_rows(whole, tensor.rows(), detail::spacing_of(tensor).first)
                              : whole);
    }
    return fill_ghosts(g, route, parts[0], parts[1]);
  };
}

void make_fold_ghosts(Scenario& s, const Group& group) {
  const Traffic traffic(s, group, Traffic::ghosts);
  const Combine how = random_combine(s.random);
  s.may_block_rows = true;
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type_for(s.random, how);
    const Shape shape = random_shape(s.random, 1 + s.random.below(3));
    const auto field = [&](int r) {
      const Index room = traffic.rows_in[r] + traffic.rows_out(r) + 1;
      const Dense noise = s.data(r, type, with_extent(shape, 0, room));
      return how == Combine::replace ? noise : uneven_numbers(noise);
    };
    const auto ghosts = [&](int r) {
      return some_rows(field(r), traffic.rows_in[r], traffic.rows_out(r));
    };
    const Dense before = field(s.me);
    s.add(before, before, with_copies_combined(before, how, 0, traffic, s.me, ghosts));
  }
  const Route& route = traffic.route();
  CALL(fold_ghosts(g, route, out, how));
}

}  // namespace riffle::test
