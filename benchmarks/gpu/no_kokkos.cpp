// For a program without Kokkos, which has no plain kernels to compare Riffle's with.
#include "benchmarks/gpu/plain_kokkos.hpp"

namespace riffle::bench {

KokkosRuns begin_plain_kokkos() { return KokkosRuns::nowhere; }
void run_plain_kokkos(const PlainCopy& /*copy*/) {}
void fence_plain_kokkos() {}
void end_plain_kokkos() {}

}  // namespace riffle::bench
