#pragma once

#include <string>

#include <riffle/stream.hpp>

#include "core/src/gpu/runtime.hpp"

// All that the compiled library asks of Kokkos. Everything here also works while Kokkos is not
// running, since wrapped memory needs no Kokkos.
namespace riffle::detail {

/// The threads that host kernels may use, or null for the calling thread alone.
const HostThreads* host_threads(const Stream& stream);

/// The native stream for device work.
void* device_stream(const Stream& stream);
/// The same, where a call first uses it. Throws `Unsupported` if it is capturing a graph.
inline void* usable_stream(const Stream& stream) {
  void* const native = device_stream(stream);
  gpu::require_not_capturing(native);
  return native;
}

/// Waits for what the caller has queued on the instance, before host code touches its tensors.
void fence_for_host(const Stream& stream);

/// Opens a Kokkos Tools region named `riffle::<name>`, or returns false if no tool is listening.
bool push_profile_region(const char* name);
void pop_profile_region();

/// Such a region, for the length of a scope.
class ProfileRegion {
 public:
  explicit ProfileRegion(const char* name) : pushed_(push_profile_region(name)) {}
  ProfileRegion(const ProfileRegion&) = delete;
  ProfileRegion& operator=(const ProfileRegion&) = delete;
  ~ProfileRegion() {
    if (pushed_) pop_profile_region();
  }

 private:
  bool pushed_;
};

/// Reports a buffer of Riffle's own to Kokkos Tools.
void profile_allocation(const char* space, const void* data, std::size_t bytes, bool allocated);

bool kokkos_is_running();
/// `device` is -1 for none. Kokkos removes its own flags from the arguments.
void start_kokkos(int& argc, char** argv, int device);
void stop_kokkos();
/// As in "4.6.1 (OpenMP)".
std::string kokkos_description();

}  // namespace riffle::detail
