#include "comm/src/system/assignment.hpp"
#include "test_folder.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using namespace detail;
using Ints = std::vector<int>;

Topology machine(const std::string& name) {
  return Topology::from_xml(RIFFLE_TEST_FOLDER "/topologies/" + name + ".xml");
}

std::string bus(int gpu) { return "0000:1" + std::to_string(gpu) + ":00.0"; }

/// The GPU that each rank gets. `visible` has one list for all ranks, or one for each.
Ints place(const std::string& name, const std::vector<Cpus>& bindings,
           const std::vector<Ints>& visible) {
  const Topology topology = machine(name);
  std::vector<std::vector<Candidate>> ranks(bindings.size());
  for (std::size_t r = 0; r < ranks.size(); ++r) {
    for (const int gpu : visible[r % visible.size()]) {
      ranks[r].push_back({bus(gpu), topology.distance(bindings[r], bus(gpu))});
    }
  }
  Ints gpus = assign_gpus(ranks);
  for (std::size_t r = 0; r < ranks.size(); ++r) {
    if (gpus[r] >= 0) gpus[r] = visible[r % visible.size()][gpus[r]];
  }
  return gpus;
}

const std::string four = "four_gpus_two_sockets";

TEST(Placement, FollowsTheLaunchersBinding) {
  EXPECT_EQ(place(four, {{0}, {4}, {1}, {5}}, {{0, 1, 2, 3}}), (Ints{0, 2, 1, 3}));
  EXPECT_EQ(place(four, {{7}, {2}}, {{0, 1, 2, 3}}), (Ints{2, 0}));
  EXPECT_EQ(place(four, std::vector<Cpus>(4, {0, 1, 2, 3, 4, 5, 6, 7}), {{0, 1, 2, 3}}),
            (Ints{0, 1, 2, 3}));
}

TEST(Placement, UndoesReversedNumaOrder) {
  EXPECT_EQ(place("eight_gpus_reversed", {{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}},
                  {{0, 1, 2, 3, 4, 5, 6, 7}}),
            (Ints{6, 7, 4, 5, 2, 3, 0, 1}));
}

TEST(Placement, KeepsToVisibleDevices) {
  EXPECT_EQ(place(four, {{0}, {1}, {4}, {5}}, {{3}, {2}, {1}, {0}}), (Ints{3, 2, 1, 0}));
  EXPECT_EQ(place(four, {{0}, {1}}, {{0, 1}, {0}}), (Ints{1, 0}));
  EXPECT_EQ(place(four, {{0}, {4}}, {{3, 1}}), (Ints{1, 3}));
  EXPECT_EQ(place(four, {{0}}, {{}}), Ints{-1});
}

TEST(Placement, SharesEvenlyBeforeItLooksAtDistance) {
  EXPECT_EQ(place(four, {{0}, {0}, {1}, {1}}, {{0, 1, 2, 3}}), (Ints{0, 1, 2, 3}));
  EXPECT_EQ(place(four, {{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}}, {{0, 1, 2, 3}}),
            (Ints{0, 1, 0, 1, 2, 3, 2, 3}));
}

TEST(Placement, ARankChoosesAloneOnlyWhatIsNearAndNobodyElseTakes) {
  const Topology topology = machine(four);
  const auto choices = [&](const Cpus& cores, const std::vector<Ints>& visible) {
    Ints gpus;
    for (const int core : cores) {
      const Ints& seen = visible[gpus.size() % visible.size()];
      std::vector<Candidate> candidates;
      for (const int gpu : seen)
        candidates.push_back({bus(gpu), topology.distance({core}, bus(gpu))});
      const int choice = choose_gpu_alone(candidates, static_cast<int>(gpus.size()));
      gpus.push_back(choice < 0 ? -1 : seen[choice]);
    }
    return gpus;
  };
  EXPECT_EQ(choices({0, 1, 4, 5}, {{0, 1, 2, 3}}), (Ints{0, 1, 2, 3}));
  EXPECT_EQ(choices({0, 4, 1, 5}, {{0, 1, 2, 3}}), (Ints{0, -1, -1, 3}));
  EXPECT_EQ(choices({0, 4, 1, 5}, {{0, 1}, {2, 3}}), (Ints{0, 3, -1, -1}));
  EXPECT_EQ(choices({0, 4, 1, 5}, {{3}, {2}, {1}, {0}}), (Ints{3, 2, 1, 0}));
  EXPECT_EQ(choices({0}, {{}}), Ints{-1});
}

TEST(Topology, KnowsCachesAndDistances) {
  const Topology topology = machine(four);
  EXPECT_EQ(topology.cache_share(4), 8 << 20);
  EXPECT_EQ(topology.cache_share(8), 4 << 20);
  EXPECT_EQ(topology.distance({1}, bus(0)), Distance::near);
  EXPECT_EQ(topology.distance({2}, bus(0)), Distance::same_socket);
  EXPECT_EQ(topology.distance({4}, bus(0)), Distance::far);
  EXPECT_EQ(topology.near_part({1, 4, 5, 6}, bus(2)), (Cpus{4, 5}));
}

}  // namespace
}  // namespace riffle::test
