// The halo of halo.f90, prepared and run from C++ on the same array.
#include <riffle/grid_operations.hpp>
#include <riffle/prepared.hpp>

using namespace riffle;

extern "C" Prepared* prepare_in_cxx(double* field, int side, int width) {
  const Group world(MPI_COMM_WORLD);
  const Index stored = side + 2 * width;
  const Grid grid = Grid::blocks({side, side, side * world.size()}, {1, 1, world.size()})
                        .periodic({1, 1, 1})
                        .with_halo({width, width, width});
  const Tensor tensor = Tensor::wrap(field, {stored, stored, stored}, {1, stored, stored * stored},
                                     Memory::host, Layout::left);
  return new Prepared(prepare(world, [&](const Group& g) { fill_halo(g, grid, tensor); }));
}

extern "C" void run_in_cxx(const Prepared* prepared, int calls) {
  for (int call = 0; call < calls; ++call) prepared->run();
}

extern "C" void free_in_cxx(Prepared* prepared) { delete prepared; }
