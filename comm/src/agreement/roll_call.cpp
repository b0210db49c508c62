#include "comm/src/agreement/roll_call.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "comm/src/agreement/agreement.hpp"
#include "comm/src/group_state.hpp"

namespace riffle::detail {
namespace {

constexpr int listeners = 8;

/// Nobody waits for an announcement, so what it is sent from must stay for good.
const std::uint64_t* lasting_copy(std::uint64_t value) {
  static auto& mutex = *new std::mutex;
  static auto& values = *new std::deque<std::uint64_t>;
  const std::lock_guard lock(mutex);
  return &values.emplace_back(value);
}

}  // namespace

void RollCall::announce(const GroupState& group, std::uint64_t sequence) {
  const std::uint64_t* const note = lasting_copy(sequence);
  for (int rank = 0; rank < std::min(listeners, group.size); ++rank) {
    if (rank == group.rank || group.shares_memory_with(rank)) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    RIFFLE_MPI(MPI_Isend, note, 1, MPI_UINT64_T, rank, roll_call_tag, group.control.get(),
               &request);
    RIFFLE_MPI(MPI_Request_free, &request);
  }
}

std::vector<int> RollCall::absent(const GroupState& group, std::uint64_t sequence) {
  while (true) {
    int found = 0;
    MPI_Status status;
    RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, roll_call_tag, group.control.get(), &found, &status);
    if (found == 0) break;
    std::uint64_t note = 0;
    RIFFLE_MPI(MPI_Recv, &note, 1, MPI_UINT64_T, status.MPI_SOURCE, roll_call_tag,
               group.control.get(), MPI_STATUS_IGNORE);
    heard_[status.MPI_SOURCE] = std::max(heard_[status.MPI_SOURCE], note);
  }
  std::vector<int> ranks;
  for (int rank = 0; rank < group.size; ++rank) {
    if (rank == group.rank) continue;
    const bool missing = group.shares_memory_with(rank)
                             ? !group.has_begun(rank, sequence)
                             : group.rank < listeners && heard_[rank] < sequence;
    if (missing) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace riffle::detail
