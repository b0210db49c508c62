#pragma once

#include <functional>

#include "comm/src/agreement/signature/problem.hpp"
#include "comm/src/runtime/call/call.hpp"

namespace riffle::detail {

/// The first step of building a route, a grid or a prepared call: one pass through the rounds of a
/// barrier. They are the same whatever a rank's arguments are, so a rank that has refused its own
/// still takes part, and all learn of that. The pass also brings notes to ranks that do not expect
/// them, and tells every rank which flags any has raised.
class Opening {
 public:
  // `trouble_flag` is the first.
  static constexpr std::uint8_t many_partners = 2;
  static constexpr std::uint8_t on_device = 4;
  static constexpr std::uint8_t other = 8;

  explicit Opening(int me) : me_(me) {}

  void raise(std::uint8_t flag, bool is_so) { flags_ |= is_so ? flag : 0; }
  /// At most one for each rank, which may be this one. It may not be empty.
  void send(int to, Span<std::byte> note);
  /// Gets the notes for this rank, by ascending source.
  std::function<void(int from, Span<std::byte> note)> receive;

  /// Collective. False on all ranks if any has refused, or if any two differ in the call's facts.
  bool run(const std::shared_ptr<Call>& call, std::uint64_t sequence, const Problem& refusal);
  /// After that: whether any rank has raised it.
  bool has(std::uint8_t flag) const { return (flags_ & flag) != 0; }

 private:
  int me_;
  std::uint8_t flags_ = 0;
  RecycledVector<std::byte> parcels_;
};

}  // namespace riffle::detail
