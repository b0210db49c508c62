#include <cmath>
#include <limits>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

/// Deals the terms to the ranks at random, in arrays of any strides.
template <class T>
double exact_sum_of(const std::vector<T>& terms, std::uint64_t dealing = 0) {
  Random random(dealing);
  Random own(dealing * 64 + me());
  std::vector<T> mine;
  for (const T term : terms) {
    if (random.below(world().size()) == me()) mine.push_back(term);
  }
  const auto count = static_cast<Index>(mine.size());
  const Shape shape = count % 3 == 0 ? Shape{count / 3, 3} : Shape{count};
  return exact_sum(world(), Array(Dense::of(shape, mine), random_layout(own), &own).tensor());
}

TEST(ExactSum, IsTheRoundedSumOfIntegers) {
  __extension__ using Wide = __int128;
  for (std::uint64_t n = seed(); n < seed() + cases(); ++n) {
    Random random(n);
    const RandomTuning tuning(random);
    const auto scale = static_cast<int>(random.between(-1000, 890));
    std::vector<double> terms;
    Wide sum = 0;
    for (int i = random.below(random.one_in(5) ? 5000 : 40); i > 0; --i) {
      const Wide term =
          Wide{random.between(-(Index{1} << 53), Index{1} << 53)} * (Wide{1} << random.below(60));
      sum += term;
      terms.push_back(std::ldexp(static_cast<double>(term), scale));
      // A pair of any size, which cancels.
      const double other = std::ldexp(random.below(1000), random.below(2080) - 1074);
      terms.insert(terms.begin() + random.below(i) % static_cast<Index>(terms.size()), other);
      terms.push_back(-other);
    }
    EXPECT_EQ(exact_sum_of(terms, n), std::ldexp(static_cast<double>(sum), scale)) << n;
  }
}

TEST(ExactSum, RoundsOnceAtTheEndsOfTheRange) {
  using Limits = std::numeric_limits<double>;
  const double huge = Limits::max();
  const double tiny = Limits::denorm_min();
  const double half = Limits::epsilon() / 2;
  EXPECT_EQ(exact_sum_of<double>({}), 0);
  EXPECT_EQ(exact_sum_of<double>({huge, huge, tiny, -huge, -huge, tiny}), 2 * tiny);
  EXPECT_EQ(exact_sum_of<double>({huge, huge, -huge}), huge);
  EXPECT_EQ(exact_sum_of<double>({-huge, -huge}), -Limits::infinity());
  EXPECT_EQ(exact_sum_of<double>({1, half}), 1);
  EXPECT_EQ(exact_sum_of<double>({1, half, tiny}), 1 + 2 * half);
  EXPECT_EQ(exact_sum_of<double>({-1, -2 * half, -half}), -1 - 4 * half);
  EXPECT_EQ(exact_sum_of<float>({1e30F, 1, 0x1p-40F, -1e30F}), 1 + 0x1p-40);
  EXPECT_EQ(exact_sum_of(std::vector<double>(100000, 2 - 2 * half)), 100000 * (2 - 2 * half));
}

TEST(ExactSum, HasNansAndInfinitiesAsAPlainSumDoes) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(exact_sum_of<double>({1, infinity, infinity}), infinity);
  EXPECT_EQ(exact_sum_of<double>({-infinity, 1}), -infinity);
  EXPECT_TRUE(std::isnan(exact_sum_of<double>({infinity, 1, -infinity})));
  EXPECT_TRUE(std::isnan(exact_sum_of<float>({1, std::nanf("")})));
}

TEST(ExactSum, GivesASumForEachTensorOfAList) {
  const Array floats = Array::filled({me(), 2}, 0.5F);
  const Array doubles = Array::filled({3}, -1.0);
  const double ranks = world().size();
  EXPECT_EQ(exact_sum(world(), {floats.tensor(), doubles.tensor()}),
            (std::vector{ranks * (ranks - 1) / 2, -3 * ranks}));
  EXPECT_INVALID((void)exact_sum(world(), Array::filled({3}, 1).tensor()),
                 "is int32, and must be float32 or float64");
}

}  // namespace
}  // namespace riffle::test
