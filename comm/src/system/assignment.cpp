#include "comm/src/system/assignment.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace riffle::detail {
namespace {

/// One round, in which each GPU takes at most one more rank: a bipartite matching.
struct Round {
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

/// Ranks without a GPU, then the most ranks on one GPU, then the sum of the distances.
std::array<int, 3> cost_of(const std::vector<std::vector<Candidate>>& ranks,
                           const std::vector<int>& choice) {
  std::array<int, 3> cost{};
  std::map<std::string, int> loads;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (choice[rank] < 0) {
      ++cost[0];
      continue;
    }
    const Candidate& gpu = ranks[rank][choice[rank]];
    cost[1] = std::max(cost[1], ++loads[gpu.bus_id]);
    cost[2] += static_cast<int>(gpu.distance);
  }
  return cost;
}

}  // namespace

std::vector<int> assign_gpus(const std::vector<std::vector<Candidate>>& ranks) {
  std::vector<int> choice(ranks.size(), -1);
  for (bool seated = true; seated;) {
    seated = false;
    Round round{ranks, choice, std::vector<Distance>(ranks.size()), {}};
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

int guess_gpu(const std::vector<Candidate>& candidates, int local_rank) {
  for (const Distance reach : {Distance::near, Distance::same_socket, Distance::far}) {
    std::vector<int> nearest;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (candidates[i].distance == reach) nearest.push_back(static_cast<int>(i));
    }
    if (!nearest.empty()) return nearest[local_rank % nearest.size()];
  }
  return -1;
}

std::vector<int> assign_gpus(const std::vector<std::vector<Candidate>>& ranks,
                             const std::vector<int>& guesses) {
  const std::vector<int> best = assign_gpus(ranks);
  return cost_of(ranks, guesses) <= cost_of(ranks, best) ? guesses : best;
}

}  // namespace riffle::detail
