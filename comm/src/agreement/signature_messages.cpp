#include "comm/src/agreement/signature_messages.hpp"

namespace riffle::detail {

void SignatureMessages::tell(int rank, const Signature& signature) {
  const bool takes_first = told_[0].original == nullptr || told_[0].original == &signature;
  Told& told = told_[takes_first ? 0 : 1];
  if (std::exchange(told.original, &signature) == nullptr) signature.copy_to(told.stamped);
  out_.emplace_back(rank, &told.stamped);
}

void SignatureMessages::begin(Occasion occasion) {
  for (Told& told : told_) {
    if (told.original != nullptr) told.stamped.header = occasion.stamp(*told.original);
  }
  for (Out& out : out_) {
    RIFFLE_MPI(MPI_Isend, out.stamped, static_cast<int>(out.stamped->used_bytes()), MPI_BYTE,
               out.rank, tag_, control_, &out.request);
  }
  for (In& in : in_) {
    RIFFLE_MPI(MPI_Irecv, &in.heard, sizeof(Signature), MPI_BYTE, in.rank, tag_, control_,
               &in.request);
  }
}

Progress SignatureMessages::listen(Verdict& verdict) {
  bool all = true;
  bool moved = false;
  for (In& in : in_) {
    if (in.request == MPI_REQUEST_NULL) continue;
    if (test(in.request)) {
      verdict.hear(*in.expected, {in.rank, in.heard.header, &in.heard});
      moved = true;
    } else {
      all = false;
    }
  }
  return all ? Progress::done : moved ? Progress::moved : Progress::idle;
}

bool SignatureMessages::delivered() {
  return std::all_of(out_.begin(), out_.end(), [](Out& out) { return test(out.request); });
}

void SignatureMessages::add_absent(std::vector<int>& ranks) const {
  for (const In& in : in_) {
    if (in.request != MPI_REQUEST_NULL) ranks.push_back(in.rank);
  }
}

void SignatureMessages::cancel() noexcept {
  for (In& in : in_) cancel_receive(in.request);
}

}  // namespace riffle::detail
