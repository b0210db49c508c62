#pragma once

#include <riffle/group.hpp>

#include "comm/src/transport/nccl/library.hpp"

namespace riffle::bench {

/// An ordinary blocking communicator of a group's ranks, as an application would make.
class BareNccl {
 public:
  explicit BareNccl(const Group& group) {
    ncclUniqueId id{};
    if (group.rank() == 0) RIFFLE_NCCL(ncclGetUniqueId, &id);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, group.comm());
    RIFFLE_NCCL(ncclCommInitRank, &comm_, group.size(), id, group.rank());
  }
  BareNccl(const BareNccl&) = delete;
  BareNccl& operator=(const BareNccl&) = delete;
  ~BareNccl() { ncclCommDestroy(comm_); }

  ncclComm_t comm() const { return comm_; }

 private:
  ncclComm_t comm_ = nullptr;
};

}  // namespace riffle::bench
