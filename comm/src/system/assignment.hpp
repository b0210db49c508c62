#pragma once

#include <string>
#include <vector>

#include "comm/src/system/topology.hpp"

namespace riffle::detail {

/// A GPU as one rank sees it. Bus ids compare across ranks; ordinals do not.
struct Candidate {
  std::string bus_id;
  Distance distance;
};

/// Gives each of a node's ranks one of its candidates, by index, or -1 if it has none. GPUs are
/// shared out evenly first, and by nearness second. A pure function.
std::vector<int> assign_gpus(const std::vector<std::vector<Candidate>>& ranks);

/// The same for a rank that knows only its own candidates, and its number on the node.
int guess_gpu(const std::vector<Candidate>& candidates, int local_rank);

/// `guesses` if they are as even and as near as what `assign_gpus` gives, and otherwise that.
std::vector<int> assign_gpus(const std::vector<std::vector<Candidate>>& ranks,
                             const std::vector<int>& guesses);

}  // namespace riffle::detail
