#pragma once

#include <optional>

#include "comm/src/agreement/letters.hpp"
#include "comm/src/transport/shared_memory/loan.hpp"

namespace riffle::detail {

/// The sender's end of a parcel that is lent in place of being packed. The parcel has its space all
/// the same, so the sender can always pack it after all. The `Loan` lies at the end of that space,
/// which is packed last, and the letter's `Offer` says who copies what.
class ParcelLoan {
 public:
  /// For a leg with one reader. Empty if it must be packed, or if that is the faster way.
  static std::optional<ParcelLoan> consider(const Plan& plan, const Leg& leg, PeerMemory& memory,
                                            Letters& letters, std::size_t reader);

  /// At the receiver, once it has borrowed the rest: copies that, and returns how far it came.
  static Index take(const Work& work, const Leg& leg, Index begin, const Arrival& arrival,
                    PeerMemory& memory, int sender);

  /// Posts the letter of a stored parcel.
  void post(Parcel parcel);
  /// From `post` until the receiver has done, or the sender has recalled all.
  bool is_out() const { return loan_ != nullptr; }
  /// Ends the loan if the receiver has done, and then says how far that came.
  std::optional<Index> settle();
  /// After a `settle` that found nothing: takes back the chunk at `begin`, which the sender must
  /// then pack at once. False if the receiver has borrowed it.
  bool recall_chunk(Index begin);
  void withdraw() const;

  /// How long to wait for the receiver before recalling anything.
  Seconds patience() const;

 private:
  ParcelLoan(const Plan& plan, const Leg& leg, Letters& letters, std::size_t reader, Index offset)
      : plan_(&plan), leg_(&leg), letters_(&letters), reader_(reader), offset_(offset) {}

  const Plan* plan_;
  const Leg* leg_;
  Letters* letters_;
  std::size_t reader_;
  Index offset_;  ///< Of the loan in the parcel.
  Loan* loan_ = nullptr;
};

}  // namespace riffle::detail
