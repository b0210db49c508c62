#pragma once

#include <mutex>

#include <riffle/stream.hpp>

#include "core/src/gpu/device_guard.hpp"
#include "kernels/src/gpu/device_engine.hpp"

namespace riffle::detail {

/// For work that has no group, such as `shard`: makes a device current, and lends its resources.
class LocalResources {
 public:
  /// -1 is the current device.
  explicit LocalResources(int device);
  DeviceResources& operator*() const { return *resources_; }
  DeviceResources* operator->() const { return resources_; }

  /// Waits for the engine's kernels. If the caller follows the stream, keeps it until they are
  /// done.
  void finish(std::unique_ptr<DeviceEngine> engine, const Stream& stream) const;

 private:
  struct OfDevice;

  DeviceGuard guard_;
  std::unique_lock<std::mutex> lock_;
  OfDevice* device_;
  DeviceResources* resources_;
};

}  // namespace riffle::detail
