#pragma once

#include <mutex>

#include "kernels/src/gpu/device_engine.hpp"

namespace riffle::detail {

/// Lends the current device's resources to work that has no group, such as `shard`.
class LocalResources {
 public:
  LocalResources();
  DeviceResources& operator*() const { return *resources_; }
  DeviceResources* operator->() const { return resources_; }

 private:
  std::unique_lock<std::mutex> lock_;
  DeviceResources* resources_;
};

}  // namespace riffle::detail
