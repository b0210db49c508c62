#pragma once

#include <list>

#include "comm/src/plan/plan.hpp"
#include "comm/src/stages/nodes.hpp"

namespace riffle::detail {

/// An ordinary plan, which a rank runs once it has finished the one before.
struct Stage {
  Stage(int me, int ranks) : plan(me, ranks) {}

  Plan plan;
  /// The peers that it tells of the call, and that it hears from, with data or without. They
  /// ascend.
  SmallVector<int, 4> to;
  SmallVector<int, 4> from;
};

/// By the end of its stages, a rank has heard from all that its result depends on, at first hand or
/// not. For those of `make_stages`, that is the whole group.
struct Stages {
  std::list<Stage, Recycling<Stage>> list;
  RecycledVector<Pool::Lease> scratch;
};

/// The stages that do what the legs of a plan would, for a collective of which every rank knows all
/// sizes: an all-gather, a broadcast, a reduction or a scan, on the host. They point into the plan.
/// An all-gather's own part is left to the plan's own copies.
Stages make_stages(const Plan& plan, const Nodes& nodes, Pool& pool);

}  // namespace riffle::detail
