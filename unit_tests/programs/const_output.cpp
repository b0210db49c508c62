#include <riffle/riffle.hpp>

#ifdef RIFFLE_TEST_MISUSE
using Element = const float;
#else
using Element = float;
#endif

riffle::Tensor as_output(const Kokkos::View<Element*>& view) { return {view}; }
