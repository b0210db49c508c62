#pragma once

#include "comm/src/agreement/comparison.hpp"
#include "comm/src/stages/relay.hpp"

namespace riffle::detail {

/// Carries the bundles of one of a relay's rounds, with the headers of that round's comparison.
///
/// A receiver does not know how long a bundle is. So one that is too long for a short message goes
/// in a message of its own, and only its length goes with the header.
class Bundles {
 public:
  Bundles(Connections& connections, Comparison& comparison, const Round& round, Pool& pool);

  /// After the comparison has begun, and before it posts: sends what the relay holds for this
  /// round.
  void send(Relay& relay);
  /// Gives the relay those that have come and agreed. Done once it has all.
  Progress receive(Relay& relay);
  /// Whether it may send again.
  bool delivered();
  void add_awaited(std::vector<int>& ranks) const;
  void cancel() noexcept;

 private:
  /// One hop, and its long bundle if it has one.
  struct End {
    /// Returns room for a bundle.
    std::byte* grow(Index length, Pool& pool);

    int peer;
    std::size_t place;     ///< Among the comparison's peers of its kind.
    Pool::Lease buffer{};  // NOLINT(readability-redundant-member-init)
    Index room = 0;
    Index bytes = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    bool is_done = false;
  };

  /// Empty until it has come whole.
  std::optional<Span<std::byte>> bundle_from(End& in);

  Connections& connections_;
  Comparison& comparison_;
  const Round& round_;
  Pool& pool_;
  RecycledVector<End> out_;
  RecycledVector<End> in_;
};

}  // namespace riffle::detail
