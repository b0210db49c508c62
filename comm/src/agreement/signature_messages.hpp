#pragma once

#include <array>
#include <vector>

#include "comm/src/agreement/links.hpp"
#include "comm/src/agreement/verdict.hpp"
#include "comm/src/system/pacer.hpp"

namespace riffle::detail {

/// One call's signatures to and from single ranks, as MPI messages.
class SignatureMessages : public RecycledObject {
 public:
  SignatureMessages(MPI_Comm control, Channel channel)
      : control_(control), tag_(static_cast<int>(channel)) {}

  /// A call has at most two different signatures to tell.
  void tell(int rank, const Signature& signature);
  void hear(int rank, const Signature& expected) { in_.emplace_back(rank, expected); }

  void begin(Occasion occasion);
  Progress listen(Verdict& verdict);
  bool delivered();
  void add_absent(std::vector<int>& ranks) const;
  void cancel() noexcept;

  /// What the first rank that it hears from said.
  const Header* first_heard() const { return in_.empty() ? nullptr : &in_[0].heard.header; }

 private:
  struct Told {
    Told() {}  // NOLINT(modernize-use-equals-default): the copy needs no zeroing.
    const Signature* original = nullptr;
    Signature stamped;
  };
  struct Out {
    int rank;
    const Signature* stamped;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct In {
    In(int from, const Signature& expectation) : rank(from), expected(&expectation) {}
    int rank;
    const Signature* expected;
    MPI_Request request = MPI_REQUEST_NULL;
    Signature heard;
  };

  MPI_Comm control_;
  int tag_;
  std::array<Told, 2> told_;
  SmallVector<Out, 4> out_;
  SmallVector<In, 2> in_;
};

}  // namespace riffle::detail
