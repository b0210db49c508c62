#pragma once

#include <optional>
#include <tuple>

#include "comm/src/agreement/signature.hpp"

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
  /// `common` is what the whole group must agree on, or null.
  void begin(const Signature* common, Occasion occasion) {
    common_ = common;
    occasion_ = occasion;
    witness_.reset();
    difference_.reset();
  }

  /// False if `theirs` differs from what was expected of them.
  bool hear(const Signature& expected, const Party& theirs) {
    const Header header = occasion_.stamp(expected);
    if (conflict(header, theirs.header)) {
      const Signature* const own = header.shape == expected.header.shape ? &expected : nullptr;
      record({Party::behind(header, expected.rank, own), theirs, &expected != common_});
      return false;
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

  /// Whether there is a difference with a rank that is already moving data. The group cannot
  /// recover from that, so there is no need to hear the rest.
  bool is_fatal() const { return difference_ && is_fatal(*difference_); }

 private:
  static bool is_fatal(const Difference& difference) {
    return difference.first.header.purpose == Purpose::moving ||
           difference.second.header.purpose == Purpose::moving;
  }

  // A rank with no elements agrees with any shape, but the others must still agree with each other.
  void hear_shape(const Party& theirs) {
    if (theirs.header.shape == 0) return;
    if (witness_) return compare(*witness_, theirs);
    witness_ = theirs;
  }

  // The choice does not depend on who was heard first.
  void record(const Difference& found) {
    const auto key = [](const Difference& d) {
      return std::tuple(!is_fatal(d), d.between_peers, d.first.rank + d.second.rank);
    };
    if (!difference_ || key(found) < key(*difference_)) difference_ = found;
  }

  const Signature* common_ = nullptr;
  Occasion occasion_;
  std::optional<Party> witness_;
  std::optional<Difference> difference_;
};

}  // namespace riffle::detail
