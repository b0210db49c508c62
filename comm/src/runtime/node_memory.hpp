#pragma once

#include <memory>
#include <optional>

#include "comm/src/agreement/board.hpp"
#include "comm/src/system/mailbox.hpp"
#include "comm/src/transport/shared_memory/shared_memory.hpp"

namespace riffle::detail {

/// A group's shared segment on this node, and all that lives in it.
struct NodeMemory {
  static Index fixed_bytes(int ranks) {
    return Board::area_bytes() + Mailbox::area_bytes(ranks) + SharedMemory::area_bytes(ranks);
  }

  /// Collective over the node.
  NodeMemory(const Meeting& node, std::unique_ptr<SharedSegment> mapped, const NodeMap& nodes,
             Pool& pool, std::optional<bool> single_copy)
      : segment(std::move(mapped)),
        board(segment->fixed_areas(), nodes.local_rank()),
        mailbox(*segment, segment->fixed_areas().after(Board::area_bytes()), nodes.comm.get(),
                pool),
        transport(node, nodes, mailbox,
                  segment->fixed_areas().after(Board::area_bytes() +
                                               Mailbox::area_bytes(nodes.node_size())),
                  single_copy) {}

  std::unique_ptr<SharedSegment> segment;
  Board board;
  Mailbox mailbox;
  SharedMemory transport;
};

}  // namespace riffle::detail
