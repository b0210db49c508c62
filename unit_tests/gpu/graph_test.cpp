// `enqueue`, on its own and in graphs. These run on a GPU as they do on the stand-in.
#include "benchmarks/gpu/graph.hpp"

#include "core/src/gpu/runtime.hpp"
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

using bench::Graph;

void* stream() { return test_stream().fields().native; }

class Graphs : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(on_nccl() || (ranks == 1 && test_memory() == Memory::device));
  }
};

TEST_F(Graphs, EveryOperationCanBeEnqueuedAndReplayed) {
  std::uint64_t n = seed();
  int enqueued = 0;
  for (const Recipe& recipe : recipes()) {
    for (int repeat = 0; repeat < std::min(cases(), 6) && recipe.uses_group; ++repeat) {
      Scenario scenario(world(), ++n);
      recipe.make(scenario, world());
      const Prepared step = scenario.prepare(world());
      if (!everybody().all(step.can_enqueue())) {
        EXPECT_FALSE(on_nccl()) << recipe.name << ", seed " << n;
        continue;
      }
      ++enqueued;
      const Graph graph(stream(), [&] { step.enqueue(test_stream()); });
      for (int round = 1; round <= 4; ++round) {
        Scenario next(world(), n, round);
        recipe.make(next, world());
        scenario.refill(next);
        round == 2 ? step.enqueue(test_stream()) : round == 3 ? step.run() : graph.replay();
        EXPECT_EQ(scenario.verify(true), "")
            << recipe.name << ", seed " << n << ", round " << round;
      }
    }
  }
  EXPECT_GT(enqueued, 0);
}

// Each step moves a periodic row of numbers one cell along, and adds up the ranks' first cells.
TEST_F(Graphs, ATimeStepIsCapturedOnceAndReplayed) {
  constexpr Index cells = 4;
  const Index length = cells * world().size();
  const Grid grid = Grid::blocks({length}, {world().size()}).periodic({1}).with_halo({1});
  const Array u = Array::of({cells + 2}, iota(cells + 2, me() * cells - 1));
  const Array moved = Array::filled<Index>({cells}, -1);
  const Array sum = Array::filled<Index>({1}, -1);
  const Prepared halo = prepare(world(), [&](const Group& g) { fill_halo(g, grid, u.tensor()); });
  const Prepared total =
      prepare(world(), [&](const Group& g) { all_reduce(g, u.slice(0, 1, 1), sum.tensor()); });
  const Graph step(stream(), [&] {
    constexpr std::size_t bytes = cells * sizeof(Index);
    halo.enqueue(test_stream());
    detail::gpu::copy(moved.tensor().data(), u.tensor().data(), bytes, stream());
    detail::gpu::copy(u.slice(0, 1, cells).data(), moved.tensor().data(), bytes, stream());
    total.enqueue(test_stream());
  });
  EXPECT_EQ(sum.read(true).as<Index>()[0], -1);
  for (Index steps = 3; steps <= 9; steps += 3) {
    for (int i = 0; i < 3; ++i) step.replay();
    const auto first_cell = [&](int rank) { return (rank * cells + 9 * length - steps) % length; };
    Index expected = 0;
    for (int rank = 0; rank < world().size(); ++rank) expected += first_cell(rank);
    EXPECT_EQ(sum.read(true).as<Index>()[0], expected);
    EXPECT_EQ(u.values<Index>()[1], first_cell(me()));
  }
}

TEST_F(Graphs, MessagesAndCollectivesShareAGraph) {
  REQUIRE_RANKS(ranks > 1);
  const Array mine = Array::filled({4}, me() + 1);
  const Array theirs = Array::filled({4}, 0);
  const Array sum = Array::filled({4}, 0);
  const Prepared step = prepare(world(), [&](const Group& g) {
    recv(g, theirs.tensor(), me() > 0 ? me() - 1 : no_rank);
    all_reduce(g, mine.tensor(), sum.tensor(), Op::max);
    send(g, mine.tensor(), odd() ? no_rank : me() + 1);
  });
  Graph(stream(), [&] { step.enqueue(test_stream()); }).replay();
  EXPECT_EQ(theirs.read(true).as<int>()[3], me());
  EXPECT_EQ(sum.values<int>()[3], world().size());
}

TEST_F(Graphs, AGroupEndsAfterItsGraphAndEvenBeforeIt) {
  const Array x = Array::filled({4}, 1);
  for (const bool graph_ends_first : {true, false}) {
    Prepared sum =
        prepare(fresh_group(), [&](const Group& g) { all_reduce(g, x.tensor(), x.tensor()); });
    std::optional<Graph> graph(std::in_place, stream(), [&] { sum.enqueue(test_stream()); });
    graph->replay();
    detail::gpu::synchronize(stream());
    if (graph_ends_first) graph.reset();
    sum = {};
  }
  EXPECT_EQ(x.values<int>()[0], world().size() * world().size());
}

}  // namespace
}  // namespace riffle::test
