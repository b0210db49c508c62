#include "comm/src/agreement/roll_call.hpp"

#include <algorithm>

#include "comm/src/agreement/links.hpp"

namespace riffle::detail {
namespace {

/// Enough that some are unlikely to be the missing ones, and few enough to cost nothing at scale.
constexpr int listeners = 8;

}  // namespace

void RollCall::announce(const Links& links, std::uint64_t sequence) {
  // Nobody waits for an announcement.
  const auto note = std::make_shared<const std::uint64_t>(sequence);
  keep_for_good(note);
  for (int rank = 0; rank < std::min(listeners, links.nodes.size); ++rank) {
    if (rank == links.nodes.rank || links.writes_to(rank)) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    RIFFLE_MPI(MPI_Isend, note.get(), 1, MPI_UINT64_T, rank, roll_call_tag, links.control,
               &request);
    RIFFLE_MPI(MPI_Request_free, &request);
  }
}

void RollCall::add_absent(const Links& links, std::uint64_t sequence, std::vector<int>& ranks) {
  if (links.nodes.rank >= listeners) return;
  while (true) {
    int found = 0;
    MPI_Status status;
    RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, roll_call_tag, links.control, &found, &status);
    if (found == 0) break;
    std::uint64_t note = 0;
    RIFFLE_MPI(MPI_Recv, &note, 1, MPI_UINT64_T, status.MPI_SOURCE, roll_call_tag, links.control,
               MPI_STATUS_IGNORE);
    heard_[status.MPI_SOURCE] = std::max(heard_[status.MPI_SOURCE], note);
  }
  for (int rank = 0; rank < links.nodes.size; ++rank) {
    if (rank == links.nodes.rank || links.writes_to(rank)) continue;
    if (heard_[rank] < sequence) ranks.push_back(rank);
  }
}

}  // namespace riffle::detail
