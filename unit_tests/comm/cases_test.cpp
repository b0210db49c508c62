// Small inputs with known answers, each of which stands for a kind of fault.
#include <cmath>
#include <thread>

#include <riffle/int32.hpp>
#include <riffle/shard.hpp>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using Ints = std::vector<int>;

Array ints(const Ints& values) { return Array::of({static_cast<Index>(values.size())}, values); }
Array blank(const Shape& shape, Layout layout = Layout::right) {
  return Array::filled(shape, -1, layout);
}

TEST(Cases, LengthNotDivisible) {
  REQUIRE_RANKS(ranks == 2);
  const Sharding zigzag = Sharding::zigzag(7, 2, Remainder::pad);
  const Array full = ints({0, 1, 2, 3, 4, 5, 6});
  const Array part = Array::filled({4}, -100);
  const Array again = blank({7});
  shard(test_stream(), zigzag, me(), full.tensor(), part.tensor());
  EXPECT_EQ(part.values<int>(), (me() == 0 ? Ints{0, 1, 6, -100} : Ints{2, 3, 4, 5}));
  unshard(world(), zigzag, part.tensor(), again.tensor());
  EXPECT_EQ(again.values<int>(), full.values<int>());
  fill_indices(test_stream(), zigzag, me(), part.tensor());
  EXPECT_EQ(part.values<int>(), (me() == 0 ? Ints{0, 1, 6, -1} : Ints{2, 3, 4, 5}));
}

TEST(Cases, HeadsNotDivisible) {
  REQUIRE_RANKS(ranks == 2);
  const Array in = me() == 0 ? Array::of<int>({2, 3}, {0, 1, 2, 10, 11, 12})
                             : Array::of<int>({1, 3}, {20, 21, 22});
  const Array out = blank({3, 2 - me()});
  all_to_all(world(), Sharding::blocks(3, 2), Sharding::from_sizes({2, 1}), in.tensor(),
             out.tensor(), 1, 0);
  EXPECT_EQ(out.values<int>(), (me() == 0 ? Ints{0, 1, 10, 11, 20, 21} : Ints{2, 12, 22}));
}

TEST(Cases, IdleRanksMayNotKnowTheirRowsShape) {
  REQUIRE_RANKS(ranks == 3);
  const Route route = Route::by_splits(world(), {0, me() == 0 ? 2 : me() - 1, 0});
  EXPECT_EQ(route.rows_out(), me() == 1 ? 3 : 0);
  const Array in = Array::filled({route.rows_in(), me() == 1 ? 0 : 3}, me());
  const Array out = blank({route.rows_out(), me() == 1 ? 3 : 0});
  exchange(world(), route, in.tensor(), out.tensor());
  EXPECT_EQ(out.values<int>(), (me() == 1 ? Ints{0, 0, 0, 0, 0, 0, 2, 2, 2} : Ints{}));
  const Route none = Route::by_splits(world(), {0, 0, 0});
  EXPECT_EQ(none.rows_out(), 0);
  exchange(world(), none, blank({0, me()}).tensor(), blank({0, me()}).tensor());
}

TEST(Cases, UnevenGather) {
  REQUIRE_RANKS(ranks == 3);
  const Array in = ints(std::vector<Ints>{{1, 2}, {}, {3}}[me()]);
  const Array out = blank({3});
  unshard(world(), Sharding::from_sizes({2, 0, 1}), in.tensor(), out.tensor());
  EXPECT_EQ(out.values<int>(), (Ints{1, 2, 3}));
}

TEST(Cases, RootInASubgroup) {
  REQUIRE_RANKS(ranks == 4);
  const Group odd = world().split(me() % 2 == 1 ? 0 : -1, -me());
  ASSERT_EQ(static_cast<bool>(odd), me() % 2 == 1);
  if (!odd) return;
  const Array out = blank({2});
  gather(odd, ints({me()}).tensor(), me() == 3 ? Out(out.tensor()) : Out{}, 0);
  EXPECT_EQ(out.values<int>(), (me() == 3 ? Ints{3, 1} : Ints{-1, -1}));
}

TEST(Cases, StridedInput) {
  REQUIRE_RANKS(ranks == 2);
  const Array in = Array::of<int>({2, 2}, {10 * me(), 10 * me() + 1, 10 * me() + 2, 10 * me() + 3});
  const Array out = blank({4, 1});
  all_gather(world(), in.slice(1, 0, 1), out.tensor());
  EXPECT_EQ(out.values<int>(), (Ints{0, 2, 10, 12}));
}

TEST(Cases, OneRowOfLayoutLeft) {
  REQUIRE_RANKS(ranks == 3);
  const Array in = Array::of({me(), 3}, std::vector<Ints>{{}, {1, 2, 3}, {4, 5, 6, 7, 8, 9}}[me()],
                             Layout::left);
  const Array out = blank({3, 3}, Layout::left);
  unshard(world(), Sharding::from_sizes({0, 1, 2}), in.tensor(), out.tensor());
  EXPECT_EQ(out.values<int>(), (Ints{1, 2, 3, 4, 5, 6, 7, 8, 9}));
}

TEST(Cases, GhostRowsOfTheSameArray) {
  const int left = (me() + world().size() - 1) % world().size();
  const Array x = Array::of<int>({3, 2}, {1, 2, me(), 10 + me(), -1, -1}, Layout::left);
  const Route route = Route::by_destination(world(), {-1, (me() + 1) % world().size()});
  exchange(world(), route, x.slice(0, 0, 2), x.slice(0, 2, 1));
  EXPECT_EQ(x.values<int>(), (Ints{1, 2, me(), 10 + me(), left, 10 + left}));
}

TEST(Cases, MixedTypesArriveBitExact) {
  using Triple = std::array<char, 3>;
  const Index big = (Index{1} << 53) + 1;
  const bool root = me() == 0;
  const Array a = Array::filled<std::uint8_t>({1}, root ? 7 : 0);
  const Array b = Array::filled<Index>({1}, root ? big : 0);
  const Array c = Array::filled<float>({1}, root ? 0.5F : 0);
  const Array d = Array::filled<Triple>({1}, root ? Triple{1, 2, 3} : Triple{});
  broadcast(world(), {a.tensor(), b.tensor(), c.tensor(), d.tensor()}, 0);
  EXPECT_EQ(a.values<std::uint8_t>()[0], 7);
  EXPECT_EQ(b.values<Index>()[0], big);
  EXPECT_EQ(c.values<float>()[0], 0.5F);
  EXPECT_EQ(d.values<Triple>()[0], (Triple{1, 2, 3}));
}

TEST(Cases, Partial) {
  REQUIRE_RANKS(ranks == 2);
  const Ints start = me() == 0 ? Ints{0, 1, 2, 3} : Ints{10, 11, 12, 13};
  for (const Layout layout : {Layout::right, Layout::left}) {
    const Array x = Array::of({2, 2}, start, layout);
    all_gather(world(), partial(x.tensor(), Index{2} * me(), 2), x.tensor());
    EXPECT_EQ(x.values<int>(), (Ints{0, 1, 12, 13}));

    const Array y = Array::of({2, 2}, start, layout);
    me() == 0 ? send(world(), partial(y.tensor(), 1, 2), 1)
              : recv(world(), partial(y.tensor(), 2), 0);
    EXPECT_EQ(y.values<int>(), (me() == 0 ? start : Ints{10, 11, 1, 2}));

    const Array z = Array::of<int>({2, 3}, {0, 1, 2, 3, 4, 5}, layout);
    const Array got = blank({2});
    shift(world(), partial(z.tensor(), 2, 2), got.tensor());
    EXPECT_EQ(got.values<int>(), (Ints{2, 3}));
    shift(world(), partial(z.tensor(), 2, 0), partial(got.tensor(), 1, 0));
    EXPECT_EQ(got.values<int>(), (Ints{2, 3}));
  }
}

TEST(Cases, InPlace) {
  const int ranks = world().size();
  for (const Layout layout : {Layout::right, Layout::left}) {
    Ints all(Index{2} * ranks);
    for (int i = 0; i < 2 * ranks; ++i) all[i] = i;
    Ints mine(all.size(), -1);
    for (const int i : {2 * me(), 2 * me() + 1}) mine[i] = i;
    const Array x = Array::of({ranks, 2}, mine, layout);
    gather(world(), x.slice(0, me(), 1), x.tensor(), ranks - 1);
    EXPECT_EQ(x.values<int>(), me() == ranks - 1 ? all : mine);
    all_gather(world(), x.slice(0, me(), 1), x.tensor());
    EXPECT_EQ(x.values<int>(), all);

    const Array y = me() == 0 ? Array::of({ranks, 2}, all, layout) : blank({ranks, 2}, layout);
    scatter(world(), y.tensor(), y.slice(0, me(), 1), 0);
    EXPECT_EQ(y.values<int>(), me() == 0 ? all : mine);

    all_reduce(world().async(), x.slice(1, 1, 1), x.slice(1, 1, 1)).wait();
    reduce(world(), x.slice(1, 0, 1), x.slice(1, 0, 1), 0);
    for (int i = 0; i < 2 * ranks; ++i) all[i] *= i % 2 == 1 || me() == 0 ? ranks : 1;
    EXPECT_EQ(x.values<int>(), all);
  }
}

TEST(Cases, ShortFloatsAreRoundedOnce) {
  REQUIRE_RANKS(ranks == 3 && !on_nccl());
  for (int holder = 0; holder < 3; ++holder) {
    const Array x = Array::filled({1}, BFloat16(me() == holder ? 256.0F : 1.0F));
    all_reduce(world(), x.tensor(), x.tensor());
    EXPECT_EQ(x.read().number(0), 258);
  }
}

TEST(Cases, NanWinsOverANumber) {
  REQUIRE_RANKS(ranks > 1);
  for (int holder = 0; holder < world().size(); ++holder) {
    for (const Op op : {Op::min, Op::max}) {
      const float value = me() == holder ? NAN : 5;
      const Array x = Array::filled({40}, value);
      const Array y = Array::filled({40}, Half(value));
      all_reduce(holder % 2 == 0 ? world() : world().checked(), {x.tensor(), y.tensor()},
                 {x.tensor(), y.tensor()}, op);
      for (const float result : x.values<float>()) EXPECT_TRUE(std::isnan(result));
      EXPECT_TRUE(std::isnan(y.read().number(39)));
      EXPECT_TRUE(std::isnan(all_reduce(world(), -double{value}, op)));
      // One long tensor is what NCCL reduces itself.
      std::vector<float> numbers(100000, static_cast<float>(me()) - 1);
      numbers[7] = value;
      const Array z = Array::of({100000}, numbers);
      all_reduce(world(), z.tensor(), z.tensor(), op);
      numbers = z.values<float>();
      EXPECT_TRUE(std::isnan(numbers[7]));
      EXPECT_EQ(numbers[8], op == Op::min ? -1 : world().size() - 2);
    }
  }
}

TEST(Cases, NarrowIntegersWrapAndUnsignedOnesCompareAsSuch) {
  const Array x = Array::filled<std::uint8_t>({200}, 200);
  const Array y = Array::filled<std::uint64_t>({20}, me() == 0 ? ~std::uint64_t{0} : 1);
  all_reduce(world(), x.tensor(), x.tensor());
  all_reduce(world(), y.tensor(), y.tensor(), Op::max);
  EXPECT_EQ(x.values<std::uint8_t>()[0], 200 * world().size() % 256);
  EXPECT_EQ(y.values<std::uint64_t>()[0], ~std::uint64_t{0});
}

TEST(Cases, BothSendFirst) {
  const int ranks = world().size();
  const Shape shape{test_memory() == Memory::host ? 4 << 20 : 1 << 16};
  const auto data = [&](int rank, int which) {
    return Dense::noise(element_type_of<int>(), shape, (rank + ranks) % ranks * 2 + which);
  };
  const std::vector<Array> in{Array(data(me(), 0)), Array(data(me(), 1))};
  const std::vector<Array> out{blank(shape), blank(shape), blank(shape)};
  shift(world(), in[0].tensor(), out[2].tensor());
  Task first = shift(world().async(), in[0].tensor(), out[0].tensor());
  shift(world().async(), in[1].tensor(), out[1].tensor()).wait();
  first.wait();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(out[i].read().bytes == data(me() - 1, i % 2).bytes) << i;
}

TEST(Cases, OneSlowRank) {
  REQUIRE_RANKS(ranks == 3);
  const Route route =
      Route::by_destination(world(), std::vector<Ints>{{0, 1}, {0, 2}, {1, 0}}[me()]);
  for (int t = 0; t <= std::min(1000, 7 * cases()); ++t) {
    if (me() == 2 && t % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const Array out = blank({route.rows_out()});
    exchange(world(), route, ints({100 * t + 10 * me(), 100 * t + 10 * me() + 1}).tensor(),
             out.tensor());
    Ints expected = std::vector<Ints>{{0, 10, 21}, {1, 20}, {11}}[me()];
    for (int& value : expected) value += 100 * t;
    EXPECT_EQ(out.values<int>(), expected);
  }
}

TEST(Cases, Counts) {
  Ints mine;
  Ints gathered;
  Ints transposed;
  for (int rank = 0; rank < world().size(); ++rank) {
    mine.push_back(10 * me() + rank);
    gathered.push_back(-rank);
    transposed.push_back(10 * rank + me());
  }
  EXPECT_EQ(all_gather_int32(world().async(), -me()), gathered);
  EXPECT_EQ(all_to_all_int32(world(), ints(mine).tensor()), transposed);
  EXPECT_INVALID(all_gather_int32(world(), Index{1} << 31), "2147483648 does not fit");
}

}  // namespace
}  // namespace riffle::test
