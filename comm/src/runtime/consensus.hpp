#pragma once

#include <vector>

#include <riffle/group.hpp>

#include "comm/src/agreement/operation.hpp"

namespace riffle::detail {

/// Sends each rank its count unless that is 0, and returns what each has sent here. This is the
/// non-blocking consensus of Hoefler, Siebert and Lumsdaine (2010), which takes a message for each
/// count that is sent, and one barrier.
///
/// The ranks must have just made a blocking collective call. That shows that all of them are
/// coming, and that none is still listening for the counts of the last consensus.
std::vector<Index> swap_sparse_counts(const Group& group, Operation operation,
                                      const std::vector<Index>& counts);

}  // namespace riffle::detail
