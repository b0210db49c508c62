#include <riffle/shard.hpp>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

// Larger than the property tests' tensors, so as to span many tiles and strips.
TEST(Shard, ChangesLayoutAcrossManyTiles) {
  for (const Shape& shape : {Shape{70, 131}, {3000, 3}, {2, 3000}, {9, 33, 20}}) {
    for (const std::uint32_t size : {1, 2, 4, 8, 16}) {
      for (const Layout from : {Layout::left, Layout::right}) {
        const Sharding sharding = Sharding::zigzag(shape[0] - 1, 1);
        const Dense source = Dense::noise({Scalar::opaque, size}, shape, 1);
        Dense expected = Dense::noise(source.type, with_extent(shape, 0, shape[0] - 1), 2);
        const Array in(source, from);
        const Array out(expected, from == Layout::left ? Layout::right : Layout::left);
        expected.assign(0, iota(shape[0] - 1), source, iota(shape[0] - 1, 1));
        shard(test_stream(), sharding, 0, in.slice(0, 1, shape[0] - 1), out.tensor());
        EXPECT_TRUE(out.read().bytes == expected.bytes) << shape[0] << " rows, size " << size;
      }
    }
  }
}

// Large enough for the ring to send tiles, with sides that no tile divides.
TEST(Transposes, AllToAllChangesLayout) {
  const Index p = world().size();
  for (const std::uint32_t size : {1, 4, 12, 16}) {
    for (const Layout layout : {Layout::right, Layout::left}) {
      const Layout other = layout == Layout::right ? Layout::left : Layout::right;
      const auto input = [&](int rank) {
        return Dense::noise({Scalar::opaque, size}, {70, 9, 67 * p}, rank);
      };
      Dense expected = Dense::noise({Scalar::opaque, size}, {70 * p, 9, 67}, 99);
      const Array in(input(world().rank()), layout);
      const std::array<Array, 2> out{Array(expected, other), Array(expected, other)};
      for (int rank = 0; rank < p; ++rank) {
        Dense part = Dense::noise(expected.type, {70, 9, 67}, 0);
        part.assign(2, iota(67), input(rank), iota(67, 67 * world().rank()));
        expected.assign(0, iota(70, 70 * rank), part, iota(70));
      }
      all_to_all(world(), in.tensor(), out[0].tensor(), 2, 0);
      all_to_all(world().async(), in.tensor(), out[1].tensor(), 2, 0).wait();
      for (const Array& one : out) EXPECT_TRUE(one.read().bytes == expected.bytes) << size;
    }
  }
}

}  // namespace
}  // namespace riffle::test
