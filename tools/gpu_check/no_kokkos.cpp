// What the kernels ask of Kokkos, for a program without it.
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

const HostThreads* host_threads(const Stream& /*stream*/) { return nullptr; }
void* device_stream(const Stream& stream) { return stream.fields().native; }
void profile_allocation(const char* /*space*/, const void* /*data*/, std::size_t /*bytes*/,
                        bool /*allocated*/) {}

}  // namespace riffle::detail
