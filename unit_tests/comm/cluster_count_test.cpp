// What crosses between faked, uneven nodes. These counts hold on any network.
#include "comm/src/node/node_memory.hpp"
#include "unit_tests/support/fake_nodes.hpp"
#include "unit_tests/support/harness.hpp"
#include "unit_tests/support/mpi_log.hpp"

namespace riffle::test {
namespace {

/// Four nodes, of 5, 4, 4 and 4 ranks. The last two take their ranks in turns.
constexpr std::string_view node_letters = "aaaaabbbbcdcdcdcd";
constexpr int cluster_ranks = 17;
constexpr Index cluster_nodes = 4;
constexpr Index node_pairs = cluster_nodes * (cluster_nodes - 1);
constexpr Index header_bytes = 32;

/// Of all ranks together.
struct Crossing {
  Index messages;
  Index bytes;
  Index most_from_a_rank;  ///< Of its messages, also those within its node.
  Index collectives;
};

class Cluster : public ::testing::TestWithParam<Transport> {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(ranks == cluster_ranks && test_memory() == Memory::host);
    const ScopedNodes nodes{std::string(node_letters)};
    GroupOptions options;
    options.transport = GetParam();
    options.checked = false;
    made_ = logged([&] { group_ = fresh_group(options); });
  }

  template <class Body>
  static Crossing crossing_of(const Body& body) {
    MPI_Barrier(MPI_COMM_WORLD);
    const MpiLog log = logged(body);
    Index messages = 0;
    Index bytes = 0;
    Index most = 0;
    for (const auto& [to, length] : log.messages) {
      ++most;
      if (node_letters[to] == node_letters[me()]) continue;
      ++messages;
      bytes += length;
    }
    return {everybody().sum(messages), everybody().sum(bytes), -everybody().smallest(-most),
            everybody().sum(log.collectives)};
  }

  /// The same plain and prepared.
  template <class Call>
  Crossing crossing(const Call& call) {
    const Prepared step = prepare(group_, call);
    const Crossing plain = crossing_of([&] { call(group_); });
    const Crossing prepared = crossing_of([&] { step.run(); });
    EXPECT_EQ(prepared.messages, plain.messages);
    EXPECT_EQ(prepared.bytes, plain.bytes);
    EXPECT_EQ(plain.collectives + prepared.collectives, 0);
    return plain;
  }

  static Tensor doubles(Index count) { return for_good(Array::filled({count}, 1.0)).tensor(); }

  Group group_;
  MpiLog made_;
};

TEST_P(Cluster, SmallCallsSendOneMessageBetweenEachTwoNodes) {
  const Tensor one = doubles(4);
  const Tensor all = doubles(4 * cluster_ranks);
  const auto expect_once = [&](Index data_bytes, const auto& call) {
    const Crossing found = crossing(call);
    EXPECT_EQ(found.messages, node_pairs);
    EXPECT_EQ(found.bytes, node_pairs * header_bytes + data_bytes);
    EXPECT_LE(found.most_from_a_rank, 9);
  };
  constexpr Index label_bytes = 8;
  constexpr Index far_from_root = cluster_ranks - 5;
  expect_once(0, [&](const Group& g) { barrier(g); });
  expect_once(node_pairs * 32, [&](const Group& g) { all_reduce(g, one, one); });
  expect_once((cluster_nodes - 1) * 32, [&](const Group& g) { broadcast(g, one, 0); });
  expect_once((cluster_nodes - 1) * cluster_ranks * 32,
              [&](const Group& g) { all_gather(g, one, all); });
  expect_once(far_from_root * (label_bytes + 32), [&](const Group& g) { gather(g, one, all, 0); });
  expect_once(far_from_root * (label_bytes + 32), [&](const Group& g) { scatter(g, all, one, 0); });
}

TEST_P(Cluster, EachByteEntersOrLeavesANodeOnce) {
  for (const Index count : {128, 2048, 65536}) {
    const Sharding zigzag = Sharding::zigzag(count * cluster_ranks, cluster_ranks);
    const Tensor part = doubles(count);
    const Tensor whole = doubles(count * cluster_ranks);
    const auto expect_once = [&](const auto& call) {
      const Crossing found = crossing(call);
      const Index data_bytes = (cluster_nodes - 1) * cluster_ranks * count * 8;
      EXPECT_GE(found.bytes, data_bytes);
      EXPECT_LE(found.bytes, data_bytes + found.messages * header_bytes) << count;
    };
    expect_once([&](const Group& g) { unshard(g, zigzag, part, whole); });
    expect_once([&](const Group& g) { reduce_scatter(g, zigzag, whole, part); });
    expect_once([&](const Group& g) { broadcast(g, whole, 7); });
    expect_once([&](const Group& g) { reduce(g, whole, whole, 7); });
  }
}

// The wide node has five lanes, of which one rank on each of the others serves two.
TEST_P(Cluster, ShortLegsOfAnAllToAllTakeOneMessageForEachLaneAndNode) {
  const Tensor in = doubles(64 * cluster_ranks);
  const Tensor out = doubles(64 * cluster_ranks);
  const Crossing found = crossing([&](const Group& g) { all_to_all(g, in, out); });
  EXPECT_EQ(found.messages, 6 * 5 + 6 * 4);
  constexpr Index far_pairs = cluster_ranks * cluster_ranks - 5 * 5 - 3 * 4 * 4;
  EXPECT_EQ(found.bytes, found.messages * header_bytes + far_pairs * (8 + 512));
}

TEST_P(Cluster, LongLegsGoStraight) {
  const Tensor in = doubles(1024 * cluster_ranks);
  const Tensor out = doubles(1024 * cluster_ranks);
  const Crossing found = crossing([&](const Group& g) { all_to_all(g, in, out); });
  constexpr Index far_pairs = cluster_ranks * cluster_ranks - 5 * 5 - 3 * 4 * 4;
  EXPECT_EQ(found.messages, far_pairs);
  EXPECT_EQ(found.bytes, far_pairs * (header_bytes + 8192));
}

TEST_P(Cluster, AGroupIsLight) {
  EXPECT_EQ(made_.duplicates, 3);
  for (const int ranks : {2, 16, 32, 33, 64, 128, 256}) {
    EXPECT_LT(detail::NodeMemory::first_bytes(ranks), Index{1} << 20) << ranks;
  }
}

INSTANTIATE_TEST_SUITE_P(Counts, Cluster,
                         ::testing::Values(Transport::automatic, Transport::messages));

}  // namespace
}  // namespace riffle::test
