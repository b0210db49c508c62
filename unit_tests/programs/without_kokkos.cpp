// A user's program, for a Riffle that was built without Kokkos.
#include <cstdlib>
#include <numeric>
#include <vector>

#include <riffle/riffle.hpp>

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](const riffle::Group& world) {
    int own = world.rank();
    std::vector<int> all(world.size());
    riffle::all_gather(world, riffle::Tensor::wrap(&own, {1}, {1}),
                       riffle::Tensor::wrap(all.data(), {world.size()}, {1}));
    std::vector<int> expected(all.size());
    std::iota(expected.begin(), expected.end(), 0);
    return all == expected ? EXIT_SUCCESS : EXIT_FAILURE;
  });
}
