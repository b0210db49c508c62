// What a call says when it has waited too long.
#include <cstdio>

#include "comm/src/executor/flight.hpp"

namespace riffle::detail {
namespace {

/// As in "rank 3" or "ranks 1, 4-7".
std::string list_ranks(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::string list = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (list.size() > 200) return text(list, ", ... (", ranks.size(), " in all)");
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    list += text(first > 0 ? ", " : "", ranks[first], last > first ? text('-', ranks[last]) : "");
  }
  return list;
}

}  // namespace

std::string Flight::waiting_for() {
  std::vector<int> ranks;
  bool undecided = false;
  for (Agreement* agreement :
       {awaited_, in_group_.get(), static_cast<Agreement*>(with_peers_.get())}) {
    if (agreement == nullptr || agreement->decided()) continue;
    undecided = true;
    for (const int rank : agreement->absent()) ranks.push_back(rank);
  }
  if (!ranks.empty()) return text("nothing has been heard from ", list_ranks(ranks));
  if (undecided) return "some ranks have not made the call; the lowest ranks' messages say which";
  if (call.peers) ranks = call.peers->to;
  for (const auto& transfer : transfers_) {
    if (transfer) transfer->add_awaited(ranks);
  }
  return ranks.empty() ? "every rank has made the call, but the data has stopped moving"
                       : text("data is still to go to or come from ", list_ranks(ranks));
}

void Flight::watch(Seconds waited) {
  if (waited > call.timeout) {
    throw Timeout(text("no progress for ", call.timeout.count(), " s; ", waiting_for()));
  }
  if (waited > call.timeout / 20 && !std::exchange(announced_, true)) {
    for (Agreement* agreement : {awaited_, in_group_.get()}) {
      if (agreement != nullptr) agreement->overdue();
    }
  }
  if (waited > call.timeout / 10 && !std::exchange(warned_, true)) {
    std::fprintf(stderr, "%s: warning: no progress for %.3g s, and will give up after %.4g s; %s\n",
                 context().c_str(), waited.count(), call.timeout.count(), waiting_for().c_str());
  }
}

}  // namespace riffle::detail
