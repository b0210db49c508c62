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

#include "comm/src/transport/device_path.hpp"

namespace riffle::detail {

/// Owns an NCCL or RCCL communicator. It is non-blocking where the library can be, so that a
/// missing peer cannot hold the host and an abort is safe.
class NcclCommunicator final : public DeviceNetwork {
 public:
  NcclCommunicator(const GroupState& group, Seconds timeout);
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator() override;

  std::unique_ptr<Transfer> start(Context& context) override;
  void abort() noexcept override;

  ncclComm_t get() const { return comm_; }
  /// Whether the last call is on its stream. Throws if the communicator has failed.
  bool settled() const;

 private:
  ncclComm_t comm_ = nullptr;
};

/// Throws `TransportError` unless NCCL succeeded or is still at work.
void check_nccl(ncclResult_t result, const char* function);

#define RIFFLE_NCCL(function, ...) ::riffle::detail::check_nccl(function(__VA_ARGS__), #function)

}  // namespace riffle::detail
