#pragma once

#include <memory>

#include "comm/src/node/queues.hpp"
#include "comm/src/node/ring.hpp"
#include "comm/src/node/statuses.hpp"
#include "comm/src/system/node_map.hpp"

namespace riffle::detail {

/// A group's shared segment on this node, and all that lives in it.
struct NodeMemory {
  static Index fixed_bytes(int ranks) {
    return Statuses::area_bytes() + Queues::area_bytes(ranks) +
           static_cast<Index>(Ring::area_bytes(ranks));
  }

  NodeMemory(std::unique_ptr<SharedSegment> mapped, const NodeMap& nodes, Pool& pool)
      : segment(std::move(mapped)),
        statuses(segment->fixed_areas(), nodes.local_rank()),
        queues(*segment, segment->fixed_areas().after(Statuses::area_bytes()), nodes.comm.get(),
               pool),
        ring(segment->base() + Statuses::area_bytes() + Queues::area_bytes(nodes.node_size()),
             segment->fixed_areas().stride, nodes.node_size(), nodes.local_rank()) {}

  std::unique_ptr<SharedSegment> segment;
  Statuses statuses;
  Queues queues;
  Ring ring;
};

}  // namespace riffle::detail
