#pragma once

#include <memory>
#include <string>

#include <riffle/group.hpp>

#include "comm/src/runtime/stream/launch_queue.hpp"
#include "comm/src/schedule/path.hpp"
#include "comm/src/system/node_map.hpp"

namespace riffle::detail {

/// How a group moves device data. The same kind on all its ranks.
struct DevicePath {
  /// Collective.
  static DevicePath choose(const SetupComm& ranks, const SetupComm& node, const NodeMap& nodes,
                           Transport wish, bool host_only, const Describe& describe);

  const char* name() const;
  /// Throws `Unsupported`, with the reason, if there is no path.
  void require_usable() const;

  DeviceKind kind = DeviceKind::none;
  std::string reason;
  int ordinal = -1;
  std::unique_ptr<DeviceResources> resources = std::make_unique<DeviceResources>();
  gpu::Handle stream;                      ///< For calls that do not block.
  std::unique_ptr<QueuedNetwork> network;  ///< Null without NCCL.
};

const char* name_of(Transport transport);

}  // namespace riffle::detail
