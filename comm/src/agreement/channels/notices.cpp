#include "comm/src/agreement/channels/notices.hpp"

#include "comm/src/agreement/channels/connections.hpp"
#include "comm/src/system/backoff.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// A rank that has given up may never call MPI again, so it stays this long for its notices to
/// leave. That is time enough to open a connection.
constexpr Seconds longest_posting(0.1);

}  // namespace

void Notices::post(const Connections& connections, const Notice& own) {
  const auto notice = std::make_shared<const Notice>(cause_.value_or(own));
  if (connections.statuses != nullptr) connections.statuses->give_up(*notice);
  if (!mpi_is_running()) return;

  const Index me = connections.nodes.rank;
  const Index ranks = connections.nodes.size;
  for (Index step = 1; step < ranks; step += ranks <= tuning().one_round_ranks ? 1 : step) {
    concerns(static_cast<int>((me + step) % ranks));
    concerns(static_cast<int>((me + ranks - step) % ranks));
  }
  keep_for_good(notice);
  std::vector<MPI_Request> requests;
  for (const int rank : concerned_) {
    if (rank == me || connections.writes_to(rank)) continue;
    RIFFLE_MPI(MPI_Isend, notice.get(), sizeof(Notice), MPI_BYTE, rank, notice_tag,
               connections.control, &requests.emplace_back());
  }
  await([&] { return std::all_of(requests.begin(), requests.end(), test); }, longest_posting,
        "notices to leave");
}

const std::map<int, Notice>& Notices::collect(const Connections& connections) {
  for (int local = 0; connections.statuses != nullptr && local < connections.nodes.node_size();
       ++local) {
    if (const Notice* const notice = connections.statuses->notice_of(local)) {
      heard_.emplace(connections.nodes.members[local], *notice);
    }
  }
  Notice notice{};
  while (const std::optional<int> source =
             receive_if_any(connections.control, notice_tag, &notice, sizeof notice)) {
    if (notice.group == connections.group) heard_.emplace(*source, notice);
  }
  return heard_;
}

void Notices::give_up_for(const Notice& notice) {
  cause_ = notice;
  const std::string message =
      text("rank ", notice.origin, " gave up on the call, after ", notice.reason.data());
  if (notice.is_mismatch) throw Mismatch(message);
  throw TransportError(message);
}

}  // namespace riffle::detail
