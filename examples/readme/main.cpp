#include <riffle/riffle.hpp>

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](riffle::Group& world) {
    auto seq = riffle::Sharding::zigzag(4096, world.size());
    Kokkos::View<float***> full("full", 2, 4096, 64);
    Kokkos::View<float***> mine("mine", 2, seq.local_size(world.rank()), 64);
    riffle::shard(seq, world.rank(), full, mine, 1);  // Cut along axis 1.
    riffle::unshard(world, seq, mine, full, 1);       // Whole again, on every rank.
  });
}
