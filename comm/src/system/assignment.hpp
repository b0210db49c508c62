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

/// For a rank that knows only its own candidates and its number on the node: the one that it can
/// take for good, or -1 if it must wait to hear from the others.
///
/// That is the candidate with the rank's own number, if none is nearer. No other rank takes the
/// same one, in whatever order the launcher has dealt the ranks to the sockets.
int choose_gpu_alone(const std::vector<Candidate>& candidates, int local_rank);

}  // namespace riffle::detail
