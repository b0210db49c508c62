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
  Shape widths{4096, 4160, 8200, 16384, 17001};
  for (Index width = 1; width < 2200; width += width < 270 ? 1 : 250) widths.push_back(width);
  for (const Index width : widths) {
    for (const Write write : {Write::store, Write::loop, Write::stream}) {
      const ElementType byte = element_type_of<std::uint8_t>();
      const Index count = random.between(1, 40000 / width + 9);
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

/// Scatters to rows that repeat, so that the order of items shows.
template <class T>
void expect_scatters_in_order(const host::LineKernels& kernels) {
  Random random(2);
  for (Index columns = 1; columns < 1200; columns += columns < 40 ? 1 : 577) {
    for (const Write write : {Write::replace, Write::add}) {
      const Index count = random.between(1, 200);
      Shape rows(count);
      std::vector<T> terms(count * columns);
      std::vector<T> expected(9 * columns, 1);
      for (Index i = 0; i < count * columns; ++i) {
        if (i % columns == 0) rows[i / columns] = random.below(9);
        terms[i] = static_cast<T>(random.below(1000)) / 7;
        T& sum = expected[rows[i / columns] * columns + i % columns];
        sum = write == Write::add ? sum + terms[i] : terms[i];
      }
      const Array in = Array::of({count, columns}, terms);
      const Array out = Array::filled<T>({9, columns}, 1);
      const Selection selection({rows.data(), true}, count);
      const Region from(in.tensor(), Order::row);
      const Region to(out.tensor(), Order::row, {0, &selection});
      HostEngine(Stream(), kernels).copy({Place::in(from), Place::in(to), to.bytes, write});
      ASSERT_TRUE(out.values<T>() == expected) << columns << " columns";
    }
  }
}

TEST(HostKernels, ScatterRowsOfEveryWidthInOrder) {
  for (const host::LineKernels* kernels : {&host::portable_kernels(), host::avx2_kernels()}) {
    if (kernels == nullptr) continue;
    expect_scatters_in_order<float>(*kernels);
    expect_scatters_in_order<double>(*kernels);
    expect_scatters_in_order<int>(*kernels);
  }
}

TEST(HostKernels, StreamConsecutiveRowsToEveryAlignment) {
  const ElementType byte = element_type_of<std::uint8_t>();
  for (const Index width : {3, 4, 8, 12, 16, 24, 40, 64, 100, 192, 256, 257, 1024, 20000}) {
    const Index count = 6000 / width + 5;
    const Dense source = Dense::noise(byte, {count, width + 1}, width);
    const Array in(source);
    const Region from(in.slice(1, 0, width), Order::row);
    for (Index start = 0; start < 64; ++start) {
      std::vector<std::uint8_t> out(from.bytes + 128, 7);
      std::vector<std::uint8_t> expected = out;
      for (Index i = 0; i < from.bytes; ++i) expected[start + i] = source.bytes[i + i / width];
      HostEngine(Stream()).copy({Place::in(from),
                                 Place::at(reinterpret_cast<std::byte*>(&out[start])), from.bytes,
                                 Write::stream});
      ASSERT_TRUE(out == expected) << "width " << width << ", start " << start;
    }
  }
}

// The order of a streaming copy depends on how far apart its two ends are within a page.
TEST(HostKernels, StreamToEveryPlaceInAPage) {
  constexpr Index page = 4096;
  for (const Index bytes : {448, 512, 1600, 16384, 20011}) {
    Dense source = Dense::noise(element_type_of<std::uint8_t>(), {bytes}, bytes);
    std::vector<std::uint8_t> out(bytes + page);
    for (Index start = 0; start < page; start += 16) {
      std::fill(out.begin(), out.end(), 7);
      std::vector<std::uint8_t> expected = out;
      std::copy(source.bytes.begin(), source.bytes.end(), expected.begin() + start);
      HostEngine(Stream()).copy({Place::at(reinterpret_cast<std::byte*>(source.bytes.data())),
                                 Place::at(reinterpret_cast<std::byte*>(&out[start])), bytes,
                                 Write::stream});
      ASSERT_TRUE(out == expected) << bytes << " bytes, start " << start;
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

void expect_transposes(const host::LineKernels& kernels, std::uint32_t size, const Shape& shape) {
  Random random(size);
  const Dense source = Dense::noise({Scalar::opaque, size}, shape, 1);
  for (const Write write : {Write::store, Write::loop, Write::stream}) {
    for (const Order order : {Order::row, Order::column}) {
      const Array in(source, Layout::right, &random);
      const Array out(Dense::noise(source.type, shape, 2), Layout::left, &random);
      const Region from(in.tensor(), order);
      const Region to(out.tensor(), order);
      const Index cut = random.between(0, to.bytes / 3);
      HostEngine(Stream(), kernels)
          .copy({{Place::in(from, cut), Place::in(to, cut), to.bytes - cut, write},
                 {Place::in(from), Place::in(to), cut, write}});
      ASSERT_TRUE(out.read().bytes == source.bytes) << size << " bytes, " << shape[0] << " rows";
    }
  }
}

TEST(HostKernels, TransposeElementsOfEverySize) {
  for (const host::LineKernels* kernels : {&host::portable_kernels(), host::avx2_kernels()}) {
    for (std::uint32_t size = 1; size <= 17 && kernels != nullptr; ++size) {
      for (const Shape& shape : {Shape{67, 45}, {531, 19}, {18, 290}, {33, 3, 40}, {20, 30, 3}}) {
        expect_transposes(*kernels, size, shape);
      }
    }
  }
}

TEST(HostKernels, CopyATileAndNothingElse) {
  const Shape shape{40, 50};
  const Dense source = Dense::noise(element_type_of<int>(), shape, 1);
  for (const Layout layout : {Layout::left, Layout::right}) {
    Dense expected = Dense::noise(source.type, shape, 2);
    const Array in(source);
    const Array out(expected, layout);
    for (Index row = 3; row < 3 + 35; ++row) {
      std::memcpy(&expected.bytes[row * 200 + 28], &source.bytes[row * 200 + 28], 160);
    }
    const Region from(in.tensor(), Order::row);
    const Region to(out.tensor(), Order::row);
    HostEngine(Stream()).copy({Place::in(from, 628), Place::in(to, 628), 160}, {35, 200, 200});
    EXPECT_TRUE(out.read().bytes == expected.bytes);
  }
}

// Eight cuts into blocks would need sixteen axes, so most must stay selections.
TEST(HostKernels, CopyARegionThatIsCutOnEveryAxis) {
  const Dense source = Dense::noise(element_type_of<std::uint8_t>(), Shape(max_rank, 6), 1);
  Selection blocks;
  blocks.append({1, 4, 2, 3});
  std::vector<Cut> cuts{Cut::run(0, 1, 4)};
  Dense expected = source;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (axis > 0) cuts.emplace_back(axis, &blocks);
    Dense narrower = Dense::noise(source.type, with_extent(expected.shape, axis, 4), 0);
    narrower.assign(axis, iota(4), expected, axis == 0 ? iota(4, 1) : Shape{1, 2, 4, 5});
    expected = narrower;
  }
  const Array in(source);
  const Array out(Dense::noise(source.type, expected.shape, 2));
  const Region from(in.tensor(), Order::row, cuts);
  const Region to(out.tensor(), Order::row);
  ASSERT_EQ(from.bytes, to.bytes);
  HostEngine(Stream()).copy({Place::in(from), Place::in(to), to.bytes});
  EXPECT_TRUE(out.read().bytes == expected.bytes);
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
