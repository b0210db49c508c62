#include "unit_tests/support/traffic.hpp"

#include <algorithm>
#include <numeric>

#include "unit_tests/support/random_domain.hpp"

namespace riffle::test {

Traffic::Traffic(Scenario& s, const Group& group, Purpose purpose)
    : rows_in(s.ranks), arrivals(s.ranks), s_(s), group_(group) {
  for (Index& rows : rows_in) rows = random_length(s.random);
  switch (s.random.below(purpose == migration ? 4 : purpose == ghosts ? 20 : 8)) {
    case 0: from_lists(splits); break;
    case 1: from_lists(destinations); break;
    case 2: from_weights(); break;
    case 3: from_particles(false); break;
    case 4: from_lists(pairs); break;
    case 5: from_positions_in_a_sharding(); break;
    case 6: from_ids(); break;
    default: from_particles(true); break;
  }
  if (purpose == any && s.random.one_in(4)) make_ragged();
  for (int r = 0; r < s.ranks; ++r) {
    EXPECT_EQ(route().send_counts()[r], rows_between(s.me, r));
    EXPECT_EQ(route().recv_counts()[r], rows_between(r, s.me));
  }
}

Index Traffic::rows_between(int sender, int receiver) const {
  return std::count_if(arrivals[receiver].begin(), arrivals[receiver].end(),
                       [&](const Source& source) { return source.rank == sender; });
}

IndexList Traffic::any_list(const Shape& values, bool may_narrow) {
  const int kind = s_.own_random.below(may_narrow ? 3 : 2);
  if (kind == 0) return Shape(values);
  const Shape size{static_cast<Index>(values.size())};
  const Dense dense = kind == 1 ? Dense::of(size, values)
                                : Dense::of(size, std::vector<int>(values.begin(), values.end()));
  return {lists_.emplace_back(dense, Layout::strided, &s_.own_random).tensor()};
}

void Traffic::from_lists(Listing listing) {
  Random& random = s_.random;
  const int me = s_.me;
  const int ranks = s_.ranks;
  const bool ring = listing != splits && random.one_in(3);
  std::vector<Shape> rows(ranks);
  std::vector<Shape> to(ranks);
  for (int r = 0; r < ranks; ++r) {
    rows[r] = iota(listing == pairs && rows_in[r] > 0 ? random_length(random) : rows_in[r]);
    for (Index& row : rows[r]) {
      if (listing == pairs) row = random.below(rows_in[r]);
      const Index rank = ring ? (r + ranks - 1 + random.below(3)) % ranks : random.below(ranks);
      to[r].push_back(listing != splits && random.one_in(8) ? -1 : rank);
    }
    if (listing == splits) std::sort(to[r].begin(), to[r].end());
    for (std::size_t k = 0; k < to[r].size(); ++k) {
      if (to[r][k] >= 0) arrivals[to[r][k]].push_back({r, rows[r][k]});
    }
  }
  if (listing == splits) {
    Shape sent(ranks);
    Shape received(ranks);
    for (int r = 0; r < ranks; ++r) {
      sent[r] = rows_between(me, r);
      received[r] = rows_between(r, me);
    }
    route_ = random.one_in(2) ? Route::by_splits(group_, sent)
                              : Route::by_splits(group_, sent, received);
    return;
  }
  const int null = MPI_PROC_NULL;  // In the standard ABI it is an enumerator.
  const IndexList near{(me + 1) % ranks, no_rank, (me + ranks - 1) % ranks, null};
  const IndexList rank_list = any_list(to[me]);
  if (listing == destinations) {
    route_ = ring ? Route::by_destination(group_, rank_list, near)
                  : Route::by_destination(group_, rank_list);
    return;
  }
  IndexList row_list = any_list(rows[me]);
  while (row_list.tensor().memory() != rank_list.tensor().memory()) row_list = any_list(rows[me]);
  route_ = ring ? Route::by_pairs(group_, rows_in[me], row_list, rank_list, near)
                : Route::by_pairs(group_, rows_in[me], row_list, rank_list);
}

void Traffic::from_positions_in_a_sharding() {
  const Sharding sharding = random_sharding(s_.random, random_length(s_.random), s_.ranks);
  std::vector<Source> holders(sharding.length());
  for (int r = 0; r < s_.ranks; ++r) {
    const Shape indices = sharding.indices(r);
    rows_in[r] = static_cast<Index>(indices.size());
    for (Index slot = 0; slot < rows_in[r]; ++slot) {
      if (indices[slot] >= 0) holders[indices[slot]] = {r, slot};
    }
  }
  Shape mine;
  for (int r = 0; r < s_.ranks; ++r) {
    Shape positions(holders.empty() ? 0 : random_length(s_.random));
    for (Index& position : positions) position = s_.random.below(sharding.length());
    if (s_.random.one_in(3)) std::sort(positions.begin(), positions.end());
    for (const Index position : positions) arrivals[r].push_back(holders[position]);
    if (r == s_.me) mine = positions;
  }
  route_ = Route::by_request(group_, sharding, any_list(mine));
}

void Traffic::from_ids() {
  // An odd factor keeps ids distinct. They are consecutive, or spread over all 64 bits.
  const std::uint64_t factor = s_.random.one_in(2) ? 1 : s_.random.bits() | 1;
  const auto id_of = [&](const Source& source) {
    return static_cast<Index>((source.row * s_.ranks + source.rank - 20) * factor);
  };
  std::vector<Source> all;
  Shape owned;
  for (int r = 0; r < s_.ranks; ++r) {
    for (Index row = 0; row < rows_in[r]; ++row) {
      all.push_back({r, row});
      if (r == s_.me) owned.push_back(id_of(all.back()));
    }
  }
  Shape needed;
  for (int r = 0; r < s_.ranks; ++r) {
    for (Index count = all.empty() ? 0 : random_length(s_.random); count > 0; --count) {
      arrivals[r].push_back(all[s_.random.below(static_cast<Index>(all.size()))]);
      if (r == s_.me) needed.push_back(id_of(arrivals[r].back()));
    }
  }
  const IndexList owned_list = any_list(owned, factor == 1);
  route_ = Route::by_ids(group_, owned_list, any_list(needed, factor == 1));
}

void Traffic::from_weights() {
  const int heaviest = std::array{0, 1, 3, 100}.at(s_.random.below(4));
  std::vector<Shape> weights(s_.ranks);
  Index total = 0;
  for (int r = 0; r < s_.ranks; ++r) {
    for (Index row = 0; row < rows_in[r]; ++row) {
      total += weights[r].emplace_back(s_.random.between(0, heaviest));
    }
  }
  const double mean = static_cast<double>(total) / s_.ranks;
  const Sharding alike =
      Sharding::blocks(std::accumulate(rows_in.begin(), rows_in.end(), Index{0}), s_.ranks);
  Shape loads(s_.ranks);
  Index before = 0;
  Index position = 0;
  for (int r = 0, to = 0; r < s_.ranks; ++r) {
    for (Index row = 0; row < rows_in[r]; ++row, ++position) {
      const Index weight = weights[r][row];
      while (to + 1 < s_.ranks && static_cast<double>(2 * before + weight) / 2 >= mean * (to + 1))
        ++to;
      arrivals[total > 0 ? to : alike.owner(position)].push_back({r, row});
      before += weight;
      loads[to] += weight;
    }
  }
  EXPECT_LE(*std::max_element(loads.begin(), loads.end()), mean + heaviest);

  ElementType type = random_type(s_.own_random, true);
  if (type.scalar >= Scalar::complex64) type = element_type_of<double>();
  Dense mine = Dense::noise(type, {rows_in[s_.me]}, 0);
  for (Index row = 0; row < rows_in[s_.me]; ++row) {
    mine.set_number(row, static_cast<double>(weights[s_.me][row]));
  }
  route_ = Route::balanced(group_, Array(mine, Layout::strided, &s_.own_random).tensor());
}

void Traffic::from_particles(bool as_ghosts) {
  const RandomDomain domain(s_.random, s_.ranks);
  const double cutoff = domain.random_cutoff(s_.random);
  std::vector<double> mine;
  std::vector<double> images;
  for (int r = 0; r < s_.ranks; ++r) {
    if (as_ghosts) rows_in[r] %= 12;
    for (Index row = 0; row < rows_in[r]; ++row) {
      const RandomDomain::Point point = domain.random_point(s_.random, r);
      if (r == s_.me) mine.insert(mine.end(), point.begin(), point.end());
      if (!as_ghosts) {
        arrivals[domain.owner(point)].push_back({r, row});
        continue;
      }
      for (int to = 0; to < s_.ranks; ++to) {
        for (const RandomDomain::Point& image : domain.images_near(to, point, cutoff)) {
          if (to == r && image == point) continue;
          arrivals[to].push_back({r, row});
          if (to != s_.me) continue;
          images.insert(images.end(), image.begin(), image.end());
          for (int a = 0; a < domain.axes(); ++a) shifts.push_back(image[a] - point[a]);
        }
      }
    }
  }
  const bool is_float = s_.random.one_in(2);
  const Layout layout = random_layout(s_.random);
  const auto as_dense = [&](const std::vector<double>& x) {
    const Shape shape{static_cast<Index>(x.size()) / domain.axes(), domain.axes()};
    return is_float ? Dense::of(shape, std::vector<float>(x.begin(), x.end()))
                    : Dense::of(shape, x);
  };
  const Array positions(as_dense(mine), layout, &s_.own_random);
  if (!as_ghosts) {
    route_ = Route::to_owners(group_, domain.domain(), positions.tensor());
    return;
  }
  route_ = Route::to_ghosts(group_, domain.domain(), positions.tensor(), cutoff);
  axes = domain.axes();
  const Dense expected = as_dense(images);
  const Array arrived(s_.poison(expected.type, expected.shape), layout, &s_.own_random);
  exchange(group_, route(), positions.tensor(), arrived.tensor());
  add_images(test_stream(), route(), arrived.tensor());
  EXPECT_EQ(arrived.read().bytes, expected.bytes);
}

void Traffic::make_ragged() {
  std::vector<Shape> counts(s_.ranks);
  std::vector<Shape> starts(s_.ranks);
  for (int r = 0; r < s_.ranks; ++r) {
    Index values = 0;
    for (Index row = 0; row < rows_in[r]; ++row) {
      starts[r].push_back(values);
      values += counts[r].emplace_back(s_.random.below(4));
    }
    rows_in[r] = values;
  }
  for (std::vector<Source>& sources : arrivals) {
    std::vector<Source> values;
    for (const auto& [rank, row] : sources) {
      for (Index k = 0; k < counts[rank][row]; ++k) values.push_back({rank, starts[rank][row] + k});
    }
    sources = values;
  }
  route_ = route().ragged(group_, any_list(counts[s_.me]));
}

}  // namespace riffle::test
