#include <cstring>
#include <tuple>

#include "comm/src/agreement/agreement.hpp"
#include "comm/src/group_state.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

using Extremes = ReducedAgreement::Extremes;

// A rank without a shape comes last both ways, so it is kept only if no rank has one.
auto low_key(const Signature& s) { return std::tuple(s.call, s.shape - 1, s.rank); }
auto high_key(const Signature& s) { return std::tuple(~s.call, ~s.shape, s.rank); }

void offer(const Signature& signature, Extremes& kept) {
  if (low_key(signature) < low_key(kept[0])) kept[0] = signature;
  if (high_key(signature) < high_key(kept[1])) kept[1] = signature;
}

void keep_extremes(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    Extremes offered;  // MPI does not promise that its buffers are aligned.
    Extremes kept;
    std::memcpy(&offered, static_cast<char*>(in) + i * sizeof offered, sizeof offered);
    std::memcpy(&kept, static_cast<char*>(in_out) + i * sizeof kept, sizeof kept);
    for (const Signature& signature : offered) offer(signature, kept);
    std::memcpy(static_cast<char*>(in_out) + i * sizeof kept, &kept, sizeof kept);
  }
}

void prepare(GroupState& group) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  RIFFLE_MPI(MPI_Type_contiguous, sizeof(Extremes), MPI_BYTE, &type);
  RIFFLE_MPI(MPI_Type_commit, &type);
  group.extremes_type = Datatype(type);
  group.keep_extremes = make_operator(keep_extremes);
}

}  // namespace

ReducedAgreement::ReducedAgreement(GroupState& group, const Signature& mine)
    : group_(group), sequence_(group.sequence) {
  MPI_Comm comm = group.control.get();
  for (Signature& extreme : extremes_) std::memcpy(&extreme, &mine, mine.used_bytes());
  if (group.size > tuning().one_round_ranks) {
    if (!group.keep_extremes) prepare(group);
    RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, &extremes_, 1, group.extremes_type.get(),
               group.keep_extremes.get(), comm, &request_);
    return;
  }
  peers_.resize(group.size);
  for (int rank = 0; rank < group.size; ++rank) {
    if (rank == group.rank) continue;
    Peer& peer = peers_[rank];
    RIFFLE_MPI(MPI_Isend, &mine, static_cast<int>(mine.used_bytes()), MPI_BYTE, rank, group_tag,
               comm, &peer.send);
    RIFFLE_MPI(MPI_Irecv, &peer.heard, sizeof(Signature), MPI_BYTE, rank, group_tag, comm,
               &peer.receive);
  }
}

bool ReducedAgreement::decided() {
  bool all = test(request_);
  for (Peer& peer : peers_) {
    if (peer.receive != MPI_REQUEST_NULL && test(peer.receive)) offer(peer.heard, extremes_);
    all = all && peer.receive == MPI_REQUEST_NULL && test(peer.send);
  }
  return all;
}

std::string ReducedAgreement::difference(const Tensors* tensors) const {
  if (!conflict(extremes_[0], extremes_[1])) return {};
  return describe_difference(Account::of(extremes_[0]), Account::of(extremes_[1]), tensors);
}

void ReducedAgreement::overdue() {
  if (peers_.empty()) group_.roll_call.announce(group_, sequence_);
}

std::vector<int> ReducedAgreement::absent() {
  if (peers_.empty()) return group_.roll_call.absent(group_, sequence_);
  std::vector<int> ranks;
  for (int rank = 0; rank < group_.size; ++rank) {
    if (peers_[rank].receive != MPI_REQUEST_NULL) ranks.push_back(rank);
  }
  return ranks;
}

void ReducedAgreement::cancel() noexcept {
  for (Peer& peer : peers_) cancel_receive(peer.receive);
}

}  // namespace riffle::detail
