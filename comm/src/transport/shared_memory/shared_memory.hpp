#pragma once

#include <memory>
#include <optional>

#include "comm/src/agreement/channels/queued_headers.hpp"
#include "comm/src/node/node_memory.hpp"
#include "comm/src/transport/shared_memory/chunk_writes.hpp"
#include "comm/src/transport/transfer.hpp"

namespace riffle::detail {

/// Moves host data between the ranks of a node, in one of two ways.
///
/// An eager transfer leaves a whole leg in shared memory with the call's header, so neither end
/// ever waits for the other to make a further call. The ring streams legs of any size through a few
/// buffers that stay in cache, but needs both ends to be in a blocking call. Where it pays, the
/// ring only tells the receiver where to read a leg.
class SharedMemory {
 public:
  /// `single_copy` has all long runs read directly, or none. Without it, trials decide.
  SharedMemory(const NodeMap& nodes, NodeMemory& memory, std::optional<bool> single_copy)
      : nodes_(nodes), memory_(memory), single_copy_(single_copy) {}

  // The legs are in the order in which to serve them, and must outlive the transfer.
  std::unique_ptr<Transfer> eagerly(Work& work, QueuedHeaders& headers, const Legs& sends,
                                    const Legs& receives);
  std::unique_ptr<Transfer> by_ring(Work& work, const Legs& sends, const Legs& receives);

 private:
  const NodeMap& nodes_;
  NodeMemory& memory_;
  std::optional<bool> single_copy_;
  ChunkWrites writes_;
};

}  // namespace riffle::detail
