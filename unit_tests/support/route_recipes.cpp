#include <algorithm>
#include <optional>

#include "core/src/scalars.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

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
        const Index rank =
            ring ? (r + s.ranks - 1 + s.random.below(3)) % s.ranks : s.random.below(s.ranks);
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
      route = s.random.one_in(2) ? Route::by_splits(group, sent)
                                 : Route::by_splits(group, sent, received);
    } else if (kind == 1) {
      route = ring ? Route::by_destination(group, rank_list, near)
                   : Route::by_destination(group, rank_list);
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

/// Numbers of many sizes, so that a floating sum depends on its order.
Dense uneven_numbers(Dense dense) {
  if (detail::is_integer(dense.type.scalar)) return small_numbers(dense);
  const std::vector<unsigned char> noise = dense.bytes;
  for (Index i = 0; i < dense.numbers(); ++i) dense.set_number(i, 100.0 / (noise[i] - 100.3));
  return dense;
}

}  // namespace

void make_exchange(Scenario& s, const Group& group) {
  const Traffic traffic(s, group);
  for (int t = 0; t < s.tensors; ++t) {
    const ElementType type = random_type(s.random);
    const Shape shape = random_shape(s.random, 1 + s.random.below(3));
    const auto input = [&](int r) {
      return s.data(r, type, with_extent(shape, 0, traffic.rows_in[r]));
    };
    const Dense before = s.poison(type, with_extent(shape, 0, traffic.arriving(s.me, s.ranks)));
    Dense after = before;
    for (int r = 0; r < s.ranks; ++r) {
      const Shape rows = traffic.between(r, s.me);
      after.assign(0, iota(static_cast<Index>(rows.size()), traffic.arriving(s.me, r)), input(r),
                   rows);
    }
    s.add(input(s.me), before, after);
  }
  CALL(exchange(g, traffic.route.value(), in, out));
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
          after.set_number(row * width + i,
                           after.number(row * width + i) + theirs.number(slot * width + i));
        }
        ++slot;
      }
    }
    s.add(values(s.me, traffic.arriving(s.me, s.ranks)), before, after);
  }
  CALL(exchange_back(g, traffic.route.value(), in, out, adds ? Combine::add : Combine::replace));
}

}  // namespace riffle::test
