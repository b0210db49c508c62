#pragma once

#include <memory>
#include <string>

#include "comm/src/system/mpi.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/transfer.hpp"
#include "comm/src/transport/wire.hpp"

namespace riffle::detail {

/// A network that runs on GPU streams: NCCL or RCCL.
class DeviceNetwork {
 public:
  virtual ~DeviceNetwork() = default;

  // The first job packs everything, and the last unpacks it.
  virtual std::unique_ptr<Transfer> by_messages(Work& work, const Wire& out, const Wire& in) = 0;
  virtual std::unique_ptr<Transfer> by_collective(Work& work, const NativeBuffers& buffers) = 0;

  /// Transfers that are posted in between start together, so their order cannot deadlock.
  virtual void open_batch() = 0;
  virtual void close_batch() = 0;
  /// Drops all pending work. Nothing may be started afterwards.
  virtual void abort() noexcept = 0;
};

/// As in "NCCL 2.28.9"; empty in a build without it.
std::string nccl_description();
/// Collective, on the current device. Only for a build with it.
std::unique_ptr<DeviceNetwork> connect_nccl(MPI_Comm comm, Seconds timeout);

}  // namespace riffle::detail
