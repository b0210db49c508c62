#pragma once

#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// For each rank of a group, the pieces of this rank's tensors that are that rank's part.
class Parts {
 public:
  /// The parts that a plan has: those of one side's legs, and the given one for the rank itself.
  Parts(const Plan& plan, const Legs& legs, const Leg& own);
  /// Cuts a window of a leg into parts for those ranks. A short one leaves most of them empty.
  Parts(const Plan& plan, const Leg& leg, Index begin, Index bytes, Span<int> holders);
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  Span<Piece> of(int rank) const {
    return {all_.begin() + places_[rank].first, static_cast<std::size_t>(places_[rank].count)};
  }
  /// All parts are stretches of this.
  Span<Piece> all() const { return all_; }

 private:
  struct Place {
    int first = 0;
    int count = 0;
  };

  RecycledVector<Piece> cut_;
  Span<Piece> all_;
  RecycledVector<Place> places_;
};

}  // namespace riffle::detail
