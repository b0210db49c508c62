// The choice of a path, as a table, and the schedules that follow from it. No MPI is involved.
#include <gtest/gtest.h>

#include "comm/src/plan/addresses.hpp"
#include "comm/src/plan/planners.hpp"
#include "comm/src/schedule/schedule.hpp"
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/planning.hpp"

namespace riffle::test {
namespace {

using namespace detail;

constexpr Index kib = 1024;
constexpr Index mib = kib * kib;

// Ranks, the most on a node, those that share memory on this one, their store, and the device path.
constexpr Abilities pair{2, 2, 2, 64 * mib};
constexpr Abilities pair_without_store{2, 2, 2, 0};
constexpr Abilities pair_of_nodes{2, 1, 0, 0};
constexpr Abilities node{64, 64, 64, 64 * mib};
constexpr Abilities small_cluster{8, 4, 4, 64 * mib};
constexpr Abilities cluster{64, 4, 4, 64 * mib};
constexpr Abilities nccl{8, 4, 4, 64 * mib, DeviceKind::nccl};
constexpr Abilities aware{8, 4, 4, 64 * mib, DeviceKind::gpu_aware};
constexpr Abilities staged{8, 4, 4, 64 * mib, DeviceKind::staged};

/// The way that a leg of that size takes to a rank on the same node, and how the ranks agree.
std::string in_words(const Path& path, Index bytes) {
  constexpr std::array kinds{"", "stages", "uniform", "NCCL messages", "NCCL collective"};
  constexpr std::array carriers{"eager", "ring", "messages", "", "relay"};
  constexpr std::array agreements{"", ", with partners", "", ", agreed in stages",
                                  ", agreed by reduction"};
  const bool carries_verdict = path.kind == Path::stages || path.kind == Path::uniform;
  return text(path.kind == Path::legs
                  ? carriers[static_cast<int>(path.relays(bytes, 0) ? Carrier::relay
                                                                    : path.carrier(bytes, true))]
                  : kinds[path.kind],
              path.staging == detail::Space::pinned ? " via pinned" : "",
              carries_verdict ? "" : agreements[path.agreement]);
}

TEST(Paths, FollowTheTable) {
  enum Way : std::uint8_t { blocking, async, run, start };
  struct Row {
    Abilities group;
    Way way;
    Collective::Kind kind;
    Index bytes;  ///< Of a leg.
    const char* path;
  };
  using C = Collective;
  const std::vector<Row> table{{pair, blocking, C::none, 32, "eager"},
                               {pair, blocking, C::none, mib, "ring"},
                               {pair, async, C::none, mib, "eager"},
                               {pair, run, C::none, 512 * kib, "eager"},
                               {pair, run, C::none, 32 * mib, "ring"},
                               {pair, start, C::none, 32 * mib, "eager"},
                               {pair, async, C::none, 33 * mib, "messages"},
                               {pair_without_store, async, C::none, kib, "eager"},
                               {pair_without_store, async, C::none, mib, "messages"},
                               {pair_of_nodes, blocking, C::none, 32, "messages"},
                               {node, blocking, C::none, 32, "relay, agreed in stages"},
                               {node, blocking, C::none, 8 * kib, "ring, agreed in stages"},
                               {node, async, C::none, 4 * mib, "eager"},
                               {node, async, C::none, 5 * mib, "messages"},
                               {cluster, async, C::none, 32, "eager, agreed by reduction"},
                               {cluster, run, C::none, 32, "eager, with partners"},

                               {pair, blocking, C::all_reduce, 32, "eager"},
                               {pair, start, C::all_reduce, mib, "eager"},
                               {pair_of_nodes, blocking, C::all_reduce, 32, "messages"},
                               {pair, blocking, C::all_reduce, mib, "eager"},
                               {pair, blocking, C::all_reduce, 32 * mib, "stages"},
                               {pair_of_nodes, blocking, C::all_reduce, mib, "stages"},
                               {node, blocking, C::all_reduce, 32, "stages"},
                               {node, async, C::all_reduce, 32, "eager"},
                               {small_cluster, blocking, C::all_reduce, 32, "stages"},
                               {cluster, async, C::all_reduce, 32, "uniform"},
                               {cluster, run, C::reduce, 32, "stages"},
                               {cluster, start, C::reduce, 32, "uniform"},
                               {cluster, async, C::reduce_scatter, 32, "eager"},
                               {cluster, blocking, C::reduce_scatter, 2 * mib, "stages"},
                               {node, blocking, C::reduce_scatter, 2 * mib, "eager"},

                               {node, blocking, C::broadcast, 32, "stages"},
                               {node, blocking, C::broadcast, mib, "ring, agreed in stages"},
                               {node, async, C::broadcast, mib, "eager"},
                               {pair_of_nodes, blocking, C::broadcast, mib, "messages"},
                               {small_cluster, blocking, C::broadcast, mib, "stages"},
                               {small_cluster, async, C::broadcast, mib, "eager"},
                               {cluster, async, C::broadcast, mib, "uniform"},
                               {cluster, blocking, C::all_gather, 64 * mib, "stages"},
                               {cluster, async, C::all_gather, 32, "uniform"},
                               {cluster, async, C::all_gather, mib, "eager"},
                               {cluster, blocking, C::all_to_all, kib, "relay, agreed in stages"},
                               {cluster, run, C::all_to_all, kib, "relay, agreed in stages"},
                               {cluster, blocking, C::all_to_all, 8 * kib, "eager"},
                               {cluster, blocking, C::all_to_all, mib, "ring, agreed in stages"},
                               {cluster, blocking, C::gather, 2 * kib, "relay, agreed in stages"},

                               {nccl, async, C::none, mib, "NCCL messages"},
                               {nccl, blocking, C::all_to_all, 32, "NCCL messages"},
                               {nccl, start, C::all_gather, mib, "NCCL collective"},
                               {nccl, async, C::all_reduce, 32, "NCCL collective"},
                               {aware, blocking, C::none, mib, "messages"},
                               {aware, async, C::all_reduce, mib, "messages via pinned"},
                               {aware, blocking, C::all_reduce, mib, "uniform via pinned"},
                               {staged, async, C::none, mib, "messages via pinned"}};
  for (const Row& row : table) {
    const Memory memory = row.group.device == DeviceKind::none ? Memory::host : Memory::device;
    const bool has_parts =
        row.kind == C::all_gather || row.kind == C::reduce_scatter || row.kind == C::all_to_all;
    const Index whole = row.kind <= C::scatter ? 0 : row.bytes * (has_parts ? row.group.ranks : 1);
    const CallTraits call{{row.kind, whole, 0, Op::sum, row.bytes},
                          memory,
                          CallTraits::whole_group,
                          row.way == blocking || row.way == run,
                          row.way >= run};
    EXPECT_EQ(in_words(choose_path(call, row.group), row.bytes), row.path)
        << "row " << &row - table.data();
  }
}

TEST(Paths, NcclGathersOnlyPartsThatNeedLittlePadding) {
  const auto path_for = [](Index longest) {
    const Collective gathering{Collective::all_gather, 8 * mib, 0, Op::sum, longest};
    return choose_path({gathering, Memory::device, CallTraits::whole_group, true}, nccl).kind;
  };
  EXPECT_EQ(path_for(mib + kib), Path::nccl_collective);
  EXPECT_EQ(path_for(2 * mib), Path::stream_legs);
}

TEST(Paths, AShortLegToAnotherNodeGoesWithItsHeaderIfThatIsAMessage) {
  const auto carrier = [](const Abilities& group, CallTraits::Scope scope, Index bytes) {
    return choose_path({{}, Memory::host, scope, false}, group).carrier(bytes, false);
  };
  EXPECT_EQ(carrier(small_cluster, CallTraits::whole_group, kib), Carrier::piggyback);
  EXPECT_EQ(carrier(cluster, CallTraits::neighbours, kib), Carrier::piggyback);
  EXPECT_EQ(carrier(cluster, CallTraits::neighbours, 16 * kib), Carrier::messages);
  EXPECT_EQ(carrier(cluster, CallTraits::whole_group, kib), Carrier::messages);
}

TEST(Paths, ABlockingSendCannotCountOnItsReceiverBlocking) {
  EXPECT_EQ(in_words(choose_path({{}, Memory::host, CallTraits::point_to_point, true}, pair), mib),
            "eager");
}

TEST(Schedules, DealLegsToTheirCarriersAndStartAtTheNextRank) {
  Planning p(2, 6, {1000}, {1000});
  for (const int peer : {0, 1, 3, 4, 5}) {
    p.builder.send(peer, {Along::run(0, 0, peer == 3 ? 100 : 2)});
    p.builder.receive(peer, {Along::run(0, 10 * peer, 2)});
  }
  p.builder.finish();
  Path path;
  path.eager_bytes = 16;
  path.ring = true;
  Pool pool(detail::Space::host);
  const Schedule schedule(p.plan, path, {-1, 0, 1, 2, 3, -1}, pool);
  EXPECT_EQ(summary(schedule.eager.sends), "4:8 1:8");
  EXPECT_EQ(summary(schedule.eager.receives), "1:8 4:8 3:8");
  EXPECT_EQ(summary(schedule.ring.sends), "3:400");
  EXPECT_EQ(summary(schedule.messages->legs.sends), "5:8 0:8");
  // A call that does not block packs what goes to other nodes.
  EXPECT_EQ(pool.bytes(), 16 + 8);
}

TEST(Schedules, ServeTheTensorsThatTheirPlanIsBoundTo) {
  const ScopedTuning scope;
  tuning().coalesce_bytes = 0;
  Planning p(0, 2, {100}, {100});
  p.builder.send(1, {Along::run(0, 10, 20)});
  p.builder.receive(1, {Along::run(0, 30, 20)});
  p.builder.finish();
  Path path;
  path.blocks = true;
  Pool pool(detail::Space::host);
  const Schedule schedule(p.plan, path, {}, pool);
  const Array other = Array::filled({100}, 0);
  const auto* const moved = static_cast<const std::byte*>(other.tensor().data());
  const auto move_input = [&](std::byte*& address) {
    if (address == p.input() + 40) address = const_cast<std::byte*>(moved) + 40;
  };
  visit_addresses(p.plan, {move_input, [](Span<std::byte> /*scratch*/) {}});
  const auto first_address = [](const std::optional<Wire>& wire) {
    return wire ? (*wire)[0].data.get() : nullptr;
  };
  EXPECT_EQ(first_address(schedule.messages->out), moved + 40);
  EXPECT_EQ(first_address(schedule.messages->in), p.output() + 120);
}

TEST(Schedules, StageOnlyWhatIsStridedAndPackItOnceForAll) {
  const ScopedTuning scope;
  tuning().message_bytes = 256;
  for (const bool bounded : {false, true}) {
    Planning p(0, 4, {1024, 2}, {1});
    p.builder.send_to_all({Along::run(1, 0, 1)});
    p.builder.finish();
    Path path;
    path.bounded = bounded;
    Pool pool(detail::Space::host);
    const Schedule schedule(p.plan, path, {0, -1, -1, -1}, pool);
    ASSERT_TRUE(schedule.messages->out.has_value());
    const std::optional<Wire>& wire = schedule.messages->out;
    EXPECT_EQ(wire ? wire->size() : 0, 3 * 16);
    EXPECT_EQ(pool.bytes(), bounded ? 4 * 256 : 4096);
    Index packed = 0;
    for (int job = 0; job < schedule.jobs.count(); ++job) {
      for (const Copy& copy : schedule.jobs[job]) packed += copy.bytes;
    }
    EXPECT_EQ(packed, bounded ? 3 * 4096 : 4096);
  }
}

}  // namespace
}  // namespace riffle::test
