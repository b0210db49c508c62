#include <Kokkos_DualView.hpp>

#include <riffle/riffle.hpp>

riffle::Task share(const riffle::Group& group, Kokkos::DualView<float*>& view) {
#ifdef RIFFLE_TEST_MISUSE
  return riffle::broadcast(group, view, 0);
#else
  return riffle::broadcast(group, view.view_host(), 0);
#endif
}
