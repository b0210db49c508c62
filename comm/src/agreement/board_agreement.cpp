#include <cstring>

#include "comm/src/agreement/agreement.hpp"
#include "comm/src/group_state.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

const Signature* posted_by(const GroupState& group, int rank) {
  const Board::Entry& entry = group.shared->board(rank).entries[group.postings % 2];
  return entry.posting.load(std::memory_order_acquire) == group.postings ? &entry.signature
                                                                         : nullptr;
}

}  // namespace

BoardAgreement::BoardAgreement(GroupState& group, const Signature& mine, std::optional<Pair> pair)
    : group_(group), mine_(mine), pair_(pair), reference_(&mine) {
  Board::Entry& entry = group.shared->board(group.rank).entries[++group.postings % 2];
  std::memcpy(&entry.signature, &mine, mine.used_bytes());
  if (pair) std::memcpy(&entry.outgoing, pair->outgoing, pair->outgoing->used_bytes());
  entry.posting.store(group.postings, std::memory_order_release);
}

std::uint64_t BoardAgreement::payload_of(const GroupState& group, int rank) {
  return posted_by(group, rank)->payload;
}

void BoardAgreement::compare(const Pair& pair) {
  const Signature& theirs = group_.shared->board(pair.from).entries[group_.postings % 2].outgoing;
  if (!conflict(*pair.incoming, theirs)) return;
  reference_ = pair.incoming;
  dissenter_ = &theirs;
}

bool BoardAgreement::decided() {
  const auto differs = [&](const Signature& theirs) {
    if (conflict(*reference_, theirs)) dissenter_ = &theirs;
    if (dissenter_ == nullptr && reference_->shape == 0) reference_ = &theirs;
    return dissenter_ != nullptr;
  };
  for (; next_ < group_.size; ++next_) {
    if (next_ == group_.rank) continue;
    const Signature* const theirs = posted_by(group_, next_);
    if (theirs == nullptr) break;
    if (differs(*theirs)) return true;
  }
  if (next_ == group_.size) {
    if (pair_) compare(*pair_);
    return true;
  }
  if (++polls_ % 256 != 0) return false;
  // Now and then, look past the rank that is late, and for ranks that will never post.
  for (int rank = next_; rank < group_.size; ++rank) {
    const bool began = group_.has_begun(rank, group_.sequence);
    const Signature* const theirs = posted_by(group_, rank);
    if (theirs == nullptr && began) bypasser_ = rank;
    if (theirs != nullptr ? differs(*theirs) : began) return true;
  }
  return false;
}

std::string BoardAgreement::difference(const Tensors* tensors) const {
  if (dissenter_ != nullptr) {
    return describe_difference(Account::of(*reference_), Account::of(*dissenter_), tensors);
  }
  if (bypasser_ < 0) return {};
  return text("ranks ", mine_.rank, " and ", bypasser_, " disagree on the mode or operation: rank ",
              mine_.rank, " made a blocking call with the whole group, rank ", bypasser_,
              " one that is async(), checked() or among neighbours");
}

std::vector<int> BoardAgreement::absent() {
  std::vector<int> ranks;
  for (int rank = 0; rank < group_.size; ++rank) {
    if (posted_by(group_, rank) == nullptr) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace riffle::detail
