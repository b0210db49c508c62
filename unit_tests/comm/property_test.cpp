#include <malloc.h>

#include <list>
#include <thread>

#include "comm/src/runtime/group/group_state.hpp"
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

class Property : public ::testing::TestWithParam<Recipe> {};

/// Made once, since NCCL takes seconds to make a group.
const Group& reversed_halves() {
  static const Group halves = world().split(me() % 2, -me());
  return halves;
}

TEST_P(Property, MatchesAPlainLoop) {
  for (std::uint64_t n = seed(); n < seed() + cases(); ++n) {
    Random random(~n);
    const RandomTuning tuning(random);
    Group group = random.one_in(4) ? reversed_halves() : world();
    if (random.one_in(8)) group = group.checked();
    Scenario scenario(group, n);
    GetParam().make(scenario, group);
    const int mode = random.below(6);
    Task task = scenario.start(mode < 3 ? group : group.async());
    if (mode == 3) task.wait();
    if (mode == 4) task.wait(test_stream());
    while (!task.test()) std::this_thread::yield();
    EXPECT_EQ(scenario.verify(mode == 4), "") << "--seed " << n << " --cases 1";
  }
}

// Each rank chooses for itself how to wait for it, and the tensors get new contents every time.
TEST_P(Property, MatchesAPlainLoopWhenPrepared) {
  if (!GetParam().uses_group) GTEST_SKIP();
  for (std::uint64_t n = seed(); n < seed() + (cases() + 2) / 3; ++n) {
    Random random(~n);
    const RandomTuning tuning(random);
    Group group = random.one_in(4) ? reversed_halves() : world();
    if (random.one_in(8)) group = group.checked();
    Scenario scenario(group, n);
    GetParam().make(scenario, group);
    const Prepared step = scenario.prepare(group);
    for (int round = 1; round <= 3; ++round) {
      Scenario next(group, n, round);
      GetParam().make(next, group);
      scenario.refill(next);
      const int mode = random.one_in(2) ? 0 : 1 + scenario.own_random.below(3);
      Task task = mode == 0 ? (step.run(), Task()) : step.start();
      if (mode == 1) task.wait();
      if (mode == 2) task.wait(test_stream());
      while (!task.test()) std::this_thread::yield();
      EXPECT_EQ(scenario.verify(mode == 2), "") << "--seed " << n << " --cases 1, round " << round;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Every, Property, ::testing::ValuesIn(recipes()),
                         [](const auto& test) { return test.param.name; });

struct Pending {
  Scenario scenario;
  Task task;
};

/// Random operations on overlapping groups, several in flight, waited for in each rank's own order.
void soak(const std::vector<Group>& groups, std::uint64_t first, int operations) {
  Random own(first * 64 + world().rank());
  for (std::uint64_t n = first; n < first + operations;) {
    Random random(~n);
    const RandomTuning tuning(random);
    std::list<Pending> pending;
    for (int batch = 1 + random.below(5); batch > 0; --batch, ++n) {
      const Group& group = groups[random.below(static_cast<Index>(groups.size()))];
      const Recipe& recipe = recipes()[random.below(static_cast<Index>(recipes().size()))];
      const bool async = random.one_in(2);
      const bool prepared = random.one_in(4);
      if (!group) continue;
      Pending& next = pending.emplace_back(Pending{Scenario(group, n), {}});
      recipe.make(next.scenario, group);
      if (own.one_in(50)) std::this_thread::sleep_for(std::chrono::microseconds(own.below(500)));
      if (prepared && recipe.uses_group) {
        const Prepared step = next.scenario.prepare(group);
        next.task = async ? step.start() : (step.run(), Task());
      } else {
        next.task = next.scenario.start(async ? group.async() : group);
      }
    }
    while (!pending.empty()) {
      const auto next = std::next(pending.begin(), own.below(static_cast<Index>(pending.size())));
      next->task.wait();
      EXPECT_EQ(next->scenario.verify(), "") << "in the batch before operation " << n;
      pending.erase(next);
    }
  }
}

TEST(Soak, SurvivesHavingOnlyTwoTags) {
  const Group group = fresh_group();
  detail::Access::state(group)->mpi.tags = 2;
  soak({group}, seed(), std::min(cases(), 1000));
}

TEST(Soak, ResultsAreRightAndMemoryIsFlat) {
  const int me = world().rank();
  const std::vector<Group> groups{world(), world().split(me % 2), world().split(me / 3, -me),
                                  world().split(me == 1 ? -1 : 0)};
  const auto in_use = [&] {
    for (const Group& group : groups) {
      if (group) group.release_buffers();
    }
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<Index>(heap.uordblks + heap.hblkhd);
  };
  const int warm_up = cases() / 4;
  soak(groups, seed(), warm_up);
  const Index before = in_use();
  soak(groups, seed() + warm_up + 5, cases() - warm_up);
  // MPI's own free lists still grow a little, in steps.
  EXPECT_LT(in_use() - before, Index{2} << 20);
}

}  // namespace
}  // namespace riffle::test
