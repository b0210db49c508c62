#pragma once

#include <array>

#include "comm/src/agreement/connections.hpp"
#include "comm/src/agreement/verdict.hpp"

namespace riffle::detail {

/// Compares a signature across a large group, in one non-blocking reduction that keeps the two that
/// differ most. If those agree, all do.
class Extremes : public RecycledObject {
 public:
  /// Low and high by header; among equals, the lowest rank.
  using Pair = std::array<Signature, 2>;
  static void offer(const Signature& signature, Pair& kept);

  Extremes(Connections& connections, const Signature& mine);

  void begin(Occasion occasion);
  /// True once the reduction is over, and its result has gone to the verdict.
  bool listen(Verdict& verdict);

 private:
  const Connections& connections_;
  const Signature& mine_;
  Pair kept_{};
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace riffle::detail
