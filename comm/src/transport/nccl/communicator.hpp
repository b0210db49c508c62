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

/// Owns a group's NCCL or RCCL communicators. There are two, since NCCL matches messages by order
/// alone, and those of a `send` have no order with those of a collective. They are non-blocking
/// where the library can be, so that a missing peer cannot hold the host and an abort is safe.
///
/// NCCL then launches from a thread of its own, after connecting to any new peers. Until it has,
/// the launch is on its way: nothing that depends on it may be queued, and no other communicator on
/// the GPU may launch.
class NcclCommunicator final : public DeviceNetwork {
 public:
  /// Work that must be queued directly behind a launch.
  class Sequel {
   public:
    virtual void follow() = 0;

   protected:
    ~Sequel() = default;

   private:
    friend NcclCommunicator;
    Sequel* next_ = nullptr;
  };

  NcclCommunicator(const Meeting& ranks, Describe describe);
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator() override;

  std::unique_ptr<StreamTransfer> by_messages(Work& work, const Wire& out, const Wire& in,
                                              bool point_to_point) override;
  std::unique_ptr<StreamTransfer> by_collective(Work& work, const NativeBuffers& buffers) override;
  bool try_open_batch() override;
  void close_batch() override;
  bool is_idle() override;
  void abort() noexcept override;

  bool in_batch() const { return in_batch_; }
  /// In an open batch, whose calls all have one stream: the handle to make them with.
  ncclComm_t join_batch(void* stream, Sequel* sequel, bool point_to_point);
  /// Queues the sequels of a launch that has reached its stream. False while it is on its way.
  /// Throws if the communicator has failed.
  bool poll();

 private:
  using Handles = std::vector<ncclComm_t>;

  void connect(const Meeting& ranks, ncclComm_t& comm);
  /// Has `end` called on the handles once that cannot wait behind another group's kernel.
  void end_when_quiet(const char* name, ncclResult_t (*end)(ncclComm_t));
  ncclResult_t look();
  void end_launch();
  bool is_busy() const noexcept;
  void abort_with_the_busy();
  void close();

  MPI_Comm mpi_;
  Seconds timeout_;
  int device_;
  Describe describe_;
  Handles comms_;  ///< For collectives, then for point-to-point calls. Empty once they have ended.
  std::shared_ptr<void> last_launch_;  ///< An event.
  bool in_batch_ = false;
  // Of the launch that is being made, or is on its way.
  bool is_launching_ = false;
  void* stream_ = nullptr;
  Sequel* sequels_ = nullptr;
};

/// Throws `TransportError` unless NCCL succeeded or is still at work.
void check_nccl(ncclResult_t result, const char* function);

#define RIFFLE_NCCL(function, ...) ::riffle::detail::check_nccl(function(__VA_ARGS__), #function)

}  // namespace riffle::detail
