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

TEST_P(Cluster, ADenseRouteHandsOnItsCountsAndItsShortRows) {
  const Shape ranks = iota(cluster_ranks);
  std::optional<Route> route;
  const Crossing building = crossing_of([&] { route = Route::by_destination(group_, ranks); });
  EXPECT_EQ(building.messages, node_pairs);
  EXPECT_EQ(building.collectives, 0);
  const Tensor in = doubles(cluster_ranks);
  const Tensor out = doubles(cluster_ranks);
  EXPECT_LE(crossing([&](const Group& g) { exchange(g, route.value(), in, out); }).messages,
            6 * 5 + 6 * 4);
  EXPECT_LE(crossing([&](const Group& g) { exchange_back(g, route.value(), out, in); }).messages,
            6 * 5 + 6 * 4);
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

/// Sixteen ranks in a periodic 4 by 4, where each has four faces and eight neighbours.
class CountsInASquare : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(ranks == cluster_ranks && test_memory() == Memory::host);
    const ScopedNodes nodes{std::string(node_letters)};
    GroupOptions options;
    options.transport = Transport::messages;
    options.checked = false;
    group_ = fresh_group(options).split(me() < 16 ? 0 : -1);
  }

  /// By which this rank takes part in one pass over the whole group.
  std::size_t messages_of_a_barrier() const {
    return logged([&] { barrier(group_); }).messages.size();
  }

  Group group_;
};

TEST_F(CountsInASquare, ASmallHaloSendsOneMessageThroughEachFace) {
  if (!group_) return;
  const Grid grid = Grid::blocks({32, 32}, {4, 4}).periodic({1, 1}).with_halo({1, 1});
  const Tensor field = for_good(Array::filled({10, 10}, 1.0)).tensor();
  const auto fill = [&](const Group& g) { fill_halo(g, grid, field); };
  const auto fold = [&](const Group& g) { fold_halo(g, grid, field); };
  Prepared filling;
  const MpiLog preparing = logged([&] { filling = prepare(group_, fill); });
  EXPECT_EQ(preparing.messages.size(), messages_of_a_barrier());
  EXPECT_EQ(preparing.collectives, 0);
  for (const MpiLog& log : {logged([&] { fill(group_); }), logged([&] { filling.run(); }),
                            logged([&] { fold(group_); })}) {
    EXPECT_EQ(log.messages.size(), 4);
    EXPECT_EQ(log.collectives, 0);
  }
  Index bytes = 0;
  for (const MpiLog::Message& message : logged([&] { fill(group_); }).messages)
    bytes += message.bytes;
  EXPECT_EQ(bytes, 4 * header_bytes + Index{100 - 64} * 8);
  EXPECT_EQ(logged([&] { fill(group_.async()); }).messages.size(), 8);
}

TEST_F(CountsInASquare, ReneighbouringTakesOnePassForEachRouteAndThenTheFaces) {
  if (!group_) return;
  const Domain domain = Domain::blocks({0, 0}, {4, 4}, {4, 4}).periodic({1, 1});
  // One particle leaves through a corner, and one lies near each corner.
  std::vector<std::array<double, 2>> x{{1.5, 1.5}, {0.1, 0.1}, {0.1, 0.9}, {0.9, 0.1}, {0.9, 0.9}};
  for (auto& point : x) {
    for (int axis = 0; axis < 2; ++axis) point.at(axis) += domain.low(me())[axis];
  }
  x.resize(32);
  const Tensor own = Tensor::wrap(x.data(), {5}, {1});
  Index ghosts = 0;
  const MpiLog log = logged([&] {
    domain.wrap(own);
    migrate(group_, Route::to_owners(group_, domain, own), x);
    const Route route = Route::to_ghosts(group_, domain, own, 0.2);
    fill_ghosts(group_, route, x);
    ghosts = route.rows_out();
  });
  EXPECT_EQ(ghosts, 12);
  EXPECT_EQ(log.messages.size(), 2 * (messages_of_a_barrier() + 4));
  EXPECT_EQ(log.collectives, 0);
}

}  // namespace
}  // namespace riffle::test
