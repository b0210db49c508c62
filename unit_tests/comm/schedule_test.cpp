// The choice of a path, as a table, and the schedules that follow from it. No MPI is involved.
#include <gtest/gtest.h>

#include "comm/src/plan/planners.hpp"
#include "comm/src/schedule/schedule.hpp"
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/planning.hpp"

namespace riffle::test {
namespace {

using namespace detail;

constexpr Index kib = 1024;
constexpr Index mib = kib * kib;

// Ranks, ranks that share memory on this node, their store, and the device path.
constexpr Abilities pair{2, 2, 64 * mib};
constexpr Abilities pair_without_store{2, 2, 0};
constexpr Abilities pair_of_nodes{2, 0, 0};
constexpr Abilities node{64, 64, 64 * mib};
constexpr Abilities small_cluster{8, 4, 64 * mib};
constexpr Abilities cluster{64, 4, 64 * mib};
constexpr Abilities nccl{8, 4, 64 * mib, DeviceKind::nccl};
constexpr Abilities aware{8, 4, 64 * mib, DeviceKind::gpu_aware};
constexpr Abilities staged{8, 4, 64 * mib, DeviceKind::staged};

/// The way that a leg of that size takes to a rank on the same node.
std::string in_words(const Path& path, Index bytes) {
  constexpr std::array kinds{"",           "MPI, blocking", "MPI, uniform",   "MPI, alone",
                             "two rounds", "NCCL messages", "NCCL collective"};
  constexpr std::array carriers{"eager", "ring", "messages"};
  return text(path.kind == Path::legs ? carriers[static_cast<int>(path.carrier(bytes, true))]
                                      : kinds[path.kind],
              path.staging == detail::Space::pinned ? " via pinned" : "");
}

TEST(Paths, FollowTheTable) {
  struct Row {
    Abilities group;
    Mode mode;
    Collective::Kind kind;
    Index bytes;
    const char* path;
  };
  using C = Collective;
  constexpr Mode blocking = Mode::blocking;
  constexpr Mode async = Mode::async;
  constexpr Mode prepared = Mode::prepared;
  const std::vector<Row> table{{pair, blocking, C::none, 32, "eager"},
                               {pair, blocking, C::none, mib, "ring"},
                               {pair, async, C::none, mib, "eager"},
                               {pair, prepared, C::none, 32 * mib, "eager"},
                               {pair, async, C::none, 33 * mib, "messages"},
                               {pair_without_store, async, C::none, kib, "eager"},
                               {pair_without_store, async, C::none, mib, "messages"},
                               {pair_of_nodes, blocking, C::none, 32, "messages"},
                               {node, blocking, C::none, 8 * kib, "ring"},
                               {node, async, C::none, 4 * mib, "eager"},
                               {node, async, C::none, 5 * mib, "messages"},

                               {pair, blocking, C::all_reduce, 32, "eager"},
                               {pair, prepared, C::all_reduce, mib, "eager"},
                               {pair_of_nodes, blocking, C::all_reduce, 32, "messages"},
                               {pair, blocking, C::all_reduce, mib, "eager"},
                               {pair, blocking, C::all_reduce, 32 * mib, "two rounds"},
                               {pair_of_nodes, blocking, C::all_reduce, mib, "two rounds"},
                               {node, blocking, C::all_reduce, 32, "eager"},
                               {node, blocking, C::all_reduce, mib, "MPI, blocking"},
                               {node, async, C::all_reduce, 32, "eager"},
                               {cluster, blocking, C::all_reduce, 32, "MPI, blocking"},
                               {cluster, async, C::all_reduce, 32, "MPI, uniform"},
                               {cluster, prepared, C::reduce, 32, "MPI, alone"},
                               {cluster, async, C::reduce_scatter, 32, "eager"},
                               {cluster, blocking, C::reduce_scatter, kib, "MPI, blocking"},
                               {cluster, blocking, C::reduce_scatter, 2 * mib, "eager"},

                               {node, blocking, C::broadcast, mib, "ring"},
                               {node, async, C::broadcast, mib, "eager"},
                               {pair_of_nodes, blocking, C::broadcast, mib, "messages"},
                               {small_cluster, blocking, C::broadcast, mib, "MPI, blocking"},
                               {small_cluster, async, C::broadcast, mib, "eager"},
                               {cluster, async, C::broadcast, mib, "MPI, uniform"},
                               {cluster, blocking, C::all_gather, mib, "MPI, blocking"},
                               {cluster, blocking, C::all_gather, 64 * mib, "ring"},
                               {cluster, async, C::all_gather, mib, "eager"},
                               {cluster, prepared, C::all_gather, mib, "MPI, alone"},
                               {cluster, blocking, C::all_to_all, kib, "MPI, blocking"},
                               {cluster, blocking, C::all_to_all, mib, "ring"},

                               {nccl, async, C::none, mib, "NCCL messages"},
                               {nccl, blocking, C::all_to_all, 32, "NCCL messages"},
                               {nccl, prepared, C::all_gather, mib, "NCCL collective"},
                               {nccl, async, C::all_reduce, 32, "NCCL collective"},
                               {aware, blocking, C::none, mib, "messages"},
                               {aware, async, C::all_reduce, mib, "messages via pinned"},
                               {aware, blocking, C::broadcast, mib, "MPI, blocking via pinned"},
                               {staged, async, C::none, mib, "messages via pinned"}};
  for (const Row& row : table) {
    const Memory memory = row.group.device == DeviceKind::none ? Memory::host : Memory::device;
    const Path path = choose_path({{row.kind, row.bytes}, memory, row.mode, false}, row.group);
    EXPECT_EQ(in_words(path, row.bytes), row.path) << "row " << &row - table.data();
  }
}

TEST(Paths, AShortLegToAnotherNodeGoesWithItsSignatureIfThatIsAMessage) {
  const auto carrier = [](const Abilities& group, bool among_neighbours, Index bytes) {
    return choose_path({{}, Memory::host, Mode::async, false, among_neighbours}, group)
        .carrier(bytes, false);
  };
  EXPECT_EQ(carrier(small_cluster, false, kib), Carrier::piggyback);
  EXPECT_EQ(carrier(cluster, true, kib), Carrier::piggyback);
  EXPECT_EQ(carrier(cluster, true, 16 * kib), Carrier::messages);
  EXPECT_EQ(carrier(cluster, false, kib), Carrier::messages);
}

TEST(Paths, ABlockingSendCannotCountOnItsReceiverBlocking) {
  EXPECT_EQ(in_words(choose_path({{}, Memory::host, Mode::blocking, true}, pair), mib), "eager");
}

Situation sending(Index bytes, Mode mode) {
  Situation call{{}, Memory::host, mode, false};
  call.bytes_out = call.bytes_in = bytes;
  return call;
}

TEST(Paths, OnlyLargeCallsOnOneNodeAskWhetherAllBlock) {
  EXPECT_TRUE(gains_from_blocking(sending(16 * mib, Mode::prepared), pair));
  EXPECT_FALSE(gains_from_blocking(sending(kib, Mode::prepared), pair));
  EXPECT_FALSE(gains_from_blocking(sending(16 * mib, Mode::prepared), small_cluster));
}

TEST(Paths, OnlyBlockingCallsOfMiddlingSizeAreReadDirectly) {
  Abilities reading = pair;
  reading.reads_directly = true;
  Situation call = sending(mib, Mode::blocking);
  EXPECT_EQ(choose_path(call, reading).direct_read_bytes, mib);
  EXPECT_EQ(choose_path(call, pair).direct_read_bytes, 0);
  EXPECT_EQ(choose_path(sending(mib, Mode::async), reading).direct_read_bytes, 0);
  EXPECT_EQ(choose_path(sending(4096 * mib, Mode::blocking), reading).direct_read_bytes, 0);
  call.bytes_in = 0;
  EXPECT_EQ(choose_path(call, reading).direct_read_bytes, 512 * kib);
  call.is_received_in_turn = true;
  EXPECT_EQ(choose_path(call, reading).direct_read_bytes, 0);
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
