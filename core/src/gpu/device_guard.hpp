#pragma once

#include "core/src/gpu/runtime.hpp"

namespace riffle::detail {

/// Makes a device current for a while. -1 does nothing.
class DeviceGuard {
 public:
  explicit DeviceGuard(int ordinal) : previous_(ordinal < 0 ? -1 : gpu::current_device()) {
    if (previous_ == ordinal) previous_ = -1;
    if (previous_ >= 0) gpu::set_device(ordinal);
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (previous_ >= 0) gpu::return_to_device(previous_);
  }

 private:
  int previous_;
};

}  // namespace riffle::detail
