// The calls of halo.f90, made from C++ on a View of the same array.
#include <riffle/riffle.hpp>

using namespace riffle;

using FortranField = Kokkos::View<double***, Kokkos::LayoutLeft, Kokkos::HostSpace>;

struct CxxCalls {
  Group world;
  Grid grid;
  FortranField field;
};

extern "C" CxxCalls* set_up_in_cxx(double* field, int side, int width) {
  const Group world(MPI_COMM_WORLD);
  const int stored = side + 2 * width;
  return new CxxCalls{world,
                      Grid::blocks({side, side, side * world.size()}, {1, 1, world.size()})
                          .periodic({1, 1, 1})
                          .with_halo({width, width, width}),
                      FortranField(field, stored, stored, stored)};
}

extern "C" void halo_in_cxx(const CxxCalls* calls) {
  fill_halo(calls->world, calls->grid, calls->field);
}

extern "C" double min_in_cxx(const CxxCalls* calls, double value) {
  return all_reduce(calls->world, value, Op::min);
}

extern "C" void free_in_cxx(CxxCalls* calls) { delete calls; }
