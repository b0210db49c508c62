#include <cmath>
#include <cstdlib>

#include "core/src/overlap.hpp"
#include "core/src/pool.hpp"
#include "core/src/settings.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

/// Every value survives a round trip, and every midpoint goes to its even neighbour.
template <class Short>
void expect_rounds_to_nearest_even(std::uint16_t infinity) {
  const auto value = [](int bits) {
    return static_cast<float>(detail::same_bits<Short>(static_cast<std::uint16_t>(bits)));
  };
  for (int bits = 0; bits + 1 < infinity; ++bits) {
    const float middle = value(bits) + (value(bits + 1) - value(bits)) / 2;
    ASSERT_EQ(Short(value(bits)).bits, bits);
    ASSERT_EQ(Short(-value(bits)).bits, bits | 0x8000);
    ASSERT_EQ(Short(middle).bits, bits + bits % 2);
    ASSERT_EQ(Short(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Short(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(Short(INFINITY).bits, infinity);
  EXPECT_EQ(value(infinity), INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Short(NAN))));
}

TEST(ShortFloats, RoundToNearestEven) {
  expect_rounds_to_nearest_even<Half>(0x7c00);
  expect_rounds_to_nearest_even<BFloat16>(0x7f80);
  EXPECT_EQ(Half(1.0F).bits, 0x3c00);
  EXPECT_EQ(Half(0x1p-24F).bits, 1);
  EXPECT_EQ(Half(65519.0F).bits, 0x7bff);
  EXPECT_EQ(Half(65520.0F).bits, 0x7c00);
  EXPECT_EQ(BFloat16(1.0F).bits, 0x3f80);
}

TEST(Tensor, RefusesWhatCannotBeMemory) {
  float x = 0;
  const Index huge = Index{1} << 32;
  EXPECT_INVALID(Tensor::wrap(&x, {huge, huge}, {0, 0}), "overflows 64 bits");
  EXPECT_INVALID(Tensor::wrap(&x, {huge}, {huge}), "overflows 64 bits");
  EXPECT_INVALID(Tensor::wrap(&x, {Index{1} << 62}, {1}), "overflows 64 bits");
  EXPECT_INVALID(Tensor::wrap(&x, {1, 1}, {1}), "2 extents, but 1 strides");
  EXPECT_INVALID(Tensor::wrap(&x, {2}, {-1}), "stride -1");
  EXPECT_INVALID(Tensor::wrap(&x, Shape(9, 1), Shape(9, 1)), "9 axes");
  EXPECT_INVALID(Tensor::wrap(static_cast<float*>(nullptr), {1}, {1}), "null");
  EXPECT_INVALID(partial(Tensor::wrap(&x, {1}, {1}), 1, 1), "offset 1 and numel 1");
  EXPECT_INVALID(IndexList(Tensor::wrap(&x, {1}, {1})).size(), "is float32 [1]");
}

TEST(Overlap, IsNeverClaimedFalselyAndIsFoundBetweenDenseRanges) {
  std::array<int, 48> memory{};
  Random random(1);
  for (int n = 0; n < 20000; ++n) {
    std::array<Tensor, 2> tensors;
    std::array<std::uint64_t, 2> covered{};
    const Index pitch = random.between(3, 6);
    const bool dense = random.one_in(2);
    for (int t = 0; t < 2; ++t) {
      const Shape shape{random.between(1, 4), dense ? pitch : random.between(1, 3)};
      const Index start = random.between(0, 20);
      tensors[t] = Tensor::wrap(&memory[start], shape, {pitch, 1});
      for (Index i = 0; i < product(shape); ++i) {
        covered[t] |= std::uint64_t{1} << (start + i / shape[1] * pitch + i % shape[1]);
      }
    }
    const bool claimed = detail::overlap(tensors[0], tensors[1]);
    if (claimed || dense) {
      ASSERT_EQ(claimed, (covered[0] & covered[1]) != 0);
    }
  }
}

TEST(Settings, RefuseNonsense) {
  setenv("RIFFLE_TEST_SETTING", "2.5", 1);
  EXPECT_EQ(detail::positive_setting("RIFFLE_TEST_SETTING"), 2.5);
  EXPECT_INVALID(detail::flag_setting("RIFFLE_TEST_SETTING"),
                 "is \"2.5\", but must be one of 0, 1");
  for (const char* bad : {"10s", "0", "-1", "soon"}) {
    setenv("RIFFLE_TEST_SETTING", bad, 1);
    EXPECT_INVALID(detail::positive_setting("RIFFLE_TEST_SETTING"), "must be a positive number");
  }
  setenv("RIFFLE_TEST_SETTING", "3M", 1);
  EXPECT_EQ(detail::size_setting("RIFFLE_TEST_SETTING"), 3 << 20);
  for (const char* bad : {"3MB", "-1", "M", "1.5G", "9999999999999G"}) {
    setenv("RIFFLE_TEST_SETTING", bad, 1);
    EXPECT_INVALID(detail::size_setting("RIFFLE_TEST_SETTING"), "must be a number of bytes");
  }
}

}  // namespace
}  // namespace riffle::test
