// Mistakes between ranks. The last rank is the odd one.
#include <thread>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

std::string last_rank() { return "rank " + std::to_string(world().size() - 1); }

template <class T = float>
Tensor lasting(const Shape& shape, Layout layout = Layout::right) {
  return for_good(Array::filled<T>(shape, 1, layout)).tensor();
}

template <class T = float>
Task gather_all(const Group& g, const Shape& shape, int dim = 0, Layout layout = Layout::right) {
  return all_gather(g, lasting<T>(shape, layout),
                    lasting<T>(with_extent(shape, dim, shape[dim] * g.size()), layout), dim);
}

Task exchange_by(const Group& g, const Route& route, Index width = 1) {
  return exchange(g, route, lasting({route.rows_in(), width}), lasting({route.rows_out(), width}));
}

/// On a ring of boxes of four cells.
Task fill_ring(const Group& g, Index width, int periodic, Stencil stencil = Stencil::box) {
  const Grid grid =
      Grid::blocks({4 * g.size(), 1}, {g.size(), 1}).periodic({1, periodic}).with_halo({width, 0});
  return fill_halo(g, grid, lasting(grid.local_extents(me())), stencil);
}

/// The odd rank has the same boxes as the others, but in the opposite order.
Grid slabs(const Group& g) {
  std::vector<Box> boxes(g.size());
  for (int r = 0; r < g.size(); ++r) boxes[odd() ? g.size() - 1 - r : r] = {{r}, {r + 1}};
  return Grid::from_boxes({g.size()}, boxes).periodic({1}).with_halo({1});
}

struct Mistake {
  const char* name;
  Task (*make)(const Group&);
  const char* subject;
  const char* odd_value;
  /// Whether it lies between two ranks, so that the others may finish.
  bool is_local = false;
};

const std::vector<Mistake> mistakes{
    {"lengths", [](const Group& g) { return gather_all(g, {odd() ? 3 : 4}); },
     "extent 0 of tensor 0", "has 3"},
    {"long_lengths", [](const Group& g) { return gather_all(g, {odd() ? 30000 : 40000}); },
     "extent 0", "has 30000"},
    {"types", [](const Group& g) { return odd() ? gather_all<int>(g, {4}) : gather_all(g, {4}); },
     "element type", "has int32"},
    {"shapes", [](const Group& g) { return gather_all(g, odd() ? Shape{3, 2} : Shape{2, 3}); },
     "extent 0", "has 3"},
    {"axes", [](const Group& g) { return gather_all(g, {2, 2}, odd() ? 1 : 0); }, "the axis for",
     "has 1"},
    {"layouts",
     [](const Group& g) { return gather_all(g, {2, 2}, 0, odd() ? Layout::left : Layout::right); },
     "layout type", "has LayoutLeft"},
    {"operations",
     [](const Group& g) { return odd() ? broadcast(g, lasting({4}), 0) : gather_all(g, {4}); },
     "the operation", "has broadcast"},
    {"roots", [](const Group& g) { return broadcast(g, lasting({4}), odd() ? 1 : 0); }, "the root",
     "has 1"},
    {"reductions",
     [](const Group& g) {
       return all_reduce(g, lasting({4}), lasting({4}), odd() ? Op::max : Op::sum);
     },
     "the reduction", "has max"},
    {"reduced_lengths",
     [](const Group& g) {
       return all_reduce(g, lasting({odd() ? 30000 : 40000}), lasting({odd() ? 30000 : 40000}));
     },
     "extent 0", "has 30000"},
    {"a_broadcast_against_a_reduction",
     [](const Group& g) {
       const Tensor x = lasting<double>({100000});
       return odd() ? broadcast(g, x, 0) : all_reduce(g, x, x);
     },
     "the operation", "has broadcast"},
    {"broadcast_lengths",
     [](const Group& g) { return broadcast(g, lasting({odd() ? 3000 : 400000}), 0); }, "extent 0",
     "has 3000"},
    {"halo_widths", [](const Group& g) { return fill_ring(g, odd() ? 0 : 1, 0); },
     "the halo's width on axis 0", "has 0", true},
    {"periodic_axes", [](const Group& g) { return fill_ring(g, 1, odd() ? 1 : 0); },
     "the periodic axes", "has 0, 1", true},
    {"stencils",
     [](const Group& g) { return fill_ring(g, 1, 0, odd() ? Stencil::star : Stencil::box); },
     "the stencil", "has star", true},
    {"boxes_of_a_halo", [](const Group& g) { return fold_halo(g, slabs(g), lasting({3})); },
     "the grid's boxes", "has hash", true},
    {"boxes_of_a_gather",
     [](const Group& g) { return gather(g, slabs(g), lasting({3}), lasting({g.size()}), 0); },
     "the grid's boxes", "has hash"},
    {"routes_of_two_groups",
     [](const Group& g) {
       const Route first = Route::by_splits(fresh_group(), Shape(g.size(), 1));
       const Route second = Route::by_splits(fresh_group(), Shape(g.size(), 2));
       return exchange_by(g, odd() ? second : first);
     },
     "the route", "one made by the group with id"},
    {"shardings",
     [](const Group& g) {
       const Index length = Index{4} * g.size();
       return unshard(
           g, odd() ? Sharding::striped(length, g.size()) : Sharding::zigzag(length, g.size()),
           lasting({4}), lasting({length}));
     },
     "the sharding", "has striped"},
    {"distances",
     [](const Group& g) { return shift(g, lasting({4}), lasting({4}), odd() ? 0 : 1); },
     "the distance", "has 0"},
    {"shifted_lengths",
     [](const Group& g) { return shift(g, lasting({4}), lasting({odd() ? 5 : 4})); }, "extent 0",
     "has 5", true},
    {"counts",
     [](const Group& g) {
       return exchange_by(g, Route::by_splits(g, Shape(g.size(), 2),
                                              with_extent(Shape(g.size(), 2), 0, odd() ? 3 : 2)));
     },
     "rank 0 sends 2 rows to", "expects 3"},
    {"routes",
     [](const Group& g) {
       const Route first = Route::by_destination(g, {0});
       const Route second = Route::by_destination(g, {0, 0});
       return exchange_by(g, odd() ? second : first);
     },
     "the route", "has the one made by call 2"},
    {"widths_among_neighbours",
     [](const Group& g) {
       return exchange_by(g, Route::by_destination(g, {0}, iota(g.size())), odd() ? 3 : 2);
     },
     "extent 1", "has 3"}};

class Faults : public ::testing::TestWithParam<Mistake> {
 protected:
  void SetUp() override { REQUIRE_RANKS(ranks > 1); }
};

// No rank may have to wait for its timeout.
TEST_P(Faults, AreNamedPromptly) {
  for (const bool async : {false, true}) {
    const Group group = fresh_group().with_timeout(Seconds(20));
    const std::string message =
        thrown<Mismatch>([&] { GetParam().make(async ? group.async() : group).wait(); });
    if (GetParam().is_local && !odd() && message == "(nothing)") continue;
    EXPECT_SAYS(message, GetParam().subject) << (async ? "async" : "blocking");
    EXPECT_SAYS(message, GetParam().odd_value);
    EXPECT_SAYS(message, last_rank());
  }
}

TEST_P(Faults, AreNamedByTheReductionThatLargeGroupsUse) {
  const Group group = fresh_group().checked();
  const std::string in_a_small_group =
      thrown<Mismatch>([&] { GetParam().make(fresh_group().checked()); });
  const ScopedTuning scope;
  detail::tuning().one_round_ranks = 0;
  const std::string message = thrown<Mismatch>([&] { GetParam().make(group); });
  EXPECT_SAYS(message, GetParam().subject);
  const auto before_ids = [](const std::string& words) {
    return words.substr(0, words.find(" id "));
  };
  EXPECT_EQ(before_ids(message), before_ids(in_a_small_group));
}

TEST_P(Faults, AreTheSameEverywhereWhenCheckedAndTheGroupGoesOn) {
  const Group group = fresh_group().checked();
  const std::string message = thrown<Mismatch>([&] { GetParam().make(group.async()); });
  EXPECT_SAYS(message, GetParam().subject);
  EXPECT_SAYS(message, GetParam().odd_value);
  EXPECT_EQ(message, everybody().broadcast(message, 0));
  const Array one = Array::filled({1}, 1);
  all_reduce(group, one.tensor(), one.tensor());
  EXPECT_EQ(one.values<int>()[0], group.size());
}

INSTANTIATE_TEST_SUITE_P(Every, Faults, ::testing::ValuesIn(mistakes),
                         [](const auto& test) { return test.param.name; });

TEST(Fault, AFailedGroupRefusesCalls) {
  REQUIRE_RANKS(ranks > 1);
  const Group group = fresh_group();
  const std::string first = thrown<Mismatch>([&] { gather_all(group, {odd() ? 3 : 4}); });
  EXPECT_SAYS(first, "call 1: all_gather");
  EXPECT_SAYS(thrown<TransportError>([&] { barrier(group); }), "takes no more calls");
}

TEST(Fault, AnAsyncMismatchComesAtTheGroupsNextCall) {
  REQUIRE_RANKS(ranks > 1);
  const Group group = fresh_group().with_timeout(Seconds(5));
  const Task pending = gather_all(group.async(), {odd() ? 3 : 4});
  EXPECT_SAYS(
      thrown<Mismatch>([&] { recv(group, lasting({1}), (group.rank() + 1) % group.size()); }),
      "riffle::all_gather");
}

TEST(Fault, BlockingAgainstAsyncIsNamed) {
  REQUIRE_RANKS(ranks > 1);
  for (const bool checked : {false, true}) {
    const Group group = fresh_group().with_timeout(Seconds(20));
    const Group other = checked ? group.checked() : group.async();
    const std::string message =
        thrown<Mismatch>([&] { barrier(me() % 2 == 1 ? other : group).wait(); });
    EXPECT_SAYS(message, "riffle::barrier");
    EXPECT_SAYS(message, checked ? "checked()" : "async()");
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(Fault, RunAgainstStartIsNamed) {
  REQUIRE_RANKS(ranks > 1);
  for (const bool checked : {false, true}) {
    const Group group = fresh_group().with_timeout(Seconds(20));
    const Prepared sum = prepare(checked ? group.checked() : group,
                                 [](const Group& g) { all_reduce(g, lasting({4}), lasting({4})); });
    EXPECT_MISMATCH(odd() ? sum.start().wait() : sum.run(), last_rank() + " has start()");
    if (checked) sum.run();
  }
}

// The odd rank waits for a neighbour that does not know of it, and that has gone on to a `recv`.
TEST(Fault, ANeighbourThatIsNotExpectedIsNamedWhateverTheTimeout) {
  REQUIRE_RANKS(ranks > 2);
  const Group group = fresh_group().with_timeout(Seconds(1e6));
  std::vector<Box> boxes(group.size());
  boxes[0] = {{0}, {1}};
  boxes[odd() ? me() : 1] = {{1}, {2}};
  const Grid line = Grid::from_boxes({2}, boxes).with_halo({1});
  const auto step = [&] {
    fill_halo(group, line, lasting(line.local_extents(me())));
    recv(group, lasting({1}), group.size() - 1);
  };
  if (me() == 1) fill_halo(group, line, lasting({3}));
  if (me() == 0 || odd()) {
    EXPECT_MISMATCH(step(), "ranks 0 and " + std::to_string(group.size() - 1) +
                                " disagree on the grid's boxes");
  }
}

// Only the first and the last rank have rows, and all that lie between agree with either.
TEST(Fault, RanksThatDifferAreNamedThroughEmptyOnes) {
  REQUIRE_RANKS(ranks > 2);
  const ScopedTuning scope;
  detail::tuning().one_round_ranks = 0;
  detail::tuning().stage_radix = 2;
  const Group group = fresh_group();
  Shape sizes(group.size());
  sizes.front() = sizes.back() = 1;
  const Sharding ends = Sharding::from_sizes(sizes);
  const Shape shape{sizes[me()], odd() ? 3 : 2};
  EXPECT_MISMATCH(reshard(group, ends, ends, lasting(shape), lasting(shape)),
                  "rank 0 has 2, " + last_rank() + " has 3");
}

TEST(Fault, SendAndRecvAreCompared) {
  REQUIRE_RANKS(ranks == 2);
  const Group group = fresh_group().with_timeout(Seconds(1));
  const auto mismatched = [&](const Group& g) {
    odd() ? recv(g, lasting({3, 2}), 0) : send(g, lasting({2, 3}), 1);
  };
  EXPECT_SAYS(thrown<Mismatch>([&] { mismatched(group.checked()); }), "rank 0 has 2, rank 1 has 3");
  shift(group, lasting({1}), lasting({1}));
  const std::string message = thrown<Error>([&] { mismatched(group); });
  if (odd()) {
    EXPECT_SAYS(message, "rank 0 has 2, rank 1 has 3");
  }
}

TEST(Fault, UnderNcclTwoSendsToEachOtherAreExplained) {
  REQUIRE_RANKS(ranks == 2 && on_nccl());
  const Group group = fresh_group();
  const Tensor x = for_good(Array::filled({4}, 1)).tensor();
  EXPECT_SAYS(thrown<TransportError>([&] { send(group, x, 1 - group.rank()); }), "Use send_recv");
}

TEST(Fault, InCheckedModeOneRanksInvalidArgumentReachesAll) {
  const Group group = fresh_group().checked();
  const int size = group.size();
  EXPECT_INVALID(broadcast(group, lasting({2}), odd() ? 99 : 0),
                 last_rank() + " of " + std::to_string(size) + ": root 99");
  EXPECT_INVALID(Route::by_destination(group, {odd() ? 99 : 0}), "destination 99");
  if (size == 2) {
    EXPECT_INVALID(
        send_recv(group, lasting({2}), 1 - group.rank(),
                  odd() ? Out{lasting({2}), Tensor::wrap(static_cast<float*>(lasting({2}).data()),
                                                         {2}, {0}, test_memory())}
                        : Out(lasting({2})),
                  1 - group.rank()),
        odd() ? "repeat elements" : "rank 1 has invalid ones");
    EXPECT_SAYS(thrown<Mismatch>(
                    [&] { Route::by_destination(group, {}, odd() ? IndexList{0} : IndexList{}); }),
                "rank 1 lists rank 0 as a neighbour, but not the other way round");
  }
  barrier(group);
}

TEST(Fault, CheckedModeNamesATensorLateInALongList) {
  REQUIRE_RANKS(ranks > 1);
  std::vector<Tensor> list(40);
  for (int i = 0; i < 40; ++i) list[i] = lasting({odd() && i == 37 ? 2 : 1});
  EXPECT_SAYS(thrown<Mismatch>([&] { broadcast(fresh_group().checked(), list, 0); }),
              "extent 0 of tensor 37");
  EXPECT_SAYS(thrown<Mismatch>([&] { broadcast(fresh_group(), list, 0); }),
              "RIFFLE_CHECK=1 says which");
}

TEST(Fault, ARankThatNeverCallsIsNamedAfterAWarning) {
  REQUIRE_RANKS(ranks > 1);
  // The last three modes go as in large groups.
  for (int mode = 0; mode < 6; ++mode) {
    const ScopedTuning scope;
    if (mode > 2) detail::tuning().one_round_ranks = 0;
    Group group = fresh_group();
    barrier(group);
    MPI_Barrier(MPI_COMM_WORLD);
    if (odd()) continue;
    group = (mode % 3 == 0   ? group
             : mode % 3 == 1 ? group.checked()
                             : group.async())
                .with_timeout(Seconds(0.6));
    ::testing::internal::CaptureStderr();
    const std::string message = thrown<Timeout>([&] {
      for (Task task = gather_all(group, {4}); !task.test();) std::this_thread::yield();
    });
    EXPECT_SAYS(::testing::internal::GetCapturedStderr(), "warning: no progress");
    EXPECT_SAYS(message, "riffle::all_gather");
    EXPECT_SAYS(message, "(call 2): no progress for 0.6 s; nothing has been heard from " +
                             last_rank() + "\n");
    EXPECT_SAYS(message, "call 1: barrier");
  }
}

TEST(Fault, AnUnwindingTaskDoesNotWaitForItsPeers) {
  REQUIRE_RANKS(ranks > 1);
  const Group group = fresh_group();
  if (!odd()) return;
  EXPECT_EQ(thrown<std::logic_error>([&] {
              const Task never = recv(group.async(), lasting({4}), 0);
              throw std::logic_error("the application's");
            }),
            "the application's");
  EXPECT_SAYS(thrown<TransportError>([&] { barrier(group); }), "dropped while pending");
}

TEST(Fault, RanksMustAgreeOnTheTransport) {
  REQUIRE_RANKS(ranks > 1);
  GroupOptions options;
  options.transport = odd() ? Transport::staged : Transport::messages;
  EXPECT_SAYS(thrown<Mismatch>([&] { fresh_group(options); }), last_rank() + " has staged");
}

}  // namespace
}  // namespace riffle::test
