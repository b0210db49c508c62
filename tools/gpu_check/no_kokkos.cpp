// For a program without Kokkos, which has no plain kernels to compare Riffle's with.
#include "tools/gpu_check/plain_kokkos.hpp"

namespace riffle::check {

KokkosRuns begin_plain_kokkos() { return KokkosRuns::nowhere; }
void run_plain_kokkos(const PlainCopy& /*copy*/) {}
void fence_plain_kokkos() {}
void end_plain_kokkos() {}

}  // namespace riffle::check
