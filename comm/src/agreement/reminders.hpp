#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "comm/src/agreement/signature.hpp"
#include "comm/src/node/queues.hpp"
#include "comm/src/system/mpi.hpp"

namespace riffle::detail {

/// A long message never meets the receive of another call, so both ranks would wait until their
/// timeouts. A reminder is its signature alone, with its number among the signatures between the
/// two, so that the rank which is waiting for that one can compare it.
class Reminders {
 public:
  explicit Reminders(int ranks) : ranks_(ranks) {}

  // These number the signatures that go as MPI messages. The numbers wrap round.
  std::uint32_t count_sent(Channel channel, int to) { return count(channel, 2 * Index{to}); }
  std::uint32_t count_expected(Channel channel, int from) {
    return count(channel, 2 * Index{from} + 1);
  }

  static void send(MPI_Comm control, Channel channel, int to, std::uint32_t number,
                   const Signature& signature);
  /// Null unless it has come.
  const Signature* find(MPI_Comm control, Channel channel, int from, std::uint32_t number);

 private:
  std::uint32_t count(Channel channel, Index place) {
    if (counts_.empty()) counts_.resize(2 * static_cast<std::size_t>(ranks_));
    return ++counts_[place][static_cast<int>(channel)];
  }

  int ranks_;
  std::vector<std::array<std::uint32_t, channels>> counts_;
  std::map<std::tuple<Channel, int, std::uint32_t>, Signature> heard_;
};

}  // namespace riffle::detail
