#pragma once

#include <map>
#include <optional>
#include <set>

#include "comm/src/node/header.hpp"

namespace riffle::detail {

struct Connections;

/// Tells ranks that are waiting, or will be, that another has given up. They would otherwise learn
/// it only by their own timeouts. No result depends on a notice's arriving.
///
/// Ranks on the node read it from the status. Others get a message: all of a small group, and in a
/// large one the peers of the failed calls, and enough more for the news to spread in log P steps.
class Notices {
 public:
  /// Notes a peer of a call that has been given up.
  void concerns(int rank) { concerned_.insert(rank); }
  /// Posts the notice that this rank is giving up for, if any; or else the one given.
  void post(const Connections& connections, const Notice& own);

  /// By the rank that posted them, all that have come.
  const std::map<int, Notice>& collect(const Connections& connections);
  /// Throws the error that a notice stands for.
  [[noreturn]] void give_up_for(const Notice& notice);

 private:
  std::set<int> concerned_;
  std::map<int, Notice> heard_;
  std::optional<Notice> cause_;
};

}  // namespace riffle::detail
