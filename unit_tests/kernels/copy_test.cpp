// The copy kernels, with windows that start and end anywhere.
#include <gtest/gtest.h>

#include "kernels/src/gpu/jobs.hpp"
#include "kernels/src/host/host_engine.hpp"
#include "unit_tests/support/array.hpp"
#include "unit_tests/support/generators.hpp"

namespace riffle::test {
namespace {

using namespace detail;

void expect_gathers_rows_of_every_width(const host::LineKernels& kernels) {
  Random random(1);
  const Stream stream;
  for (Index width = 1; width < 2200; width += width < 140 ? 1 : width < 330 ? 16 : 467) {
    for (const Write write : {Write::store, Write::stream}) {
      const ElementType byte = element_type_of<std::uint8_t>();
      const Index count = random.between(1, 300);
      Shape rows(count);
      for (Index& row : rows) row = random.below(50);
      const std::vector<std::int32_t> narrow(rows.begin(), rows.end());
      const bool wide = random.one_in(2);
      const Selection selection(
          {wide ? static_cast<const void*>(rows.data()) : narrow.data(), wide}, count);
      const Dense source = Dense::noise(byte, {50, width}, width);
      Dense expected = Dense::noise(byte, {count, width}, 0);
      const Array in(source, Layout::right, &random);
      const Array out(expected, Layout::right, &random);
      expected.assign(0, iota(count), source, rows);

      const Region from(in.tensor(), Order::row, {0, &selection});
      const Region to(out.tensor(), Order::row);
      const Index cut = random.between(0, to.bytes);
      HostEngine(stream, kernels)
          .copy({{Place::in(from, cut), Place::in(to, cut), to.bytes - cut, write},
                 {Place::in(from), Place::in(to), cut, write}});
      ASSERT_TRUE(out.read().bytes == expected.bytes) << "width " << width;
    }
  }
}

TEST(HostKernels, PortableOnesGatherRowsOfEveryWidth) {
  expect_gathers_rows_of_every_width(host::portable_kernels());
}

TEST(HostKernels, Avx2OnesGatherRowsOfEveryWidth) {
  if (host::avx2_kernels() == nullptr) GTEST_SKIP();
  expect_gathers_rows_of_every_width(*host::avx2_kernels());
}

TEST(Divisor, DividesExactly) {
  Random random(1);
  for (int n = 0; n < 100000; ++n) {
    const auto any = [&] { return static_cast<Index>(random.bits() >> random.between(1, 63)); };
    const Index value = any();
    const gpu::Divisor divisor = gpu::Divisor::of(std::max<Index>(any(), 1));
    __extension__ using Wide = unsigned __int128;
    const auto high = static_cast<std::uint64_t>(Wide{divisor.magic} * value >> 64);
    ASSERT_EQ((high + value) >> divisor.shift, value / divisor.value);
  }
}

}  // namespace
}  // namespace riffle::test
