#include <cstring>
#include <tuple>

#include "comm/src/agreement/agreement.hpp"
#include "comm/src/group_state.hpp"

namespace riffle::detail {
namespace {

using Extremes = ReducedAgreement::Extremes;

// A rank without a shape comes last both ways, so it is kept only if no rank has one.
auto low_key(const Signature& s) { return std::tuple(s.call, s.shape - 1, s.rank); }
auto high_key(const Signature& s) { return std::tuple(~s.call, ~s.shape, s.rank); }

void keep_extremes(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) {
    Extremes offered;  // MPI does not promise that its buffers are aligned.
    Extremes kept;
    std::memcpy(&offered, static_cast<char*>(in) + i * sizeof offered, sizeof offered);
    std::memcpy(&kept, static_cast<char*>(in_out) + i * sizeof kept, sizeof kept);
    if (low_key(offered[0]) < low_key(kept[0])) kept[0] = offered[0];
    if (high_key(offered[1]) < high_key(kept[1])) kept[1] = offered[1];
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
  if (!group.keep_extremes) prepare(group);
  for (Signature& extreme : extremes_) std::memcpy(&extreme, &mine, mine.used_bytes());
  RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, &extremes_, 1, group.extremes_type.get(),
             group.keep_extremes.get(), group.control.get(), &request_);
}

std::string ReducedAgreement::difference(const Tensors* tensors) const {
  if (!conflict(extremes_[0], extremes_[1])) return {};
  return describe_difference(Account::of(extremes_[0]), Account::of(extremes_[1]), tensors);
}

void ReducedAgreement::overdue() { group_.roll_call.announce(group_, sequence_); }

std::vector<int> ReducedAgreement::absent() { return group_.roll_call.absent(group_, sequence_); }

}  // namespace riffle::detail
