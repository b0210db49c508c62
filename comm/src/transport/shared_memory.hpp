#pragma once

#include <memory>
#include <string>

#include "comm/src/agreement/board.hpp"
#include "comm/src/mpi.hpp"
#include "comm/src/transport/peer_memory.hpp"
#include "comm/src/transport/ring.hpp"
#include "comm/src/transport/slot_writes.hpp"

namespace riffle::detail {

/// One mapping for a group's ranks on a node, with a board and a ring for each.
class SharedMemory {
 public:
  /// Collective over the node. Null on all its ranks if any cannot have it; `why` then says why.
  static std::unique_ptr<SharedMemory> create(MPI_Comm node, std::optional<bool> single_copy,
                                              std::string& why);

  SharedMemory(std::byte* base, int ranks, int me);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  Board& board(int local_rank) const {
    return *reinterpret_cast<Board*>(base_ + local_rank * stride_);
  }
  Ring& ring() { return ring_; }
  SlotWrites& slot_writes() { return slot_writes_; }
  /// Null unless the ranks read each other's memory.
  const PeerMemory* peer_memory() const { return peer_memory_ ? &*peer_memory_ : nullptr; }

 private:
  std::byte* base_;
  std::size_t stride_;
  int ranks_;
  Ring ring_;
  SlotWrites slot_writes_;
  std::optional<PeerMemory> peer_memory_;
};

}  // namespace riffle::detail
