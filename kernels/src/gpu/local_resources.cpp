#include "kernels/src/gpu/local_resources.hpp"

#include <map>

namespace riffle::detail {

LocalResources::LocalResources(int device) : guard_(device) {
  // Never destroyed: the GPU runtime may be gone by the time that statics are.
  static auto& mutex = *new std::mutex;
  static auto& by_device = *new std::map<int, DeviceResources>;
  lock_ = std::unique_lock(mutex);
  resources_ = &by_device[gpu::current_device()];
}

}  // namespace riffle::detail
