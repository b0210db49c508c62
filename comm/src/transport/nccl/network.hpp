#pragma once

#include <memory>
#include <string>

#include "comm/src/system/setup_comm.hpp"
#include "comm/src/transport/nccl/network_calls.hpp"

namespace riffle::detail {

/// A network that runs on GPU streams: NCCL or RCCL. Its owner ends it in one of the ways below.
class DeviceNetwork {
 public:
  virtual ~DeviceNetwork() = default;

  /// Starts the calls together, so that their order cannot deadlock. They reach the stream from
  /// another thread, which first connects to any new peers. Until then the launch is on its way:
  /// nothing that depends on it may be queued, and no network on the GPU may launch again.
  virtual void launch(Span<NetworkCall> calls, void* stream) = 0;
  /// False while a launch is on its way. Throws if the network has failed.
  virtual bool poll() = 0;
  /// Whether NCCL runs the kernels of all a GPU's communicators in the order of their launches. The
  /// program then has others, with whose launches one that is on its way must not race.
  virtual bool shares_launch_order() const = 0;

  /// Waits until all that was sent has left, and ends. No graph may hold the network.
  virtual void close() = 0;
  /// Stops its kernels, and those of all replays of its graphs, on a thread of its own. That thread
  /// then waits for the graphs to be destroyed, and ends it.
  virtual void abort_in_background() = 0;
  /// Ends it once the GPU is quiet, whatever it still has to send.
  virtual void abort_when_quiet() = 0;
  /// Stops the kernels of all these networks, which include this one, and ends them now. That waits
  /// for every other kernel on the GPU, and for every graph that holds one of them.
  virtual void abort_together(Span<DeviceNetwork*> networks) = 0;
};

/// As in "NCCL 2.28.9"; empty in a build without it.
std::string nccl_description();
/// What NCCL knows a GPU by. It refuses two ranks for which this is the same, unless it is empty.
std::string nccl_gpu_name(const std::string& bus_id);
/// Collective, on the current device. Only for a build with it.
std::unique_ptr<DeviceNetwork> connect_nccl(const SetupComm& ranks, const Describe& describe);

}  // namespace riffle::detail
