// Domains, and the calls that look at where particles are.
#include <cmath>
#include <thread>

#include "core/src/geometry.hpp"
#include "unit_tests/support/random_domain.hpp"
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {

/// An array class that knows nothing of Riffle, in the style of `std::mdspan`.
template <class T>
struct Matrix {
  T* first;
  Index rows;
};

}  // namespace riffle::test

template <class T>
struct riffle::TensorTraits<riffle::test::Matrix<T>> {
  static auto describe(const test::Matrix<T>& matrix) {
    return Tensor::wrap(matrix.first, {matrix.rows, 2}, {2, 1});
  }
};

namespace riffle::test {
namespace {

using Coordinates = std::vector<double>;

Domain slabs(bool periodic = true) {
  return Domain::blocks({0}, {1}, {world().size()}).periodic({periodic});
}

Array column(const Coordinates& values) {
  return Array::of({static_cast<Index>(values.size()), 1}, values);
}

/// Threads that do not depend on which Kokkos this is.
class SomeThreads final : public detail::HostThreads {
 public:
  explicit SomeThreads(int count) : count_(count) {}
  int count() const override { return count_; }
  void fence() const override {}
  void run(int n, Body body, const void* context) const override {
    std::vector<std::thread> threads;
    for (int i = 1; i < n; ++i) threads.emplace_back(body, context, i);
    body(context, 0);
    for (std::thread& thread : threads) thread.join();
  }

 private:
  int count_;
};

/// Positions in one of the layouts that have loops of their own: in rows, in rows with a gap or one
/// more coordinate, in columns, or in blocks of columns.
class StoredPositions {
 public:
  StoredPositions(Random& random, const Coordinates& x, int axes, bool is_float)
      : axes_(axes), rows_(static_cast<Index>(x.size()) / axes), kind_(random.below(5)) {
    if (kind_ == in_blocks) blocks_ = {random.one_in(2) ? 16 : 37, random.below(20), rows_};
    array_.emplace_back(stored(x, is_float), kind_ == in_columns ? Layout::left : Layout::right);
  }

  Tensor tensor() const {
    if (kind_ == with_more) return array_[0].tensor();
    if (kind_ != in_blocks) return array_[0].slice(1, 0, axes_);
    detail::TensorFields fields = array_[0].tensor().fields();
    std::swap(fields.extents[1], fields.extents[2]);
    std::swap(fields.strides[1], fields.strides[2]);
    return blocks_.rows_of(Tensor(fields));
  }

  bool holds(const Coordinates& x) const {
    const Dense now = array_[0].read(true);
    return now.bytes == stored(x, now.type.size == sizeof(float)).bytes;
  }

 private:
  enum Kind : std::uint8_t { in_rows, with_gaps, with_more, in_columns, in_blocks };

  Dense stored(const Coordinates& x, bool is_float) const {
    const Index lanes = blocks_.lanes;
    const Shape shape =
        kind_ == in_blocks
            ? Shape{(blocks_.first + rows_) / lanes + 1, axes_, lanes}
            : Shape{rows_, axes_ + (kind_ == with_gaps || kind_ == with_more ? 1 : 0)};
    Coordinates all(product(shape), NAN);
    for (Index i = 0; i < rows_ * axes_; ++i) {
      const Index row = blocks_.first + i / axes_;
      const Index axis = i % axes_;
      all[kind_ == in_blocks ? (row / lanes * axes_ + axis) * lanes + row % lanes
                             : row * shape[1] + axis] = x[i];
    }
    return is_float ? Dense::of(shape, std::vector<float>(all.begin(), all.end()))
                    : Dense::of(shape, all);
  }

  Index axes_;
  Index rows_;
  int kind_;
  RowBlocks blocks_;
  std::vector<Array> array_;
};

Shape ids_that_arrive(const Group& group, const Route& route) {
  Shape ids(route.rows_out());
  exchange(group, route, iota(route.rows_in(), 1000 * Index{me()}), ids);
  return ids;
}

/// The same boxes in a cell of another size and tilt.
struct OtherCell {
  OtherCell(Random& random, const Domain& first) : domain(first), edges(first.low().size()) {
    const std::size_t axes = edges.size();
    Coordinates high(axes);
    Coordinates tilt;
    for (std::size_t b = 0; b < axes; ++b) edges[b].resize(axes);
    for (std::size_t a = 0; a < axes; ++a) {
      high[a] = 1 + (edges[a][a] = static_cast<double>(random.between(1, 40)) / 8);
      for (std::size_t b = a + 1; b < axes && axes <= 3; ++b)
        tilt.push_back(edges[b][a] = static_cast<double>(random.between(-9, 9)) / 8);
    }
    domain = domain.stretched(Coordinates(axes, 1), high);
    if (!tilt.empty()) domain = domain.tilted(tilt);
  }

  void add_image(Coordinates point, const Coordinates& periods, Coordinates& all) const {
    for (std::size_t b = 0; b < edges.size(); ++b) {
      for (std::size_t a = 0; a <= b; ++a) point[a] += periods[b] * edges[b][a];
    }
    all.insert(all.end(), point.begin(), point.end());
  }

  Domain domain;
  std::vector<Coordinates> edges;
};

TEST(Particles, GoWhereAPlainLoopSendsThemInEveryLayoutAndOnAnyThreads) {
  for (std::uint64_t n = seed(); n < seed() + cases(); ++n) {
    SCOPED_TRACE("--seed " + std::to_string(n) + " --cases 1");
    Random random(n);
    const RandomTuning tuning(random);
    const RandomDomain plain(random, world().size());
    const double cutoff = plain.random_cutoff(random);
    const bool is_float = random.one_in(2);
    const bool all_are_near = random.one_in(3);
    Coordinates mine;
    Coordinates wrapped;
    Coordinates images;
    const OtherCell later(random, plain.domain());
    Coordinates later_images;
    Shape periods;
    Shape owned;
    Shape ghosts;
    bool strays = false;
    for (int rank = 0; rank < world().size(); ++rank) {
      for (Index tries = random.below(120), row = 0; tries > 0; --tries) {
        const Coordinates point = plain.random_point(random, rank);
        if (all_are_near && !plain.is_inside(rank, point, cutoff)) continue;
        strays = strays || !plain.is_inside(rank, point, cutoff);
        const Index id = 1000 * Index{rank} + row++;
        if (plain.owner(point) == me()) owned.push_back(id);
        for (const Coordinates& image : plain.images_near(me(), point, cutoff)) {
          if (rank == me() && image == point) continue;
          ghosts.push_back(id);
          images.insert(images.end(), image.begin(), image.end());
          later.add_image(point, plain.periods_between(point, image), later_images);
        }
        if (rank != me()) continue;
        mine.insert(mine.end(), point.begin(), point.end());
        for (const double x : plain.wrapped(point)) wrapped.push_back(x);
        for (const double k : plain.periods_between(plain.wrapped(point), point))
          periods.push_back(7 + std::lround(k));
      }
    }

    Random own(n * 64 + me());
    const Stream stream =
        test_memory() == Memory::device
            ? test_stream()
            : Stream({false, nullptr, std::make_shared<SomeThreads>(1 + own.below(4)), {}});
    const Group group = world().on(stream);
    const Domain domain = plain.domain();
    const StoredPositions x(own, mine, plain.axes(), is_float);
    EXPECT_EQ(any_outside(group, domain, x.tensor(), cutoff), strays);
    EXPECT_EQ(ids_that_arrive(group, Route::to_owners(group, domain, x.tensor())), owned);
    const Route route = Route::to_ghosts(group, domain, x.tensor(), cutoff);
    EXPECT_EQ(ids_that_arrive(group, route), ghosts);

    Coordinates both = mine;
    both.resize(mine.size() + route.rows_out() * plain.axes(), -7);
    const StoredPositions with_ghosts(random, both, plain.axes(), is_float);
    for (const bool is_later : {false, true, false}) {
      fill_ghosts(group, is_later ? route.in_domain(later.domain) : route, with_ghosts.tensor());
      Coordinates expected = is_later ? later_images : images;
      expected.insert(expected.begin(), mine.begin(), mine.end());
      EXPECT_TRUE(both.size() == expected.size() && with_ghosts.holds(expected)) << is_later;
    }

    if (own.one_in(2)) {
      domain.wrap(stream, x.tensor());
    } else {
      const Array counted = Array::filled({route.rows_in(), plain.axes()}, Index{7});
      domain.wrap(stream, x.tensor(), counted.tensor());
      EXPECT_EQ(counted.values<Index>(), periods);
    }
    EXPECT_TRUE(x.holds(wrapped));
  }
}

TEST(Particles, MoveInAnArrayOfStructsOfArrays) {
  constexpr Index lanes = 16;
  struct Block {
    double x[3][lanes];  // NOLINT(modernize-avoid-c-arrays)
    int id[lanes];       // NOLINT(modernize-avoid-c-arrays)
  };
  const int ranks = world().size();
  const Index count = 40;
  std::vector<Block> blocks(8);
  const auto x = [&](Index row, int axis) -> double& {
    return blocks[row / lanes].x[axis][row % lanes];
  };
  const auto id = [&](Index row) -> int& { return blocks[row / lanes].id[row % lanes]; };
  const auto place_of = [](int number) { return (number + 0.5) / count; };
  for (Index row = 0; row < count; ++row) {
    id(row) = static_cast<int>(row * ranks + me());
    x(row, 0) = place_of(id(row)) + ranks;
    x(row, 1) = x(row, 2) = 0.5;
  }
  const Tensor xs = Tensor::wrap(blocks[0].x[0], {8, lanes, 3}, {sizeof(Block) / 8, 1, lanes});
  const Tensor ids = Tensor::wrap(blocks[0].id, {8, lanes}, {sizeof(Block) / 4, 1});
  const Domain domain =
      Domain::blocks({0, 0, 0}, {1.0 * ranks, 1, 1}, {ranks, 1, 1}).periodic({1, 0, 0});

  domain.wrap(blocked_rows(xs, count));
  migrate(world(), Route::to_owners(world(), domain, blocked_rows(xs, count)),
          {blocked_rows(xs, count), blocked_rows(ids, count)});
  const Route route = Route::to_ghosts(world(), domain, blocked_rows(xs, count), 0.25);
  ASSERT_EQ(route.rows_out(), 20);
  fill_ghosts(world(), route, blocked_rows(xs, 128), blocked_rows(ids, 128));
  for (Index row = 0; row < count + 20; ++row) {
    EXPECT_NEAR(std::remainder(x(row, 0) - place_of(id(row)), ranks), 0, 1e-12);
    EXPECT_EQ(std::abs(x(row, 0) - me() - 0.5) < 0.5, row < count);
    EXPECT_LT(std::abs(x(row, 0) - me() - 0.5), 0.75);
  }
}

TEST(Particles, AnArrayClassWithTraitsGoesWhereAViewDoes) {
  static_assert(std::is_convertible_v<Matrix<const int>, In>);
  static_assert(!std::is_convertible_v<Matrix<const int>, Tensor>);
  const std::array<int, 2> own{me(), -1};
  std::vector<int> all(2 * static_cast<std::size_t>(world().size()));
  all_gather(world(), Matrix<const int>{own.data(), 1}, Matrix<int>{all.data(), world().size()});
  for (std::size_t i = 0; i < all.size(); ++i)
    EXPECT_EQ(all[i], i % 2 == 0 ? static_cast<int>(i / 2) : -1);
  EXPECT_EQ(blocked_rows(Matrix<int>{all.data(), 1}, 1, 1).offset(), 1);
}

TEST(Particles, GhostsThatDoNotFitAreRefusedBeforeAnythingIsWritten) {
  const Group group = world().checked();
  const Coordinates start{slabs().low(me())[0] + 0.01, 7};
  const Array x = column(start);
  const Route route = Route::to_ghosts(group, slabs(), x.slice(0, 0, 1), 0.02);
  const Array ids = Array::filled({odd() ? 1 : 2}, 5);
  EXPECT_INVALID(fill_ghosts(group, route, x.tensor(), ids.tensor()),
                 "field 0 has room for 1 rows on axis 0, but needs 2");
  EXPECT_INVALID(fold_ghosts(group, route, ids.tensor()), "but needs 2");
  EXPECT_INVALID(fill_ghosts(group, route, {x.tensor(), x.tensor()}), "2 tensors of positions");
  EXPECT_INVALID(fill_ghosts(group, route, Array::filled({2}, 0).tensor()), "float or double");
  EXPECT_EQ(x.values<double>(), start);
  EXPECT_INVALID(blocked_rows(x.tensor(), 2, 1), "2 rows from row 1 on do not fit in the 2");
  EXPECT_INVALID(blocked_rows(ids.tensor(), 1), "it takes a whole tensor [blocks, lanes");
  EXPECT_INVALID(
      migrate(group, Route::by_destination(group, {me()}), blocked_rows(x.tensor(), 1), -1),
      "blocked_rows() has its rows on axis 0");
  EXPECT_INVALID(any_outside(group, slabs(), x.tensor(), -1), "the margin is -1");
  EXPECT_TRUE(any_outside(group, slabs(), column({odd() ? NAN : start[0]}).tensor(), 1e9));
}

TEST(Particles, RoutesThatAreBuiltAgainReuseTheirMemory) {
  const Group group = fresh_group();
  Random random(me());
  Index settled = 0;
  for (int round = 0; round < 12; ++round) {
    Coordinates x(3000 - round);
    for (double& at : x) at = random.below(1000) / 1000.0;
    const Array positions = column(x);
    Route::to_owners(group, slabs(), positions.tensor());
    Route::to_ghosts(group, slabs(), positions.tensor(), 0.05);
    if (round == 3) settled = group.buffer_bytes();
  }
  EXPECT_LE(group.buffer_bytes(), settled + settled / 4);
}

TEST(Domains, GatheredBoxesMayDifferByRoundingAndLoseNoParticle) {
  const int ranks = world().size();
  const auto cut = [](int rank) { return 0.1 * rank * rank + 0.7; };
  const double jitter = me() % 2 == 0 ? 3e-15 : -3e-15;
  for (const double sign : {1.0, -1.0}) {
    const Domain domain = Domain::gathered(world(), {cut(me()) + sign * jitter, -1 + jitter},
                                           {cut(me() + 1) - sign * jitter / 3, 2})
                              .periodic({0, 1});
    EXPECT_NEAR(domain.high()[0], cut(ranks), 1e-14);
    Coordinates x;
    for (int step = -40; step <= 40; ++step) x.insert(x.end(), {cut(me()) + step * 1e-16, 1.9});
    const Array sent = Array::of({81, 2}, x);
    const Route route = Route::to_owners(world(), domain, sent.tensor());
    EXPECT_EQ(all_reduce(world(), route.rows_out()), 81 * ranks);
    const Array held = Array::filled({route.rows_out(), 2}, 0.0);
    exchange(world(), route, sent.tensor(), held.tensor());
    // Only past the open edge does a particle lie in no box.
    EXPECT_FALSE(any_outside(world(), domain, me() == 0 ? held.slice(0, 0, 0) : held.tensor()));
  }
}

TEST(Domains, GatheredBoxesThatOverlapAreAnErrorOnEveryRank) {
  const Group& g = world();
  const double low = me();
  if (g.size() > 1) {
    EXPECT_INVALID(Domain::gathered(g, {low}, {low + (me() == 0 ? 1.00001 : 1)}),
                   "the box of rank 0, from (0) to (1.00001), overlaps that of rank 1");
    EXPECT_MISMATCH(
        Domain::gathered(g, Coordinates(odd() ? 2 : 1, low), Coordinates(odd() ? 2 : 1, low + 1)),
        "disagree");
    EXPECT_EQ(Domain::gathered(g, {low}, {odd() ? low : low + 1}).high()[0], g.size() - 1);
  }
  EXPECT_INVALID(Domain::gathered(g, {low}, {odd() ? NAN : low + 1}), "to nan on axis 0");
  EXPECT_INVALID(Domain::gathered(g, {0}, {0}), "the box of every rank is empty");
  EXPECT_INVALID(Domain::blocks({0}, {1}, {1, 1}), "but ranks_per_axis has 2");
  EXPECT_INVALID(Domain::from_edges(Grid::blocks({2}, {1}), {{0, 2, 1}}), "but 1 follows 2");
  EXPECT_INVALID(Domain::from_edges(Grid::blocks({2}, {1}), {{0, 1}}), "one more edge, not 2");
}

TEST(Particles, CutsInDifferentColumnsStayApartHoweverClose) {
  for (const double jitter : {0.0, 1e-13, -1e-13}) {
    const Domain domain = detail::domain_of_boxes({0, 0, 1 + jitter, 7000000,  //
                                                   0, 7000000, 1, 14000000,    //
                                                   1, 0, 2, 7000003,           //
                                                   1 - jitter, 7000003, 2, 14000000},
                                                  2);
    EXPECT_EQ(domain.high(0)[1], 7000000);
    EXPECT_EQ(domain.low(3)[1], 7000003);
    EXPECT_EQ(domain.high(0)[0], domain.low(2)[0]);
    if (world().size() != 4) continue;
    const Array x = Array::of<double>({2, 2}, {0.5, 7000001, 1.5, 7000001});
    EXPECT_EQ(Route::to_owners(world(), domain, x.tensor()).send_counts(), (Shape{0, 1, 1, 0}));
  }
}

TEST(Particles, BlocksWithRoundedCornersLeaveNoGapAndNoOverlap) {
  Random random(seed());
  const Domain blocks = Domain::blocks({0, 0, 0}, {1, 1, 1}, {3, 4, 3});
  Coordinates corners;
  for (int rank = 0; rank < 36; ++rank) {
    for (const Coordinates& corner : {blocks.low(rank), blocks.high(rank)}) {
      for (const double x : corner)
        corners.push_back(x + static_cast<double>(random.between(-9, 9)) * 1e-15);
    }
  }
  const Domain domain = detail::domain_of_boxes(corners, 3);
  for (int rank = 0; rank < 24; ++rank) EXPECT_EQ(domain.high(rank)[0], domain.low(rank + 12)[0]);
  for (int rank = 24; rank < 36; ++rank) EXPECT_EQ(domain.high(rank)[0], domain.high()[0]);
}

TEST(Particles, JustBelowTheEdgeWrapToWhereTheirOwnerIs) {
  const Array doubles = column({-1e-17, 1, 2.5, -0.25, HUGE_VAL});
  slabs().wrap(test_stream(), doubles.tensor());
  EXPECT_EQ(doubles.values<double>(), (Coordinates{0, 0, 0.5, 0.75, HUGE_VAL}));
  EXPECT_EQ(Route::to_owners(world(), slabs(), column({-1e-17}).tensor()).send_counts()[0], 1);

  // Neither corner is a float. The nearest to each lies outside the domain.
  const Domain awkward(slabs().grid(), {0.7}, {1.1});
  const Array floats = Array::of<float>({3}, {0.7F, 1.1F, 1.5F});
  const Route before = Route::to_owners(world(), awkward, floats.tensor());
  awkward.wrap(test_stream(), floats.tensor());
  for (const float x : floats.values<float>()) EXPECT_TRUE(x >= 0.7 && x < 1.1) << x;
  EXPECT_EQ(Route::to_owners(world(), awkward, floats.tensor()).send_counts(),
            before.send_counts());
}

TEST(Particles, OnTheFacesOfATiltedCellWrapToTheInside) {
  const Domain cell = Domain::blocks({0.7, -0.3, 0.1}, {1.1, 0.9, 7.3}, {1, 1, world().size()})
                          .periodic({1, 1, 1})
                          .tilted({0.13, -5.7, 0.61});
  Random random(seed());
  Coordinates x;
  for (int i = 0; i < 300; ++i) {
    const auto corner = [&] { return static_cast<double>(random.between(-3, 3)); };
    const std::array k{corner(), corner(), corner()};
    x.insert(x.end(), {0.7 + 0.4 * k[0] + 0.13 * k[1] - 5.7 * k[2], -0.3 + 1.2 * k[1] + 0.61 * k[2],
                       0.1 + 7.2 * k[2]});
  }
  for (const Array& positions :
       {Array::of({300, 3}, x), Array::of({300, 3}, std::vector<float>(x.begin(), x.end()))}) {
    cell.wrap(test_stream(), positions.tensor());
    const Array images = Array::filled({300, 3}, 0);
    cell.wrap(test_stream(), positions.tensor(), images.tensor());
    EXPECT_EQ(images.values<int>(), std::vector<int>(900));
    EXPECT_EQ(any_outside(world(), cell, positions.tensor()), world().size() > 1);
  }
}

TEST(Domains, CellsThatAreFlatOrInvertedAreRefused) {
  const Domain square = Domain::blocks({0, 0}, {1, 1}, {world().size(), 1}).periodic({1, 1});
  EXPECT_INVALID(std::ignore = square.tilted({NAN}), "a tilt is nan, and must be finite");
  EXPECT_INVALID(std::ignore = square.tilted({1, 0, 0}),
                 "3 entries, but that of a domain of 2 axes");
  EXPECT_INVALID(std::ignore = square.tilted({1e17}), "makes the cell flat");
  EXPECT_INVALID(std::ignore = slabs().tilted({}), "only a domain of 2 or 3 axes");
  EXPECT_INVALID(std::ignore = square.stretched({0, 1}, {1, 1}), "axis 1 goes from 1 to 1");
  EXPECT_INVALID(std::ignore = square.stretched({2, 0}, {1, 1}), "axis 0 goes from 2 to 1");
  const Domain uneven = Domain::from_edges(Grid::blocks({2}, {2}), {{0, 1, 4}});
  EXPECT_EQ(uneven.stretched({2}, {4}).edges()[0], (Coordinates{2, 2.5, 4}));

  const Array x = Array::of<double>({2, 2}, {0.5, 1.5, 3e9, 0.5});
  const Route ghosts = Route::to_ghosts(world(), square, x.slice(0, 0, 1), 0.1);
  EXPECT_INVALID(std::ignore = ghosts.in_domain(slabs()), "has 1 axes, but the route's has 2");
  EXPECT_INVALID(std::ignore = ghosts.in_domain(square.periodic({1, 0})), "axis 1 is periodic");
  EXPECT_INVALID(std::ignore = Route::by_destination(world(), {0}).in_domain(square),
                 "only Route::to_ghosts");
  const Array images = Array::filled({2, 2}, 0);
  EXPECT_INVALID(square.wrap(x.tensor(), x.tensor()), "images must be signed integers");
  EXPECT_INVALID(square.wrap(x.tensor(), images.slice(0, 0, 1)), "but images for 1");
  EXPECT_INVALID(square.wrap(test_stream(), x.tensor(), images.tensor()),
                 "row 1 is more periods away");
  EXPECT_EQ(x.values<double>(), (Coordinates{0.5, 0.5, 3e9, 0.5}));
  EXPECT_EQ(images.values<int>(), (std::vector<int>{0, 1, 0, 0}));
}

TEST(Particles, ReachTheirOwnerHoweverFarTheyGo) {
  REQUIRE_RANKS(ranks == 4);
  const Array x = column(me() == 0 ? Coordinates{0.8, 1000.3, -1e30} : Coordinates());
  EXPECT_EQ(Route::to_owners(world(), slabs(), x.slice(0, 0, me() == 0 ? 2 : 0)).rows_out(),
            me() % 2);
  EXPECT_EQ(Route::to_owners(world(), slabs(false), x.tensor()).rows_out(),
            (Shape{1, 0, 0, 2})[me()]);
}

TEST(Particles, RefuseWhatIsNowhere) {
  const Group& g = world();
  const Array lost = column({0.5, NAN});
  EXPECT_INVALID(Route::to_owners(g, slabs(false), lost.tensor()), "row 1 is at (nan)");
  EXPECT_INVALID(Route::to_owners(g, slabs(), column({HUGE_VAL}).tensor()), "row 0 is at (inf)");
  EXPECT_INVALID(Route::to_ghosts(g, slabs(), lost.tensor(), 0.1), "row 1 is at (nan)");
  EXPECT_INVALID(Route::to_ghosts(g, slabs(), column({1e300}).tensor(), 0.1), "is at (1e+300)");
  const Array x = column({0.5});
  EXPECT_INVALID(Route::to_ghosts(g, slabs(), x.tensor(), -1), "the cutoff is -1");
  EXPECT_INVALID(Route::to_ghosts(g, slabs(), x.tensor(), 1e9), "which would give each of");
  EXPECT_INVALID(Route::to_owners(g, slabs(), Array::filled({1, 17}, 0.0).tensor()),
                 "rows on axis 0 and 1 to 16 coordinates in each, but tensor 0 has shape [1, 17]");
  EXPECT_INVALID(slabs().wrap(Array::filled({1, 1}, 0).tensor()), "float or double");
  const Route ghosts = Route::to_ghosts(g, slabs(), x.tensor(), 0);
  EXPECT_INVALID(add_images(ghosts, Array::filled({99, 1}, 0.0).tensor()), "has 99 rows");
  EXPECT_INVALID(Domain(slabs().grid(), {0, 0}, {1, 1}), "low has 2 entries");
  EXPECT_INVALID(Domain(slabs().grid(), {1}, {1}), "axis 0 goes from 1 to 1");
  EXPECT_INVALID(Domain(Grid::blocks({0}, {1}), {0}, {1}), "no cells on axis 0");
  EXPECT_INVALID(Domain(Grid::from_boxes({4}, {Box{}}), {0}, {1}), "no rank holds any cell");
}

TEST(Particles, RanksThatDisagreeAreToldHow) {
  REQUIRE_RANKS(ranks > 1);
  const Group g = world().checked();
  const Array x = column({0.5});
  EXPECT_SAYS(
      thrown<Mismatch>([&] { Route::to_ghosts(g, slabs(), x.tensor(), odd() ? 0.25 : 0.5); }),
      "disagree on the cutoff: rank 0 has 0.5");
  const Domain own(slabs().grid(), {0}, {odd() ? 2.0 : 1.0});
  EXPECT_SAYS(thrown<Mismatch>([&] { Route::to_owners(g, own, x.tensor()); }),
              "disagree on the domain's corners");
}

}  // namespace
}  // namespace riffle::test
