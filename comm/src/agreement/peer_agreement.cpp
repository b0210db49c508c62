#include <algorithm>

#include "comm/src/agreement/agreement.hpp"
#include "comm/src/group_state.hpp"

namespace riffle::detail {

PeerAgreement::PeerAgreement(GroupState& group, ControlTag tag, const Side& tell, Side hear)
    : hear_(std::move(hear)),
      heard_(hear_.peers.size()),
      receives_(hear_.peers.size(), MPI_REQUEST_NULL),
      sends_(tell.peers.size(), MPI_REQUEST_NULL) {
  for (std::size_t i = 0; i < receives_.size(); ++i) {
    RIFFLE_MPI(MPI_Irecv, &heard_[i], sizeof(Signature), MPI_BYTE, hear_.peers[i], tag,
               group.control.get(), &receives_[i]);
  }
  for (std::size_t i = 0; i < sends_.size(); ++i) {
    RIFFLE_MPI(MPI_Isend, tell.signature, static_cast<int>(tell.signature->used_bytes()), MPI_BYTE,
               tell.peers[i], tag, group.control.get(), &sends_[i]);
  }
}

bool PeerAgreement::decided() {
  bool all = true;
  for (std::size_t i = 0; i < receives_.size() && dissenter_ == nullptr; ++i) {
    if (!test(receives_[i])) {
      all = false;
    } else if (conflict(*hear_.signature, heard_[i])) {
      dissenter_ = &heard_[i];
    }
  }
  return all || dissenter_ != nullptr;
}

std::string PeerAgreement::difference(const Tensors* tensors) const {
  if (dissenter_ == nullptr) return {};
  return describe_difference(Account::of(*hear_.signature), Account::of(*dissenter_), tensors);
}

bool PeerAgreement::finished() { return std::all_of(sends_.begin(), sends_.end(), test); }

std::vector<int> PeerAgreement::absent() {
  std::vector<int> ranks;
  for (std::size_t i = 0; i < receives_.size(); ++i) {
    if (receives_[i] != MPI_REQUEST_NULL) ranks.push_back(hear_.peers[i]);
  }
  return ranks;
}

void PeerAgreement::cancel() noexcept {
  for (MPI_Request& request : receives_) cancel_receive(request);
}

}  // namespace riffle::detail
