#pragma once

#include <memory>
#include <string>
#include <vector>

#include <riffle/group.hpp>

#include "comm/src/transport/transfer.hpp"

namespace riffle::detail {

/// A network that runs on GPU streams: NCCL or RCCL.
class DeviceNetwork {
 public:
  virtual ~DeviceNetwork() = default;
  virtual std::unique_ptr<Transfer> start(Context& context) = 0;
  /// Drops all pending work. Nothing may be started afterwards.
  virtual void abort() noexcept = 0;
};

/// As in "NCCL 2.28.9"; empty in a build without it.
std::string nccl_description();
/// Collective. Only for a build with it.
std::unique_ptr<DeviceNetwork> connect_nccl(const GroupState& group, Seconds timeout);

/// How a group moves device data. The same kind on all its ranks.
struct DevicePath {
  enum Kind : std::uint8_t { none, nccl, gpu_aware, staged };

  /// Collective. `members` are the group's ranks on this node.
  static DevicePath choose(const GroupState& group, MPI_Comm node, const std::vector<int>& members,
                           Seconds timeout);

  const char* name() const;
  /// Throws `Unsupported`, with the reason, if there is no path.
  void require_usable() const;

  Kind kind = none;
  std::string reason;
  int ordinal = -1;
  std::unique_ptr<DeviceResources> resources = std::make_unique<DeviceResources>();
  gpu::Handle stream{nullptr, nullptr};  ///< For `async` calls.
  std::unique_ptr<DeviceNetwork> network;
};

const char* name_of(Transport transport);

/// Makes a device current for a while. -1 does nothing.
class DeviceGuard {
 public:
  explicit DeviceGuard(int ordinal) : previous_(ordinal < 0 ? -1 : gpu::current_device()) {
    if (previous_ == ordinal) previous_ = -1;
    if (previous_ >= 0) gpu::set_device(ordinal);
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int previous_;
};

}  // namespace riffle::detail
