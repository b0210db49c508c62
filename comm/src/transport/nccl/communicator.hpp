#pragma once

#ifdef RIFFLE_GPU_IS_HIP
#if __has_include(<rccl/rccl.h>)
#include <rccl/rccl.h>
#else
#include <rccl.h>
#endif
#else
#include <nccl.h>
#endif

#include "comm/src/transport/nccl/network.hpp"

namespace riffle::detail {

/// Owns an NCCL or RCCL communicator. It is non-blocking where the library can be, so that a
/// missing peer cannot hold the host and an abort is safe.
class NcclCommunicator final : public DeviceNetwork {
 public:
  NcclCommunicator(MPI_Comm comm, Seconds timeout);
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator() override;

  std::unique_ptr<Transfer> by_messages(Work& work, const Wire& out, const Wire& in) override;
  std::unique_ptr<Transfer> by_collective(Work& work, const NativeBuffers& buffers) override;
  void open_batch() override;
  void close_batch() override;
  void abort() noexcept override;

  ncclComm_t get() const { return comm_; }
  /// Communicators that share a GPU can deadlock unless their kernels run in one order. So each
  /// launch waits for this event, which all of them share, and then records it.
  void* last_launch() const { return last_launch_; }
  /// Whether the last call is on its stream. Throws if the communicator has failed.
  bool settled() const;

 private:
  ncclComm_t comm_ = nullptr;
  void* last_launch_;
  bool in_batch_ = false;
};

/// Throws `TransportError` unless NCCL succeeded or is still at work.
void check_nccl(ncclResult_t result, const char* function);

#define RIFFLE_NCCL(function, ...) ::riffle::detail::check_nccl(function(__VA_ARGS__), #function)

}  // namespace riffle::detail
