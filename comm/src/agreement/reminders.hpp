#pragma once

#include <list>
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
  Reminders(const Reminders&) = delete;
  Reminders& operator=(const Reminders&) = delete;
  ~Reminders();

  // These number the signatures that go as MPI messages. The numbers wrap round.
  std::uint32_t count_sent(Channel channel, int to) { return ++count(channel, 2 * Index{to}); }
  std::uint32_t count_expected(MPI_Comm control, Channel channel, int from) {
    // A rank that is always the late one never looks for reminders, and they would pile up.
    if (++expected_ % lifetime == 0) collect(control);
    return ++count(channel, 2 * Index{from} + 1);
  }

  void send(MPI_Comm control, Channel channel, int to, std::uint32_t number,
            const Signature& signature);
  /// Null unless it has come.
  const Signature* find(MPI_Comm control, Channel channel, int from, std::uint32_t number);

 private:
  /// A reminder is forgotten once so many later signatures have been expected of its sender.
  static constexpr std::int32_t lifetime = 1024;

  struct Reminder {
    Channel channel;
    std::uint32_t number;
    Signature signature;
  };
  struct Sent {
    Reminder reminder;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  std::uint32_t& count(Channel channel, Index place) {
    if (counts_.empty()) counts_.resize(2 * static_cast<std::size_t>(ranks_));
    return counts_[place][static_cast<int>(channel)];
  }
  void collect(MPI_Comm control);

  int ranks_;
  std::uint32_t expected_ = 0;
  std::vector<std::array<std::uint32_t, channels>> counts_;
  std::list<Sent> sent_;
  std::map<std::tuple<Channel, int, std::uint32_t>, Signature> heard_;
};

}  // namespace riffle::detail
