// The host's search for the particles that are outside a box.
#include <gtest/gtest.h>

#include <cmath>

#include "kernels/src/host/particles.hpp"
#include "unit_tests/support/dense.hpp"

namespace riffle::test {
namespace {

using namespace detail;

/// Axis a of the box goes from a up to a + 1. A row has `width` numbers, which lie together or in
/// a column each. One number in `rarity` is outside.
template <class T>
void expect_finds_outliers(const host::LineKernels& kernels, Index rows, int axes, int width,
                           bool in_columns, int rarity) {
  Random random(rows * rarity + width);
  const Index row_stride = in_columns ? 1 : width;
  const Index axis_stride = in_columns ? rows : 1;
  std::vector<T> numbers(rows * width, NAN);
  std::vector<Index> expected;
  Bounds box{};
  for (int axis = 0; axis < axes; ++axis) box.high[axis] = (box.low[axis] = axis) + 1;
  for (Index row = 0; row < rows; ++row) {
    for (int axis = 0; axis < axes; ++axis) {
      const bool is_outside = random.one_in(rarity);
      const double offset = is_outside ? std::array<double, 3>{-0.25, 1, NAN}[random.below(3)]
                                       : 0.5 * random.below(2);
      numbers[row * row_stride + axis * axis_stride] = static_cast<T>(axis + offset);
      if (is_outside && (expected.empty() || expected.back() != row)) expected.push_back(row);
    }
  }

  constexpr Index size = sizeof(T);
  const Positions positions{reinterpret_cast<std::byte*>(numbers.data()),
                            rows,
                            {row_stride * size, 0, 0, 0},
                            axis_stride * size,
                            axes,
                            std::is_same_v<T, float>};
  const Stream stream;
  std::vector<Index> found;
  host::Outliers(HostEngine(stream, kernels), positions, box).for_each(0, rows, [&](Index row) {
    found.push_back(row);
  });
  EXPECT_EQ(found, expected) << kernels.name << ": " << rows << " rows with " << axes << " of "
                             << width << " numbers of " << size << " bytes";
}

TEST(HostKernels, FindTheRowsOutsideABoxHoweverManyTheyAre) {
  for (const host::LineKernels* kernels : {&host::portable_kernels(), host::avx2_kernels()}) {
    for (int width = 1; width <= 5 && kernels != nullptr; ++width) {
      for (int axes = 1; axes <= width; ++axes) {
        for (const auto& [rows, rarity] :
             {std::pair{15, 3}, {1024, 1}, {1025, 2}, {2100, 15}, {3072, 400}}) {
          for (const bool in_columns : {false, true}) {
            expect_finds_outliers<float>(*kernels, rows, axes, width, in_columns, rarity);
            expect_finds_outliers<double>(*kernels, rows, axes, width, in_columns, rarity);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace riffle::test
