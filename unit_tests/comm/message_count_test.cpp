// Counts messages through MPI's profiling interface.
#include "unit_tests/support/harness.hpp"

namespace {
thread_local int messages_sent = 0;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++messages_sent;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

namespace riffle::test {
namespace {

TEST(Halos, OfSmallFieldsTakeOneMessageForEachNeighbour) {
  REQUIRE_RANKS(ranks > 1 && test_memory() == Memory::host);
  GroupOptions options;
  options.transport = Transport::messages;
  options.checked = false;
  const Group group = fresh_group(options);
  const Grid grid = Grid::compact({8, 8, 8}, group.size()).periodic({1, 1, 1}).with_halo({1, 1, 1});
  const Array a = Array::filled(grid.local_extents(me()), 1.0);
  const Array b = Array::filled(grid.local_extents(me()), 1, Layout::left);
  const int before = messages_sent;
  fill_halo(group, grid, {a.tensor(), b.tensor()});
  fold_halo(group, grid, {a.tensor(), b.tensor()});
  EXPECT_EQ(messages_sent - before, 2 * grid.neighbours(me()).size());
}

}  // namespace
}  // namespace riffle::test
