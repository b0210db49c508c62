#pragma once

#include "comm/src/plan/builder.hpp"

namespace riffle::detail {

/// Neither NCCL nor the ranks of a node have a scan of their own. So the terms that a rank needs
/// arrive in scratch from `pool`, and are merged in rank order, which gives the same bits on every
/// path. In `reverse`, a rank gets the terms of the later ranks.
void plan_scan(PlanBuilder& plan, const Tensors& in, const Tensors& out, Op op, bool inclusive,
               bool reverse, Pool& pool);

}  // namespace riffle::detail
