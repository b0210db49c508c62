#pragma once

#include "comm/src/stages/stages.hpp"

namespace riffle::detail {

/// Writes one rank's stages, leg after leg.
class StageBuilder {
 public:
  StageBuilder(const Plan& flat, Pool& pool) : flat_(flat), pool_(pool) {}

  int me() const { return flat_.me; }

  /// Starts the next stage.
  Plan& open();
  /// Starts a leg of it, which may stay empty.
  void start_leg(bool sending, int peer);
  void add(const Piece& piece);
  /// Sends what the last leg does to another peer too, so that it is packed once.
  void send_again(int peer);

  /// Memory that lasts as long as the stages do.
  std::byte* scratch(Index bytes);
  /// Says that the stages so far have no more use for their scratch.
  void reuse_scratch() { scratch_in_use_ = 0; }

  Stages finish();

 private:
  void end_leg();

  const Plan& flat_;
  Pool& pool_;
  Stages stages_;
  Leg leg_;
  Legs* legs_ = nullptr;  ///< Which `leg_` goes to, while it is being written.
  RecycledVector<Index> scratch_bytes_;
  std::size_t scratch_in_use_ = 0;
};

}  // namespace riffle::detail
