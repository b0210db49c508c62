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

}  // namespace
}  // namespace riffle::test
