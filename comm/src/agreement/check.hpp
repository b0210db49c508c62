#pragma once

#include <functional>
#include <optional>

#include "comm/src/agreement/comparison.hpp"
#include "comm/src/agreement/signature/problem.hpp"
#include "comm/src/plan/builder.hpp"

namespace riffle::detail {

/// Compares a call before any data moves, as checked mode and `prepare` do. All its ranks come to
/// the same result, and can go on to other calls whatever it is. If they cannot, because some rank
/// is not checking or has given up, `finish` throws.
class Check {
 public:
  /// Polls the function until it is done, or throws.
  using Wait = std::function<void(const std::function<Progress()>&)>;

  struct Result {
    Problem problem;
    /// The sides of a point-to-point call that agree, and whose peers go ahead.
    bool may_send = false;
    bool may_receive = false;
    /// What the source of a point-to-point call reported, unless that is this rank itself.
    std::optional<TensorOrders> senders_orders = std::nullopt;
    /// Whether some rank has gone on without waiting, so that nothing has been settled.
    bool was_left = false;
  };

  /// `refusal` is what this rank's own checks of its arguments threw, if anything.
  Check(Connections& connections, const Identity& identity, Problem refusal, Wait wait);

  /// Tells the peers. Several checks may be begun before any is finished.
  void begin(Invocation invocation);
  /// `subject` starts the message of a mismatch, and `tensors` supplies its labels.
  Result finish(const std::function<std::string()>& subject, const Tensors* tensors);

  /// Whether `finish` would have nobody to wait for but ranks that have made the call.
  bool has_heard_all() { return first_.listen() == Progress::done; }
  /// In place of `finish`, for a rank that must not wait. The call then runs as if it were
  /// unchecked.
  void leave();
  /// After `leave`: true once the check is over. Throws what it has found for certain.
  bool poll(const Tensors* tensors);
  /// After `finish`, collectively: the least of the ranks' values.
  int smallest(int value);

  void add_absent(std::vector<int>& ranks);

  void cancel(bool withdraw) noexcept;

 private:
  /// Done once the comparison is over. Throws if the group cannot recover from what it has found.
  Progress hear(Comparison& comparison, const Tensors* tensors);
  void await(Comparison& comparison, const Tensors* tensors);
  void offer(int value);
  Progress has_smallest();
  void await_request();
  /// Collective: what `root` has, on all ranks.
  template <class Container>
  Container share(const Container& values, int root);
  Problem share_problem(const Problem& mine, int root);
  Account share_account(int rank, Header header, const Facts& facts);
  Result settle_in_group(const Comparison& comparison, const std::function<std::string()>& subject,
                         const Tensors* tensors);
  Result finish_in_pairs(const Comparison& reply);

  Connections& connections_;
  const Identity& identity_;
  Problem refusal_;
  Wait wait_;
  Comparison first_;
  /// A point-to-point call also tells its source what it expects, and a `shift` compares its
  /// tensors with its peers'.
  std::optional<Comparison> second_;
  Invocation invocation_;
  // What MPI works on, which must outlast a wait that was given up.
  MPI_Request request_ = MPI_REQUEST_NULL;
  int number_ = 0;
  std::unique_ptr<UniformReduction> least_;
  std::vector<std::byte> bytes_;
};

}  // namespace riffle::detail
