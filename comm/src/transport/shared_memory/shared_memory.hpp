#pragma once

#include <memory>
#include <optional>

#include "comm/src/agreement/letters.hpp"
#include "comm/src/transport/shared_memory/chunk_writes.hpp"
#include "comm/src/transport/shared_memory/peer_memory.hpp"
#include "comm/src/transport/shared_memory/ring.hpp"
#include "comm/src/transport/transfer.hpp"

namespace riffle::detail {

/// Moves host data between the ranks of a node, in one of two ways.
///
/// A parcel is a whole leg, left in shared memory or lent with the call's letter. Neither end ever
/// waits for the other to make a further call. The ring streams legs of any size through a few
/// buffers that stay in cache, but needs both ends to be in a blocking call.
class SharedMemory {
 public:
  static Index area_bytes(int ranks) { return static_cast<Index>(Ring::area_bytes(ranks)); }

  /// Collective over the node. `single_copy` forces or forbids reading from each other's memory.
  SharedMemory(const Meeting& node, const NodeMap& nodes, Mailbox& mailbox, Areas areas,
               std::optional<bool> single_copy)
      : nodes_(nodes),
        mailbox_(mailbox),
        ring_(areas.first, areas.stride, nodes.node_size(), nodes.local_rank()),
        peer_memory_(PeerMemory::open(node, ring_, single_copy)) {}

  bool reads_peer_memory() const { return peer_memory_.has_value(); }

  // The legs are in the order in which to serve them, and must outlive the transfer.
  std::unique_ptr<Transfer> by_parcel(Work& work, Letters& letters, const Legs& sends,
                                      const Legs& receives, Index shortest_loan);
  std::unique_ptr<Transfer> by_ring(Work& work, const Legs& sends, const Legs& receives);

 private:
  const NodeMap& nodes_;
  Mailbox& mailbox_;
  Ring ring_;
  ChunkWrites writes_;
  std::optional<PeerMemory> peer_memory_;
};

}  // namespace riffle::detail
