#pragma once

#include <optional>
#include <string>
#include <vector>

#include "comm/src/agreement/signature.hpp"
#include "comm/src/mpi.hpp"

namespace riffle::detail {

struct GroupState;

/// Tags on a group's control communicator.
enum ControlTag : std::uint8_t {
  header_tag,
  reply_tag,
  neighbour_tag,
  group_tag,
  roll_call_tag,
  unused_tag
};

/// A comparison of signatures that is under way. Nothing in it ever blocks.
class Agreement {
 public:
  Agreement() = default;
  Agreement(const Agreement&) = delete;
  Agreement& operator=(const Agreement&) = delete;
  virtual ~Agreement() = default;

  /// Whether the verdict is in. Then `difference` says what it was.
  virtual bool decided() = 0;
  /// Empty if the ranks agree.
  virtual std::string difference(const Tensors* tensors) const = 0;
  /// Whether MPI is done with this object, so that it may be destroyed.
  virtual bool finished() { return true; }
  /// Ranks that are known or thought not to have made the call.
  virtual std::vector<int> absent() = 0;
  /// Called once a wait has grown long.
  virtual void overdue() {}
  virtual void cancel() noexcept {}
};

/// Among all ranks of a one-node group, through shared memory. For blocking calls only: a rank
/// reads its peers' entries before it returns, so two entries each are enough.
class BoardAgreement final : public Agreement {
 public:
  /// What a `shift` sends, and expects of the rank `from`.
  struct Pair {
    const Signature* outgoing;
    const Signature* incoming;
    int from;
  };

  BoardAgreement(GroupState& group, const Signature& mine, std::optional<Pair> pair);

  /// What a rank sent with its signature in the call that has just ended.
  static std::uint64_t payload_of(const GroupState& group, int rank);

  bool decided() override;
  std::string difference(const Tensors* tensors) const override;
  std::vector<int> absent() override;

 private:
  void compare(const Pair& pair);

  GroupState& group_;
  const Signature& mine_;
  std::optional<Pair> pair_;
  const Signature* reference_;
  const Signature* dissenter_ = nullptr;
  int bypasser_ = -1;
  int next_ = 0;
  unsigned polls_ = 0;
};

/// Among all ranks, by keeping the two most different signatures: in one non-blocking reduction, or
/// in a small group, where that takes longer, from a message to each rank.
class ReducedAgreement final : public Agreement {
 public:
  /// Low and high by hash; among equals, the lowest rank.
  using Extremes = std::array<Signature, 2>;

  ReducedAgreement(GroupState& group, const Signature& mine);

  bool decided() override;
  std::string difference(const Tensors* tensors) const override;
  std::vector<int> absent() override;
  void overdue() override;
  void cancel() noexcept override;

  const Extremes& extremes() const { return extremes_; }

 private:
  GroupState& group_;
  std::uint64_t sequence_;
  Extremes extremes_{};
  MPI_Request request_ = MPI_REQUEST_NULL;

  struct Peer {
    Signature heard;
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request send = MPI_REQUEST_NULL;
  };
  /// By rank, in a small group.
  std::vector<Peer> peers_;
};

/// Between peers, by a header to each rank that this one sends to.
class PeerAgreement final : public Agreement {
 public:
  struct Side {
    std::vector<int> peers;
    const Signature* signature;  ///< What to tell them, or what to expect of them.
  };

  PeerAgreement(GroupState& group, ControlTag tag, const Side& tell, Side hear);

  bool decided() override;
  std::string difference(const Tensors* tensors) const override;
  bool finished() override;
  std::vector<int> absent() override;
  void cancel() noexcept override;

  /// The header of the first peer heard from.
  const Signature& heard() const { return heard_.front(); }

 private:
  Side hear_;
  std::vector<Signature> heard_;
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Request> sends_;
  const Signature* dissenter_ = nullptr;
};

}  // namespace riffle::detail
