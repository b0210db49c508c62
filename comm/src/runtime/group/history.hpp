#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "comm/src/agreement/signature/operation.hpp"
#include "comm/src/agreement/signature/signature.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {

/// The last few calls of one rank in one group. Always on: a call costs a few stores.
class History {
 public:
  enum State : std::uint8_t { pending, done, failed };

  /// Returns a ticket for `end`.
  std::uint64_t begin(std::uint64_t sequence, Operation operation, Memory memory, Mode mode) {
    entries_[count_ % entries_.size()] = {sequence, 0, 0, operation, memory, mode, pending};
    return count_++;
  }
  /// Adds to what the last call moves.
  void add_bytes(Index out, Index in) {
    Entry& entry = entries_[(count_ - 1) % entries_.size()];
    entry.bytes_out += out;
    entry.bytes_in += in;
  }

  void end(std::uint64_t ticket, State state) {
    if (count_ - ticket <= entries_.size()) entries_[ticket % entries_.size()].state = state;
  }

  /// How many calls have begun.
  std::uint64_t count() const { return count_; }

  std::string to_string() const {
    static constexpr std::array states{"pending", "done", "failed"};
    static constexpr std::array modes{"", " (async)", " (prepared)"};
    std::string lines;
    for (auto i = count_ > entries_.size() ? count_ - entries_.size() : 0; i < count_; ++i) {
      const Entry& entry = entries_[i % entries_.size()];
      lines += text("  ", entry.sequence > 0 ? text("call ", entry.sequence, ": ") : "",
                    name_of(entry.operation), modes[static_cast<int>(entry.mode)], ", ",
                    entry.bytes_out, " B out, ", entry.bytes_in, " B in, ", name_of(entry.memory),
                    ", ", states[entry.state], '\n');
    }
    return lines;
  }

  /// The end of a sentence about what a rank is stuck in.
  std::string of_rank(int rank, int ranks) const {
    return text(" on rank ", rank, " of ", ranks, "\nrecent calls on this rank:\n", to_string());
  }

 private:
  struct Entry {
    std::uint64_t sequence;  ///< 0 for point-to-point calls.
    Index bytes_out;
    Index bytes_in;
    Operation operation;
    Memory memory;
    Mode mode;
    State state;
  };

  std::array<Entry, 8> entries_{};
  std::uint64_t count_ = 0;
};

}  // namespace riffle::detail
