#include "comm/src/agreement/roll_call.hpp"

#include <algorithm>

#include "comm/src/agreement/connections.hpp"

namespace riffle::detail {
namespace {

/// Enough that some are unlikely to be the missing ones, and few enough to cost nothing at scale.
constexpr int listeners = 8;

}  // namespace

void RollCall::announce(const Connections& connections, std::uint64_t sequence) {
  // Nobody waits for an announcement.
  const auto note = std::make_shared<const std::uint64_t>(sequence);
  keep_for_good(note);
  for (int rank = 0; rank < std::min(listeners, connections.nodes.size); ++rank) {
    if (rank == connections.nodes.rank || connections.writes_to(rank)) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    RIFFLE_MPI(MPI_Isend, note.get(), sizeof *note, MPI_BYTE, rank, roll_call_tag,
               connections.control, &request);
    RIFFLE_MPI(MPI_Request_free, &request);
  }
}

void RollCall::add_absent(const Connections& connections, std::uint64_t sequence,
                          std::vector<int>& ranks) {
  if (connections.nodes.rank >= listeners) return;
  std::uint64_t note = 0;
  while (const auto source =
             receive_if_any(connections.control, roll_call_tag, &note, sizeof note)) {
    heard_[*source] = std::max(heard_[*source], note);
  }
  for (int rank = 0; rank < connections.nodes.size; ++rank) {
    if (rank == connections.nodes.rank || connections.writes_to(rank)) continue;
    if (heard_[rank] < sequence) ranks.push_back(rank);
  }
}

}  // namespace riffle::detail
