#pragma once

#include <vector>

#include "comm/src/agreement/links.hpp"
#include "comm/src/agreement/verdict.hpp"
#include "comm/src/system/pacer.hpp"

namespace riffle::detail {

/// One call's signatures to and from single ranks, as MPI messages. A transport may attach data.
class SignatureMessages : public RecycledObject {
 public:
  /// Every receive has room for the longest message, since a rank in another call may send it.
  static constexpr Index longest_message = Index{16} << 10;
  static constexpr Index longest_attachment = longest_message - 512;

  SignatureMessages(MPI_Comm control, Channel channel)
      : control_(control), tag_(static_cast<int>(channel)) {}
  SignatureMessages(const SignatureMessages&) = delete;
  SignatureMessages& operator=(const SignatureMessages&) = delete;
  ~SignatureMessages();

  // Peers are added once, by ascending rank, and are known by their place in that order.
  void tell(int rank, const Signature& signature) {
    make_message(out_.emplace_back(rank, &signature), 0);
  }
  void hear(int rank, const Signature& expected);
  std::size_t writer(int rank) const { return place_of(in_, rank); }
  /// Before any `begin`: room for that much in each message to a rank, to fill before `post`.
  std::byte* attach(int rank, Index bytes);

  void begin(Occasion occasion);
  void post();
  Progress listen(Verdict& verdict);
  /// What a writer has attached. Empty until its message has come, and has agreed.
  std::optional<Span<std::byte>> accepted(std::size_t writer) const;
  bool delivered();
  void add_absent(std::vector<int>& ranks) const;
  void cancel() noexcept;

  /// What the first rank that it hears from said.
  const Header* first_heard() const { return in_.empty() ? nullptr : &in_[0].heard->header; }

 private:
  struct Out {
    int rank;
    const Signature* original;
    Signature* message = nullptr;  ///< A copy, with any attachment behind its last fact.
    Index attached = 0;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct In {
    int rank;
    const Signature* expected;
    Signature* heard = nullptr;
    int accepted_bytes = 0;  ///< Of the whole message.
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static void make_message(Out& out, Index attached);

  MPI_Comm control_;
  int tag_;
  SmallVector<Out, 4> out_;
  SmallVector<In, 4> in_;
};

}  // namespace riffle::detail
