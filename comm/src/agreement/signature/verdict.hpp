#pragma once

#include <optional>
#include <tuple>

#include "comm/src/agreement/signature/signature.hpp"

namespace riffle::detail {

/// A rank, and what it says of a call.
struct Party {
  /// For a header that has come from `peer`, which may be handing on another rank's.
  static Party behind(const Header& header, int peer, const Signature* signature) {
    return {header.sequence != 0 ? static_cast<int>(header.remark) : peer, header, signature};
  }

  int rank;
  Header header;
  const Signature* signature;  ///< Null if only the header is at hand.
};

struct Difference {
  Party first;
  Party second;
  /// Whether `first` is what this rank expects of one peer in particular.
  bool between_peers;
};

/// Collects what ranks say of a call, and keeps the difference that is best to report.
class Verdict {
 public:
  /// `common` is what the whole group must agree on, or null. It borrows both.
  void begin(const Signature* common, const Invocation& invocation) {
    common_ = common;
    invocation_ = &invocation;
    witness_.reset();
    difference_.reset();
    flags_ = 0;
  }

  /// False if `theirs` differs from what was expected of them. In an opening, that only raises a
  /// flag.
  bool hear(const Signature& expected, const Party& theirs) {
    const Header header = invocation_->stamp(expected);
    flags_ |= theirs.header.flags;
    if (conflict(header, theirs.header)) {
      const Signature* const own = header.shape == expected.header.shape ? &expected : nullptr;
      return !record({Party::behind(header, expected.rank, own), theirs, &expected != common_});
    }
    if (header.shape != theirs.header.shape && &expected == common_) hear_shape(theirs);
    return true;
  }

  void compare(const Party& first, const Party& second) {
    if (conflict(first.header, second.header)) record({first, second, false});
  }

  const Difference* difference() const { return difference_ ? &*difference_ : nullptr; }

  /// On a rank with no elements: the first that it has heard from which has some.
  const Party* witness() const { return witness_ ? &*witness_ : nullptr; }

  /// All that it has heard.
  std::uint8_t flags() const { return flags_; }

  /// Whether there is a difference from which the group cannot recover, since a rank is not merely
  /// checking. There is then no need to hear the rest.
  bool is_fatal() const { return difference_ && is_fatal(*difference_); }

 private:
  static bool is_fatal(const Difference& difference) {
    return protocol_of(difference.first.header.purpose) != Protocol::check ||
           protocol_of(difference.second.header.purpose) != Protocol::check;
  }

  // A rank with no elements agrees with any shape, but the others must still agree with each other.
  void hear_shape(const Party& theirs) {
    if (theirs.header.shape == 0) return;
    if (witness_) return compare(*witness_, theirs);
    witness_ = theirs;
  }

  // The choice does not depend on who was heard first. False if it is only flagged.
  bool record(const Difference& found) {
    const Header& a = found.first.header;
    const Header& b = found.second.header;
    if (a.purpose == Purpose::opening && b.purpose == a.purpose && b.sequence == a.sequence) {
      flags_ |= trouble_flag;
      return false;
    }
    const auto key = [](const Difference& d) {
      return std::tuple(!is_fatal(d), d.between_peers, d.first.rank + d.second.rank);
    };
    if (!difference_ || key(found) < key(*difference_)) difference_ = found;
    return true;
  }

  const Signature* common_ = nullptr;
  const Invocation* invocation_ = nullptr;
  std::optional<Party> witness_;
  std::optional<Difference> difference_;
  std::uint8_t flags_ = 0;
};

}  // namespace riffle::detail
