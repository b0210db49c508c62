#pragma once

#include <atomic>
#include <optional>

#include <riffle/types.hpp>

namespace riffle::detail {

/// Decides who copies a parcel that has been lent, and not packed. Its reader may borrow all that
/// is left, and read that from the writer's own memory. Until then, its writer may recall a stretch
/// at a time, and pack it. Either finishes what it has won without leaving the library, so neither
/// ever waits for the other to make a further call.
///
/// Reading happens before the writer's memory changes by release and acquire on giving back.
class Offer {
 public:
  /// Before the letter is posted.
  void reset(bool is_lent) { word_.store(word(is_lent ? open : closed, 0), relaxed); }

  // For the writer, which has packed all before `from`.
  /// False if the reader has been quicker.
  bool recall(Index from, Index to) { return change(from, word(open, to)); }
  bool recall_the_rest(Index from) { return change(from, word(closed, 0)); }
  /// How far the reader came, once it has given the parcel back. The writer must pack the rest.
  std::optional<Index> returned() const {
    const Index now = word_.load(std::memory_order_acquire);
    return now % stages == given_back ? std::optional(now / stages) : std::nullopt;
  }

  // For the reader, which has unpacked all before `from`.
  bool is_open() const { return word_.load(relaxed) % stages == open; }
  /// False unless all from there on is still on offer.
  bool borrow(Index from) { return change(from, word(borrowed, from)); }
  void give_back(Index taken) { word_.store(word(given_back, taken), std::memory_order_release); }

 private:
  enum Stage : std::uint8_t { closed, open, borrowed, given_back };
  static constexpr Index stages = 4;
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  static Index word(Stage stage, Index offset) { return offset * stages + stage; }

  // Looking first keeps a rank that polls from taking the cache line away from the other.
  bool change(Index from, Index next) {
    Index expected = word(open, from);
    return word_.load(relaxed) == expected && word_.compare_exchange_strong(expected, next);
  }

  std::atomic<Index> word_;
};

}  // namespace riffle::detail
