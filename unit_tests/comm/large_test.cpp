// Past 2 GiB in one message, and past 2^31 elements in one tensor. About 5 GiB per rank.
#include <riffle/shard.hpp>

#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

constexpr Index rows = 524289;
constexpr Index width = 4096;

struct Bytes {
  Bytes(Index count, std::uint8_t value) : data(count * width, value) {}
  Tensor tensor() { return Tensor::wrap(data.data(), {data.size() / width, width}, {width, 1}); }

  void stamp() {
    for (Index row = 0; row < rows; ++row)
      std::memset(&data[row * width], static_cast<int>(row % 251), width);
  }
  bool has_stamp() const {
    for (Index row = 0; row < rows; ++row) {
      if (data[row * width] != row % 251 || data[(row + 1) * width - 1] != row % 251) return false;
    }
    return true;
  }

  std::vector<std::uint8_t> data;
};

TEST(Large, EveryHostPathCountsIn64Bits) {
  REQUIRE_RANKS(ranks == 2);
  const bool first = world().rank() == 0;
  Bytes whole(rows, 255);
  const auto expect_moves = [&](const char* name, const auto& call) {
    first ? whole.stamp() : std::fill(whole.data.begin(), whole.data.end(), 255);
    call().wait();
    EXPECT_TRUE(whole.has_stamp()) << name;
  };
  const Tensor all = whole.tensor();
  const Tensor none = Tensor::wrap(whole.data.data(), {0, width}, {width, 1});
  const Sharding lopsided = Sharding::from_sizes({rows, 0});
  expect_moves("gather", [&] { return gather(world(), lopsided, first ? all : none, all, 1); });
  expect_moves("checked", [&] { return broadcast(world().checked(), all, 0); });
  expect_moves("send",
               [&] { return first ? send(world().async(), all, 1) : recv(world(), all, 0); });
  expect_moves("broadcast", [&] { return broadcast(world().async(), all, 0); });
  expect_moves("all_reduce", [&] { return all_reduce(world(), all, all, Op::min); });

  Bytes last(1, 255);
  shard(Sharding::from_sizes({rows - 1, 1}), 1, all, last.tensor());
  EXPECT_EQ(last.data, std::vector<std::uint8_t>(width, (rows - 1) % 251));

  std::uint8_t element = 255;
  const Route route = Route::by_pairs(world(), rows * width, {rows * width - 1}, {first ? 1 : 0});
  exchange(world(), route, Tensor::wrap(whole.data.data(), {rows * width}, {1}),
           Tensor::wrap(&element, {1}, {1}));
  EXPECT_EQ(element, (rows - 1) % 251);
}

}  // namespace
}  // namespace riffle::test
