// What the kernels ask of Kokkos, for a program without it.
#include "core/src/kokkos_bridge.hpp"
#include "tools/gpu_check/plain_kokkos.hpp"

namespace riffle::detail {

const HostThreads* host_threads(const Stream& /*stream*/) { return nullptr; }
void* device_stream(const Stream& stream) { return stream.fields().native; }
void profile_allocation(const char* /*space*/, const void* /*data*/, std::size_t /*bytes*/,
                        bool /*allocated*/) {}

}  // namespace riffle::detail

namespace riffle::check {

KokkosRuns begin_plain_kokkos() { return KokkosRuns::nowhere; }
void run_plain_kokkos(const PlainCopy& /*copy*/) {}
void fence_plain_kokkos() {}
void end_plain_kokkos() {}

}  // namespace riffle::check
