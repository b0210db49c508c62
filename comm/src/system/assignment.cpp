#include "comm/src/system/assignment.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace riffle::detail {
namespace {

/// One round, in which each GPU takes at most one more rank: a bipartite matching.
struct Matching {
  /// Finds the rank a GPU within its reach, if need be by moving others within theirs.
  bool seat(int rank, std::set<std::string>& visited) {
    for (const bool displace : {false, true}) {
      for (std::size_t i = 0; i < ranks[rank].size(); ++i) {
        const Candidate& gpu = ranks[rank][i];
        if (gpu.distance > reach[rank]) continue;
        const auto holder = holders.find(gpu.bus_id);
        if (holder != holders.end() &&
            !(displace && visited.insert(gpu.bus_id).second && seat(holder->second, visited))) {
          continue;
        }
        visited.insert(gpu.bus_id);
        holders[gpu.bus_id] = rank;
        choice[rank] = static_cast<int>(i);
        return true;
      }
    }
    return false;
  }

  const std::vector<std::vector<Candidate>>& ranks;
  std::vector<int>& choice;
  std::vector<Distance> reach;
  std::map<std::string, int> holders;
};

}  // namespace

std::vector<int> assign_gpus(const std::vector<std::vector<Candidate>>& ranks) {
  std::vector<int> choice(ranks.size(), -1);
  for (bool seated = true; seated;) {
    seated = false;
    Matching round{ranks, choice, std::vector<Distance>(ranks.size()), {}};
    for (const Distance reach : {Distance::near, Distance::same_socket, Distance::far}) {
      for (int rank = 0; rank < static_cast<int>(ranks.size()); ++rank) {
        if (choice[rank] >= 0) continue;
        round.reach[rank] = reach;
        std::set<std::string> visited;
        seated = round.seat(rank, visited) || seated;
      }
    }
  }
  return choice;
}

int choose_gpu_alone(const std::vector<Candidate>& candidates, int local_rank) {
  if (candidates.size() == 1) return 0;
  if (local_rank >= static_cast<int>(candidates.size())) return -1;
  const auto is_nearer = [&](const Candidate& other) {
    return other.distance < candidates[local_rank].distance;
  };
  return std::none_of(candidates.begin(), candidates.end(), is_nearer) ? local_rank : -1;
}

}  // namespace riffle::detail
