// Plans, with no MPI and no data.
#include <gtest/gtest.h>

#include "comm/src/plan/planners.hpp"
#include "comm/src/transport/shared_memory/chunks.hpp"
#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/planning.hpp"

namespace riffle::test {
namespace {

using namespace detail;

TEST(Plans, ALegHoldsEveryBoxForItsPeerInOrder) {
  Planning p(1, 3, {4, 6}, {4, 6});
  p.builder.send(2, {Along::run(0, 0, 1)});
  p.builder.send(0, {Along::run(0, 1, 2), Along::run(1, 3, 1)});
  p.builder.send(2, {Along::run(0, 3, 1), Along::run(1, 1, 2)});
  p.builder.send(0, {Along::run(0, 0, 0)});
  p.builder.finish();
  EXPECT_EQ(summary(p.plan.sends), "0:8 2:40");
  const Span<Piece> pieces = p.plan.pieces_of(p.plan.sends[1]);
  ASSERT_EQ(pieces.size(), 2);
  EXPECT_EQ(pieces[0].region.base, p.input());
  EXPECT_EQ(pieces[1].region.base, p.input() + 4 * (3 * 6 + 1));
  EXPECT_EQ(pieces[1].offset, 32);
  EXPECT_EQ(p.plan.bytes_out, 48);
}

TEST(Plans, SoDoesARanksLegToItself) {
  Planning p(0, 1, {8}, {8});
  for (const auto& [from, to] : {std::pair(0, 7), {6, 0}, {3, 3}}) {
    p.builder.send(0, {Along::run(0, from, 1)});
    p.builder.receive(0, {Along::run(0, to, 1)});
  }
  p.builder.finish();
  EXPECT_TRUE(p.plan.sends.empty());
  ASSERT_EQ(p.plan.own.size(), 3);
  EXPECT_EQ(p.plan.own[0].to.region->base, p.output() + 4 * 7);
  EXPECT_EQ(p.plan.own[1].from.region->base, p.input() + 4 * 6);
}

TEST(Plans, OwnBoxesThatDoNotPairUpAreCaught) {
  Planning p(0, 1, {8}, {8});
  p.builder.send(0, {Along::run(0, 0, 2)});
  p.builder.receive(0, {Along::run(0, 0, 3)});
  EXPECT_THROW(p.builder.finish(), std::logic_error);
}

TEST(Plans, AReductionIsAsShortOnAMillionRanksAsOnThree) {
  Planning p(7, 1 << 20, {5}, {5});
  plan_all_reduce(p.builder, Op::max);
  p.builder.finish();
  EXPECT_EQ(summary(p.plan.sends), "0-6:20 8-1048575:20");
  EXPECT_EQ(summary(p.plan.receives), "0-6:20 8-1048575:20");
  EXPECT_EQ(p.plan.pieces.size(), 2);
  EXPECT_TRUE(p.plan.own.empty());
  EXPECT_EQ(p.plan.collective.bytes, 20);
}

TEST(Plans, BothEndsOfAReshardAgreeOnEveryLeg) {
  Random random(1);
  for (int n = 0; n < 200; ++n) {
    const int ranks = 1 + random.below(6);
    const Sharding from = random_sharding(random, random.between(0, 40), ranks);
    const Sharding to = random_sharding(random, from.length(), ranks);
    std::map<std::pair<int, int>, Index> sent;
    std::map<std::pair<int, int>, Index> received;
    Index total = 0;
    for (int me = 0; me < ranks; ++me) {
      Planning p(me, ranks, {from.local_size(me)}, {to.local_size(me)});
      plan_reshard(p.builder, from, to, 0);
      p.builder.finish();
      for (const Leg& leg : p.plan.sends) sent[{me, leg.peer}] = leg.bytes;
      for (const Leg& leg : p.plan.receives) received[{leg.peer, me}] = leg.bytes;
      total += p.plan.bytes_in + p.plan.own_to.bytes;
    }
    EXPECT_EQ(sent, received);
    EXPECT_EQ(total, 4 * from.length());
  }
}

TEST(Plans, ChunksCoverALegOnceAndAreTilesWhereTheOutputIsTransposed) {
  const ScopedTuning scope;
  tuning().chunk_bytes = 1024;
  for (const Layout layout : {Layout::right, Layout::left}) {
    Planning p(0, 2, {37, 101}, {37, 101}, layout);
    p.builder.send(1, {Along::run(0, 0, 1), Along::run(1, 0, 3)});
    p.builder.send(1);
    p.builder.finish();
    const Leg& leg = p.plan.sends[0];
    std::vector<int> covered(leg.bytes);
    Index tallest = 0;
    for (Chunks chunks(p.plan, leg); chunks.done() < leg.bytes;) {
      const Ring::Note note = chunks.next();
      EXPECT_LE(note.bytes * note.rows, 1024);
      tallest = std::max(tallest, note.rows);
      for (Index i = 0; i < note.rows * note.bytes; ++i) {
        ++covered.at(note.offset + i / note.bytes * note.pitch + i % note.bytes);
      }
    }
    EXPECT_EQ(covered, std::vector<int>(leg.bytes, 1));
    EXPECT_EQ(tallest, layout == Layout::left ? 16 : 1);
  }
}

}  // namespace
}  // namespace riffle::test
