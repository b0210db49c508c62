#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace riffle::detail {

struct Connections;

/// Finds out who is missing from a stalled collective, which a reduction cannot tell. Ranks that
/// have waited long say so to the first few ranks, of which some are likely to be waiting too.
class RollCall {
 public:
  void announce(const Connections& connections, std::uint64_t sequence);
  /// If this rank listens, adds those that have not announced, and that write it no entries.
  void add_absent(const Connections& connections, std::uint64_t sequence, std::vector<int>& ranks);

 private:
  std::map<int, std::uint64_t> heard_;
};

}  // namespace riffle::detail
