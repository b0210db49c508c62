// Which GPU kernel a copy goes to. Nothing here touches memory, so tensors can be of any size.
#include <gtest/gtest.h>

#include "kernels/src/gpu/job_builder.hpp"
#include "unit_tests/support/generators.hpp"

namespace riffle::test {
namespace {

using namespace detail;

alignas(16) float nowhere[4];

/// The kernel, and its word, for packing a tensor or unpacking it.
std::string kernel_for(const Shape& extents, const Shape& strides, Order order,
                       Span<Cut> cuts = {}) {
  const Region region(Tensor::wrap(nowhere, extents, strides), order, cuts);
  const Place flat = Place::at(reinterpret_cast<std::byte*>(nowhere));
  gpu::JobBuilder builder;
  builder.add(Copy{Place::in(region), flat, region.bytes});
  builder.add(Copy{flat, Place::in(region), region.bytes});
  const auto name = [](const char* kernel, const auto& list) {
    return list.jobs.size() == 2 ? kernel + std::to_string(list.jobs[0].tiles.word_bytes) : "";
  };
  return name("box ", builder.simple.boxes) + name("rows ", builder.simple.rows) +
         name("transpose ", builder.simple.transposes) + (builder.copies.empty() ? "" : "general");
}

TEST(GpuJobs, TheUsualShapesGoToTheSimpleKernels) {
  Selection zigzag;
  zigzag.append({0, 32, 16, 48});
  EXPECT_EQ(kernel_for({2, 64, 8}, {512, 8, 1}, Order::row, {Cut{1, &zigzag}}), "box 16");
  EXPECT_EQ(kernel_for({64, 3}, {1, 64}, Order::column, {Cut{0, &zigzag}}), "box 16");
  EXPECT_EQ(kernel_for({9, 9, 9}, {121, 11, 1}, Order::row), "box 4");
  EXPECT_EQ(kernel_for({64, 3}, {1, 64}, Order::row), "transpose 4");
  EXPECT_EQ(kernel_for({64, 8}, {1, 64}, Order::row, {Cut{0, &zigzag}}), "transpose 4");
  EXPECT_EQ(kernel_for({9, 9, 9}, {1, 9, 81}, Order::row), "transpose 4");
  const Selection list({nowhere, false}, 10);
  EXPECT_EQ(kernel_for({64, 3}, {3, 1}, Order::row, {Cut{0, &list}}), "rows 4");
  EXPECT_EQ(kernel_for({64, 4, 12}, {48, 12, 1}, Order::row, {Cut{0, &list}}), "rows 16");
  EXPECT_EQ(kernel_for({64, 3, 3}, {1, 64, 192}, Order::column, {Cut{0, &list}}), "rows 4");
  EXPECT_EQ(kernel_for({5, 64, 2}, {128, 2, 1}, Order::row, {Cut{1, &list}}), "rows 8");
}

TEST(GpuJobs, WhatNeedsMoreAxesOrBitsGoesToTheGeneralKernel) {
  constexpr Index two_31 = Index{1} << 31;
  EXPECT_EQ(kernel_for({3, 3, 3, 3}, {125, 25, 5, 1}, Order::row), "general");
  EXPECT_EQ(kernel_for({two_31}, {2}, Order::row), "box 4");
  EXPECT_EQ(kernel_for({two_31 + 1}, {2}, Order::row), "general");
  EXPECT_EQ(kernel_for({2}, {2 * two_31 - 1}, Order::row), "box 4");
  EXPECT_EQ(kernel_for({2}, {2 * two_31 + 1}, Order::row), "general");
  EXPECT_EQ(kernel_for({2, two_31 / 2}, {1, 2}, Order::row), "general");
  Selection backwards;
  backwards.append({8, 4, 2, -8});
  EXPECT_EQ(kernel_for({10}, {1}, Order::row, {Cut{0, &backwards}}), "general");
  const Selection wide_list({nowhere, true}, 10);
  EXPECT_EQ(kernel_for({64, 3}, {3, 1}, Order::row, {Cut{0, &wide_list}}), "general");
}

TEST(GpuJobs, ACopyBetweenTwoListsHasASimpleKernel) {
  const Selection list({nowhere, false}, 10);
  const Region rows(Tensor::wrap(nowhere, {64, 8}, {8, 1}), Order::row, Cut{0, &list});
  gpu::JobBuilder builder;
  builder.add(Copy{Place::in(rows), Place::in(rows), rows.bytes});
  EXPECT_EQ(builder.simple.two_lists.jobs.size(), 1);
  EXPECT_TRUE(builder.copies.empty());
}

TEST(GpuJobs, AShortCopyIsSpreadOverManyBlocks) {
  const auto tiles_for = [](Index words) {
    const Region region(Tensor::wrap(nowhere, {words}, {2}), Order::row);
    gpu::JobBuilder builder;
    builder.add(Copy{Place::in(region), Place::in(region), region.bytes});
    return builder.simple.boxes.tiles;
  };
  EXPECT_EQ(tiles_for(Index{1} << 18), 256);
  EXPECT_EQ(tiles_for(Index{1} << 24), 4096);
}

TEST(GpuJobs, ASmallDivisorDividesExactly) {
  Random random(1);
  for (int n = 0; n < 100000; ++n) {
    const auto any = [&] { return static_cast<Index>(random.bits() >> random.between(33, 63)); };
    const auto value = static_cast<std::uint32_t>(n % 9 == 0 ? gpu::most_simple_words - 1 : any());
    const Index by = n % 7 == 0 ? gpu::most_simple_words - n % 2 : any() + 1;
    const gpu::SmallDivisor divisor = gpu::SmallDivisor::of(by);
    const auto high = static_cast<std::uint32_t>(std::uint64_t{divisor.magic} * value >> 32);
    ASSERT_EQ((high + value) >> divisor.shift, value / by);
  }
}

}  // namespace
}  // namespace riffle::test
