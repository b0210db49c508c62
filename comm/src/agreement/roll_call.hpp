#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace riffle::detail {

struct GroupState;

/// Finds out who is missing from a stalled collective, which a reduction cannot tell. Ranks that
/// have waited long say so to the first few ranks, of which some are likely to be waiting too.
class RollCall {
 public:
  void announce(const GroupState& group, std::uint64_t sequence);
  /// Exact for ranks on this node. For others, those that have not announced, if this rank listens.
  std::vector<int> absent(const GroupState& group, std::uint64_t sequence);

 private:
  std::map<int, std::uint64_t> heard_;
};

}  // namespace riffle::detail
