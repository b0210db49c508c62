#pragma once

#include "comm/src/plan/builder.hpp"

namespace riffle::detail {

struct ScanOptions {
  Op op;
  bool is_inclusive;
  bool is_reverse;  ///< Whether a rank gets the terms of the later ranks.
};

/// Says what a scan's stages need to know, and plans no legs.
void describe_scan(PlanBuilder& plan, const Tensors& in, const Tensors& out,
                   const ScanOptions& options);

/// Neither NCCL nor the ranks of a node have a scan of their own. So the terms that a rank needs
/// arrive in scratch from `pool`, and are merged in rank order.
void plan_scan(PlanBuilder& plan, const Tensors& in, const Tensors& out, const ScanOptions& options,
               Pool& pool);

}  // namespace riffle::detail
