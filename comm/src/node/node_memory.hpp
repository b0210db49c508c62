#pragma once

#include <memory>

#include "comm/src/node/queues.hpp"
#include "comm/src/node/ring.hpp"
#include "comm/src/node/statuses.hpp"
#include "comm/src/system/node_map.hpp"
#include "core/src/arithmetic.hpp"

namespace riffle::detail {

/// A group's shared segment on this node, and all that lives in it.
struct NodeMemory {
  /// What a rank has from the start. The ring's optional buffers follow it.
  static Index first_bytes(int ranks) {
    return ring_start(ranks) + static_cast<Index>(Ring::area_bytes(ranks) - Ring::optional_bytes);
  }
  static Index ring_start(int ranks) {
    return round_up(Statuses::area_bytes() + Queues::area_bytes(ranks),
                    SharedSegment::page_bytes());
  }

  /// `comm` is for entries that overflow.
  NodeMemory(std::unique_ptr<SharedSegment> mapped, const NodeMap& nodes, MPI_Comm comm, Pool& pool)
      : segment(std::move(mapped)),
        statuses(segment->fixed_areas(), nodes.local_rank()),
        queues(*segment, segment->fixed_areas().after(Statuses::area_bytes()), nodes, comm, pool),
        ring(segment->base() + ring_start(nodes.node_size()), segment->fixed_areas().stride,
             nodes.node_size(), nodes.local_rank()) {}

  /// For a rank that has long messages. If there is no room, the ring makes do with one buffer.
  void widen_ring() {
    if (!ring.uses_all() && segment->reserve_whole_fixed_area()) ring.use_all();
  }

  std::unique_ptr<SharedSegment> segment;
  Statuses statuses;
  Queues queues;
  Ring ring;
};

}  // namespace riffle::detail
