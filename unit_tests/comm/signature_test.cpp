// Signatures, the verdict on them, and their differences in words. No MPI is involved.
#include "comm/src/agreement/channels/uniform_reduction.hpp"
#include "comm/src/agreement/signature/explanation.hpp"
#include "comm/src/agreement/signature/verdict.hpp"
#include "comm/src/node/statuses.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

using namespace detail;

/// A call with a root and, unless `extent` is 0, one tensor of that length.
Facts facts_of(int rank, int root, Index extent) {
  static const int never_read = 0;
  Facts facts(rank);
  facts.add(Field::root, root);
  if (extent > 0) facts.add_extents(0, Tensor::wrap(&never_read, {extent}, {1}));
  return facts;
}

Party party_of(const Facts& facts, Invocation invocation = {}) {
  return {facts.signature().rank, invocation.stamp(facts.signature()), &facts.signature()};
}

/// Empty if they agree.
std::string difference(const Party& a, const Party& b) {
  if (!conflict(a.header, b.header)) return {};
  return describe_difference(Account::of(a.rank, a.header, a.signature),
                             Account::of(b.rank, b.header, b.signature), nullptr);
}

TEST(Signatures, SayWhatDiffersWithBothValues) {
  const Facts first = facts_of(0, 1, 4);
  const Facts same = facts_of(3, 1, 4);
  EXPECT_EQ(difference(party_of(first), party_of(same)), "");
  EXPECT_EQ(difference(party_of(facts_of(3, 2, 4)), party_of(first)),
            "ranks 0 and 3 disagree on the root: rank 0 has 1, rank 3 has 2");
  EXPECT_SAYS(difference(party_of(first), party_of(facts_of(3, 1, 5))),
              "extent 0 of tensor 0: rank 0 has 4, rank 3 has 5");
  EXPECT_SAYS(difference(party_of(first, {7}), party_of(same, {8})),
              "the call's number: rank 0 has 7, rank 3 has 8");
  EXPECT_SAYS(difference(party_of(first), party_of(same, {0, Purpose::checking})),
              "the mode: rank 0 has unchecked, rank 3 has checked()");
  EXPECT_SAYS(
      difference(party_of(first, {0, Purpose::refusing}), party_of(same, {0, Purpose::checking})),
      "the arguments: rank 0 has invalid ones, rank 3 has valid ones");
}

TEST(Signatures, TellPreparedCallsThatAreAlikeApartButIgnoreReportedOrders) {
  Facts first = facts_of(0, 1, 4);
  Facts second = facts_of(1, 1, 4);
  second.report_orders(5);
  EXPECT_EQ(difference(party_of(first), party_of(second)), "");
  first.prepare_as(2);
  second.prepare_as(3);
  EXPECT_SAYS(difference(party_of(first), party_of(second)),
              "rank 1 has the one prepared as call 3");
}

TEST(Signatures, HashTheFactsThatTheyHaveNoRoomFor) {
  Facts first(0);
  Facts second(1);
  for (int i = 0; i < 100; ++i) {
    first.add(Field::root, i);
    second.add(Field::root, i == 99 ? 0 : i);
  }
  EXPECT_SAYS(difference(party_of(first), party_of(second)), "RIFFLE_CHECK=1 says which");
  EXPECT_EQ(second.all().size(), 100);
}

TEST(Signatures, AnEmptyRankAgreesWithEachShapeButSeesThatTwoDiffer) {
  const std::vector<Facts> ranks{facts_of(0, 1, 0), facts_of(1, 1, 4), facts_of(2, 1, 0),
                                 facts_of(3, 1, 5)};
  Verdict verdict;
  const Invocation invocation;
  verdict.begin(&ranks[0].signature(), invocation);
  const auto range_of = [&](int rank) {
    const Header header = Invocation{1}.stamp(ranks[rank].signature());
    return HeaderRange{header, header};
  };
  HeaderRange range = range_of(0);
  for (int rank = 1; rank < 4; ++rank) {
    EXPECT_EQ(verdict.difference(), nullptr);
    EXPECT_FALSE(conflict(range.low, range.high));
    EXPECT_TRUE(verdict.hear(ranks[0].signature(), party_of(ranks[rank])));
    range.include(range_of(rank));
  }
  ASSERT_NE(verdict.difference(), nullptr);
  EXPECT_SAYS(difference(verdict.difference()->first, verdict.difference()->second),
              "ranks 1 and 3");
  EXPECT_EQ(range.low.remark + range.high.remark, 1 + 3);
}

TEST(Signatures, StayInTheStatusUntilManyOthersHaveFollowed) {
  struct alignas(sharing_distance) Line {
    std::array<std::byte, sharing_distance> bytes;
  };
  std::vector<Line> memory(Statuses::area_bytes() / sharing_distance);
  Statuses statuses({memory[0].bytes.data(), 0}, 0);
  const Facts kept = facts_of(0, -1, 4);
  statuses.show(kept.signature());
  for (int others = 0; others < 100; ++others) {
    if (others <= 32) {
      EXPECT_TRUE(statuses.find(0, kept.signature().header).has_value());
    }
    for (int repeat = 0; repeat < 3; ++repeat) statuses.show(facts_of(0, others, 4).signature());
  }
  EXPECT_FALSE(statuses.find(0, kept.signature().header).has_value());
}

}  // namespace
}  // namespace riffle::test
