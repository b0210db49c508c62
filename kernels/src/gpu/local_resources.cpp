#include "kernels/src/gpu/local_resources.hpp"

#include <algorithm>
#include <map>

namespace riffle::detail {

struct LocalResources::OfDevice {
  struct Queued {
    void* finished;  ///< An event of the engine's.
    std::unique_ptr<DeviceEngine> engine;
  };

  DeviceResources resources;
  std::vector<Queued> queued;
};

LocalResources::LocalResources(int device) : guard_(device) {
  // Never destroyed: the GPU runtime may be gone by the time that statics are.
  static auto& mutex = *new std::mutex;
  static auto& by_device = *new std::map<int, OfDevice>;
  lock_ = std::unique_lock(mutex);
  device_ = &by_device[gpu::current_device()];
  resources_ = &device_->resources;
}

void LocalResources::finish(std::unique_ptr<DeviceEngine> engine, const Stream& stream) const {
  if (!stream.fields().is_followed) return gpu::synchronize(engine->stream());
  if (!engine->has_tables()) return;
  std::vector<OfDevice::Queued>& queued = device_->queued;
  const auto is_running = [](const OfDevice::Queued& call) { return !gpu::reached(call.finished); };
  queued.erase(queued.begin(), std::find_if(queued.begin(), queued.end(), is_running));
  void* const finished = engine->take_event();
  gpu::record(finished, engine->stream());
  queued.push_back({finished, std::move(engine)});
}

}  // namespace riffle::detail
