#include <riffle/riffle.hpp>

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](riffle::Group& world) {
    // Fill the ghost cells of two fields on a periodic grid, in one call.
    auto grid =
        riffle::Grid::compact({64, 64, 64}, world.size()).periodic({1, 1, 1}).with_halo({2, 2, 2});
    auto n = grid.local_extents(world.rank());
    Kokkos::View<double***> density("density", n[0], n[1], n[2]);
    Kokkos::View<float*** [3]> velocity("velocity", n[0], n[1], n[2]);
    Kokkos::deep_copy(Kokkos::subview(density, n[0] - 3, n[1] - 3, n[2] - 3), 7.0);
    riffle::fill_halo(world, grid, {density, velocity});
    double corner = 0;  // This ghost stands for a neighbour's last cell.
    Kokkos::deep_copy(corner, Kokkos::subview(density, 1, 1, 1));

    // Axis 1 of a long sequence is cut into zigzag shards. Give every rank the whole of it.
    auto seq = riffle::Sharding::zigzag(4096, world.size());
    Kokkos::View<int***> mine("mine", 2, seq.local_size(world.rank()), 64);
    Kokkos::View<int***> full("full", 2, 4096, 64);
    Kokkos::deep_copy(mine, 100 + world.rank());
    riffle::unshard(world, seq, mine, full, 1);
    int middle = 0;
    Kokkos::deep_copy(middle, Kokkos::subview(full, 1, 2048, 63));

    return corner == 7 && middle == 100 + seq.owner(2048) ? 0 : 1;
  });
}
