// Flags, arrays, vectors and single numbers in the calls that combine them.
#include <array>
#include <complex>

#include <riffle/detail/for_bindings.hpp>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using Force = std::array<double, 3>;

static_assert(std::is_convertible_v<const std::vector<double>&, In>);
static_assert(std::is_convertible_v<std::vector<Force>&, Out>);
static_assert(!std::is_convertible_v<const std::vector<double>&, Out>);
static_assert(!std::is_convertible_v<std::vector<double>, Out>);
static_assert(!std::is_convertible_v<std::vector<bool>&, In>);

/// The same memory, known to hold that type.
template <class T>
Tensor typed(const Array& array) {
  const Tensor all = array.tensor();
  const Index size = all.size() * all.type().size / Index{sizeof(T)};
  return Tensor::wrap(static_cast<T*>(all.data()), {size}, {1}, all.memory());
}

TEST(Numbers, FlagsAreCombinedByAndAndOr) {
  REQUIRE_RANKS(ranks > 1);
  using Bytes = std::vector<std::uint8_t>;
  const Array flags = Array::of({3}, odd() ? Bytes{1, 1, 0} : Bytes{1, 0, 0});
  const Array result = Array::filled<std::uint8_t>({3}, 9);
  all_reduce(world(), typed<bool>(flags), typed<bool>(result), Op::min);
  EXPECT_EQ(result.values<std::uint8_t>(), (Bytes{1, 0, 0}));
  all_reduce(world(), typed<bool>(flags), typed<bool>(result), Op::max);
  EXPECT_EQ(result.values<std::uint8_t>(), (Bytes{1, 1, 0}));
  exclusive_scan(world(), typed<bool>(flags), typed<bool>(result), Op::min);
  EXPECT_EQ(result.values<std::uint8_t>(), (me() == 0 ? Bytes{1, 1, 1} : Bytes{1, 0, 0}));

  const Route route = Route::by_request(world(), Sharding::blocks(3, world().size()), {0, 1, 2});
  const Array any = Array::filled<std::uint8_t>({route.rows_in()}, 0);
  exchange_back(world(), route, typed<bool>(flags), typed<bool>(any), Combine::max);
  Bytes expected;
  for (const Index i : Sharding::blocks(3, world().size()).indices(me())) expected.push_back(i < 2);
  EXPECT_EQ(any.values<std::uint8_t>(), expected);
  EXPECT_INVALID(all_reduce(world(), typed<bool>(flags), typed<bool>(result)),
                 "bool, which has no sum");
}

TEST(Numbers, ArraysAreCombinedByComponent) {
  const double p = world().size();
  const Array forces = Array::of<Force>({2}, {{1, 2, 3}, {4, 5, 1.0 * me()}});
  const Array sums = Array::filled<Force>({2}, {});
  const std::vector<Force> expected{{p, 2 * p, 3 * p}, {4 * p, 5 * p, p * (p - 1) / 2}};
  all_reduce(world(), typed<Force>(forces), typed<Force>(sums));
  EXPECT_EQ(sums.values<Force>(), expected);

  const Route route = Route::by_request(world(), Sharding::striped(2, world().size(), 2), {0, 1});
  const Array back = Array::filled<Force>({route.rows_in()}, {});
  exchange_back(world(), route, typed<Force>(forces), typed<Force>(back));
  EXPECT_EQ(back.values<Force>(), me() == 0 ? expected : std::vector<Force>());
}

TEST(Numbers, ArraysOfOneSizeMoveAlikeButAreNotCombinedAlike) {
  using Other = std::array<float, 6>;
  const Array in = Array::filled<Force>({1}, {1, 2, 3});
  const Array out = Array::filled<Force>({1}, {});
  shift(world(), typed<Force>(in), typed<Other>(out));
  EXPECT_EQ(out.values<Force>(), in.values<Force>());
  EXPECT_INVALID(all_reduce(world(), typed<Force>(in), typed<Other>(out)),
                 "is an array of float64, but output 0 is an array of float32");
  REQUIRE_RANKS(ranks > 1);
  const Tensor own = odd() ? typed<Other>(out) : typed<Force>(out);
  EXPECT_SAYS(thrown<Mismatch>([&] { all_reduce(world().checked(), own, own); }),
              "disagree on the numbers in an array");
}

TEST(Numbers, OneAtATimeReturnTheirResult) {
  const int p = world().size();
  EXPECT_EQ(all_reduce(world(), 2), 2 * p);
  EXPECT_EQ(all_reduce(world().async(), 0.5 * me(), Op::max), 0.5 * (p - 1));
  EXPECT_TRUE(all_reduce(world(), odd(), Op::max));
  EXPECT_EQ(all_reduce(world(), std::complex<float>(1, -1)), std::complex<float>(1, -1) * float(p));
  EXPECT_EQ(all_reduce(world(), std::array{1, me()}, Op::min), (std::array{1, 0}));
  EXPECT_EQ(inclusive_scan(world(), me() + 1), (me() + 1) * (me() + 2) / 2);
  EXPECT_EQ(exclusive_scan(world(), Index{3}), 3 * me());
  EXPECT_INVALID((void)inclusive_scan(world(), 1.0, Op::avg), "and not avg");
  EXPECT_INVALID((void)prepare(world(), [](const Group& g) { (void)all_reduce(g, 1); }),
                 "cannot be recorded");
}

TEST(Numbers, InAVectorAreAHostTensor) {
  const int p = world().size();
  const std::vector<int> mine{me()};
  std::vector<int> all(p);
  std::vector<Force> forces(p);
  Task task =
      all_gather(world().async(), {mine, std::vector<Force>{{0, 0, 1.0 * me()}}}, {all, forces});
  task.wait();
  for (int r = 0; r < p; ++r) {
    EXPECT_EQ(all[r], r);
    EXPECT_EQ(forces[r][2], r);
  }
  all_reduce(world(), all, all);
  EXPECT_EQ(all.back(), p * (p - 1));
}

TEST(Numbers, PassAnOpenEdgeAsMpiNamesIt) {
  const int to = odd() ? MPI_PROC_NULL : me() + 1;
  const int from = me() == 0 ? MPI_PROC_NULL : me() - 1;
  const Array got = Array::filled({1}, -1);
  send_recv(world(), Array::filled({1}, me()).tensor(), to, got.tensor(), from);
  EXPECT_EQ(got.values<int>()[0], me() - 1);
}

// Gradients in Python use it. Large groups gather the terms, and small ones send them.
TEST(Scans, InReverseSumTheLaterRanks) {
  const int later = world().size() - 1 - me();
  for (const int most_for_messages : {8, 0}) {
    const ScopedTuning tuning;
    detail::tuning().one_round_ranks = most_for_messages;
    const Group group = fresh_group();
    for (const bool inclusive : {false, true}) {
      const Array sum = Array::filled({2}, -1);
      detail::reverse_scan(group, Array::filled({2}, 1 << later).tensor(), sum.tensor(), inclusive);
      EXPECT_EQ(sum.values<int>(), std::vector<int>(2, ((inclusive ? 2 : 1) << later) - 1));
    }
  }
}

}  // namespace
}  // namespace riffle::test
