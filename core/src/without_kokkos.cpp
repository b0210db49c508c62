// All that the library asks of Kokkos, for a program that has none.
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

const HostThreads* host_threads(const Stream& /*stream*/) { return nullptr; }

void* device_stream(const Stream& stream) { return stream.fields().native; }

void fence_for_host(const Stream& stream) {
  if (stream.fields().on_device) gpu::synchronize(usable_stream(stream));
}

bool push_profile_region(const char* /*name*/) { return false; }
void pop_profile_region() {}

void profile_allocation(const char* /*space*/, const void* /*data*/, std::size_t /*bytes*/,
                        bool /*allocated*/) {}

bool kokkos_is_running() { return false; }
void start_kokkos(int& /*argc*/, char** /*argv*/, int /*device*/) {}
void stop_kokkos() {}
std::string kokkos_description() { return "none"; }

}  // namespace riffle::detail
