#include <riffle/riffle.hpp>

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](riffle::Group& world) {
    // Fill the ghost cells of two fields on a periodic grid, in one call.
    auto grid =
        riffle::Grid::compact({64, 64, 64}, world.size()).periodic({1, 1, 1}).with_halo({2, 2, 2});
    auto n = grid.local_extents(world.rank());
    Kokkos::View<double***> density("density", n[0], n[1], n[2]);
    Kokkos::View<float*** [3]> velocity("velocity", n[0], n[1], n[2]);
    riffle::fill_halo(world, grid, {density, velocity});

    // Cut axis 1 of a long sequence into zigzag shards, and give every rank the whole again.
    auto seq = riffle::Sharding::zigzag(4096, world.size());
    Kokkos::View<float***> full("full", 2, 4096, 64);
    Kokkos::View<float***> mine("mine", 2, seq.local_size(world.rank()), 64);
    riffle::shard(seq, world.rank(), full, mine, 1);
    riffle::unshard(world, seq, mine, full, 1);
  });
}
