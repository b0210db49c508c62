#pragma once

#include <gtest/gtest.h>

#include <string>

#include <riffle/box_route.hpp>
#include <riffle/collectives.hpp>
#include <riffle/error.hpp>
#include <riffle/grid_operations.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/prepared.hpp>
#include <riffle/reductions.hpp>
#include <riffle/route.hpp>

#include "comm/src/system/setup_comm.hpp"
#include "unit_tests/support/array.hpp"

namespace riffle::test {

/// All ranks, on the test's stream.
const Group& world();
/// A group like `world()` that a test may break.
Group fresh_group(const GroupOptions& options = {});
/// Scales the number of random cases: `--cases N`.
int cases();
/// `--seed N`.
std::uint64_t seed();

/// For what ranks must agree on without Riffle.
inline detail::SetupComm everybody() { return {MPI_COMM_WORLD, Seconds(120)}; }
inline int me() { return world().rank(); }
/// Whether this is the last rank, which makes the mistakes.
inline bool odd() { return me() == world().size() - 1; }
inline bool on_nccl() {
  return test_memory() == Memory::device && world().backend(Memory::device) == "nccl";
}

/// The message of the `Expected` that `body` throws; "(nothing)" if it returns.
template <class Expected, class Body>
std::string thrown(const Body& body) {
  try {
    body();
  } catch (const Expected& error) {
    return error.what();
  }
  return "(nothing)";
}

#define EXPECT_SAYS(message, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, message)
#define EXPECT_MISMATCH(statement, part) \
  EXPECT_SAYS(::riffle::test::thrown<::riffle::Mismatch>([&] { statement; }), part)
#define EXPECT_INVALID(statement, part) \
  EXPECT_SAYS(::riffle::test::thrown<::riffle::InvalidArgument>([&] { statement; }), part)
#define REQUIRE_RANKS(condition) \
  if (const int ranks = ::riffle::test::world().size(); !(condition)) GTEST_SKIP()

}  // namespace riffle::test
