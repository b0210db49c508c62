// Causal attention over a sharded sequence. Keys and values go round the ring while each rank
// works on the block that it has. The result is checked against one rank's.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

#include <riffle/riffle.hpp>

using riffle::Index;
using riffle::Sharding;

constexpr Index length = 1021;  // No number of ranks divides it.
constexpr int width = 16;
constexpr int layers = 2;

using Rows = Kokkos::View<float* [width]>;

/// Some positions of the sequence, with their keys and values.
struct Block {
  explicit Block(Index rows)
      : positions("positions", rows), keys("keys", rows), values("values", rows) {}
  std::vector<riffle::Tensor> fields() const { return {positions, keys, values}; }

  Block first(Index rows) const {
    const Kokkos::pair<Index, Index> range(0, rows);
    Block part = *this;
    part.positions = Kokkos::subview(positions, range);
    part.keys = Kokkos::subview(keys, range, Kokkos::ALL());
    part.values = Kokkos::subview(values, range, Kokkos::ALL());
    return part;
  }

  Kokkos::View<int*> positions;
  Rows keys;
  Rows values;
};

/// A softmax that takes its keys a block at a time.
struct Attention {
  Attention(Rows rows, Kokkos::View<int*> at)
      : queries(std::move(rows)),
        positions(std::move(at)),
        out("out", positions.size()),
        highest("highest", positions.size()),
        total("total", positions.size()) {}

  /// Returns how many query-key pairs it computed.
  Index attend(const Block& block) const {
    Index pairs = 0;
    const Attention self = *this;
    Kokkos::parallel_reduce(
        "attend", positions.size(),
        KOKKOS_LAMBDA(Index i, Index & count) {
          for (std::size_t j = 0; j < block.positions.extent(0); ++j) {
            if (block.positions(j) > self.positions(i)) continue;
            float score = 0;
            for (int c = 0; c < width; ++c) score += self.queries(i, c) * block.keys(j, c) / 4;
            const float top = self.total(i) > 0 ? fmaxf(self.highest(i), score) : score;
            const float before =
                self.total(i) > 0 ? self.total(i) * expf(self.highest(i) - top) : 0;
            const float weight = expf(score - top);
            self.highest(i) = top;
            self.total(i) = before + weight;
            for (int c = 0; c < width; ++c) {
              self.out(i, c) += (block.values(j, c) - self.out(i, c)) * weight / self.total(i);
            }
            ++count;
          }
        },
        pairs);
    return pairs;
  }

  Rows queries;
  Kokkos::View<int*> positions;
  Rows out;
  Kokkos::View<float*> highest;
  Kokkos::View<float*> total;
};

Rows make_rows(const std::string& label, float frequency) {
  const Rows rows(label, length);
  Kokkos::parallel_for(
      label, length, KOKKOS_LAMBDA(Index i) {
        for (int c = 0; c < width; ++c)
          rows(i, c) = sinf(frequency * static_cast<float>((i + 1) * (c + 1)));
      });
  return rows;
}

/// The block that a rank holds at each step. They take turns in two buffers.
std::vector<Block> ring_of(const riffle::Group& world, const Sharding& sharding) {
  const int ranks = world.size();
  Index most = 0;
  for (int rank = 0; rank < ranks; ++rank) most = std::max(most, sharding.local_size(rank));
  const std::array buffers{Block(most), Block(most)};
  std::vector<Block> blocks;
  for (int step = 0; step < ranks; ++step) {
    const int owner = (world.rank() - step + ranks) % ranks;
    blocks.push_back(buffers[step % 2].first(sharding.local_size(owner)));
  }
  return blocks;
}

/// Fills `out` on every rank, and returns this rank's work.
Index ring_attention(const riffle::Group& world, const Sharding& sharding,
                     const std::vector<Block>& ring, const Rows& queries, const Block& whole,
                     const Rows& out) {
  const int me = world.rank();
  const int ranks = world.size();
  const Rows my_queries("my queries", sharding.local_size(me));
  const Block& held = ring[0];
  riffle::shard(sharding, me, {queries, whole.keys, whole.values},
                {my_queries, held.keys, held.values});
  riffle::fill_indices(sharding, me, held.positions);
  const Kokkos::View<int*> own_positions("own positions", sharding.local_size(me));
  riffle::fill_indices(sharding, me, own_positions);

  const Attention attention(my_queries, own_positions);
  Index work = 0;
  for (int step = 0; step < ranks; ++step) {
    riffle::Task passing;
    if (step + 1 < ranks)
      passing = riffle::shift(world.async(), ring[step].fields(), ring[step + 1].fields());
    work += attention.attend(ring[step]);
    passing.wait();
  }
  riffle::unshard(world, sharding, attention.out, out);
  return work;
}

Index count_differences(const Rows& a, const Rows& b) {
  Index differences = 0;
  Kokkos::parallel_reduce(
      "compare", length,
      KOKKOS_LAMBDA(Index i, Index & count) {
        for (int c = 0; c < width; ++c) count += fabsf(a(i, c) - b(i, c)) < 1e-4F ? 0 : 1;
      },
      differences);
  return differences;
}

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](const riffle::Group& world) {
    const Rows queries = make_rows("queries", 0.37F);
    Block whole(length);
    whole.keys = make_rows("keys", 0.11F);
    whole.values = make_rows("values", 0.73F);
    riffle::fill_indices(Sharding::blocks(length, 1), 0, whole.positions);
    const Attention reference(queries, whole.positions);
    const Index all_work = reference.attend(whole);

    bool right = true;
    for (const auto& [name, sharding] :
         {std::pair("blocks", Sharding::blocks(length, world.size())),
          std::pair("zigzag", Sharding::zigzag(length, world.size()))}) {
      const std::vector<Block> ring = ring_of(world, sharding);
      bool matches = true;
      Index my_work = 0;
      for (int layer = 0; layer < layers; ++layer) {
        const Rows out("out", length);
        my_work = ring_attention(world, sharding, ring, queries, whole, out);
        matches = matches && count_differences(out, reference.out) == 0;
      }
      const auto work = riffle::all_gather_int32(world, my_work);
      right = right && matches;
      if (world.rank() != 0) continue;
      std::printf("%s: %s; share of the work:", name, matches ? "matches one rank" : "WRONG");
      for (const int pairs : work)
        std::printf(" %.1f%%", 100.0 * pairs / static_cast<double>(all_work));
      std::printf("\n");
    }
    return right ? 0 : 1;
  });
}
