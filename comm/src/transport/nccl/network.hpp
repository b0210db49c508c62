#pragma once

#include <memory>
#include <string>

#include "comm/src/system/meeting.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/transfer.hpp"
#include "comm/src/transport/wire.hpp"

namespace riffle::detail {

/// A transfer that runs on a GPU stream, with no help from the host once it is there.
class StreamTransfer : public Transfer {
 public:
  /// After `post`. Done once all its kernels are on the stream, which takes as long as NCCL's own
  /// launch, unless NCCL must first connect to a peer.
  virtual Progress queue() = 0;

  /// The device memory that `rehearse` needs.
  virtual Index rehearsal_bytes() const = 0;
  /// In an open batch: makes NCCL connect as it would for a run, but touches only `scratch`.
  virtual void rehearse(std::byte* scratch) = 0;
};

/// A network that runs on GPU streams: NCCL or RCCL.
class DeviceNetwork {
 public:
  virtual ~DeviceNetwork() = default;

  // The first job packs everything, and the last unpacks it.
  virtual std::unique_ptr<StreamTransfer> by_messages(Work& work, const Wire& out, const Wire& in,
                                                      bool point_to_point) = 0;
  virtual std::unique_ptr<StreamTransfer> by_collective(Work& work,
                                                        const NativeBuffers& buffers) = 0;

  /// Transfers that are posted in between start together, so their order cannot deadlock. Opening
  /// fails while an earlier launch on this GPU is still on its way to its stream.
  virtual bool try_open_batch() = 0;
  virtual void close_batch() = 0;
  /// Whether all that was launched has run. Throws if the network has failed.
  virtual bool is_idle() = 0;
  /// Drops all pending work. Nothing may be started afterwards.
  virtual void abort() noexcept = 0;
};

/// As in "NCCL 2.28.9"; empty in a build without it.
std::string nccl_description();
/// What NCCL knows a GPU by. It refuses two ranks for which this is the same, unless it is empty.
std::string nccl_gpu_name(const std::string& bus_id);
/// Collective, on the current device. Only for a build with it.
std::unique_ptr<DeviceNetwork> connect_nccl(const Meeting& ranks, const Describe& describe);

}  // namespace riffle::detail
