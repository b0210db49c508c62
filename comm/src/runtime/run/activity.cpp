#include "comm/src/runtime/run/activity.hpp"

#include <cstdio>

#include "comm/src/agreement/signature/explanation.hpp"

namespace riffle::detail {
namespace {

// As shares of the timeout. Peers are asked before the warning, which can then name ranks.
constexpr double late_after_share = 0.02;
constexpr double overdue_after = 0.05;
constexpr double warning_after = 0.1;
/// Whatever the timeout, a peer is late after this, and may be in another call.
constexpr Seconds late_after(0.25);
/// Those that have answered are asked again once the wait has grown by this share.
constexpr double inquiry_growth = 0.125;
/// Any one of them can show a mismatch, so no more peers than this are asked at a time.
constexpr std::size_t most_asked = 8;
/// A rank that has waited for less than this is about to go on, and leaves questions for later.
constexpr Seconds answers_after(0.001);
/// Long enough for a rank to find a mismatch for itself, and for data that is on its way to arrive.
constexpr Seconds notices_after(0.02);
/// From this share of the timeout on, a rank waits for its own. Those that give up now have been
/// waiting as long as it has, and its own message says for whom.
constexpr double notices_until = 0.5;
/// A list of ranks is cut short at about two lines.
constexpr std::size_t longest_list = 200;

/// As in "rank 3" or "ranks 1, 4-7".
std::string list_ranks(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::string list = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (list.size() > longest_list) return text(list, ", ... (", ranks.size(), " in all)");
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    list += text(first > 0 ? ", " : "", ranks[first], last > first ? text('-', ranks[last]) : "");
  }
  return list;
}

std::string in_words(bool has_verdict, const std::vector<int>& ranks) {
  if (has_verdict) {
    return ranks.empty() ? "every rank has made the call, but the data has stopped moving"
                         : text("data is still to go to or come from ", list_ranks(ranks));
  }
  return ranks.empty() ? "the ranks that it is waiting for have made the call, but are waiting too"
                       : text("nothing has been heard from ", list_ranks(ranks));
}

bool is_handling_mismatch() {
  try {
    throw;
  } catch (const Mismatch&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

void DisposeOfActivity::operator()(Activity* activity) const {
  if (!activity->is_abandoned()) delete activity;
}

std::string Activity::describe() const {
  return sequence() == 0 ? call_->context() : text(call_->context(), " (call ", sequence(), ")");
}

Statement Activity::statement() const {
  Statement mine{first_protocol_, 0, call_->identity.facts.signature()};
  mine.signature.header = invocation_.stamp(mine.signature);
  return mine;
}

void Activity::take_part_in_inquiries(Seconds waited) {
  Inquiries& inquiries = group_.connections.inquiries;
  const Seconds period = std::min(late_after, call_->timeout * late_after_share);
  if (waited < period) next_inquiry_ = period;
  if (waited < std::min(period, answers_after)) return;
  const Statement mine = statement();
  if (inquiries.has_questions()) inquiries.answer(mine, [&] { return stall().ranks; });
  if (const Statement* const theirs = inquiries.contradiction_of(mine)) {
    const auto account = [](const Signature& s) { return Account::of(s.rank, s.header, &s); };
    throw Mismatch(
        describe_difference(account(mine.signature), account(theirs->signature), call_->labels()));
  }
  if (waited < next_inquiry_) return;
  next_inquiry_ = waited + std::max(period, waited * inquiry_growth);
  if (sequence() == 0) return inquire();
  const std::vector<int> awaited = stall().ranks;
  for (std::size_t i = 0; i < std::min(awaited.size(), most_asked); ++i) {
    inquiries.ask(awaited[i], mine);
  }
}

std::string Activity::reason_for_stall() {
  const Stall found = stall();
  const Inquiries& inquiries = group_.connections.inquiries;
  return in_words(found.has_verdict,
                  found.has_verdict || sequence() == 0
                      ? found.ranks
                      : inquiries.culprits(static_cast<std::uint32_t>(sequence()), found.ranks)) +
         found.advice;
}

void Activity::watch(Seconds waited) {
  const Seconds timeout = call_->timeout;
  heed_interruption(waited);
  group_.connections.inquiries.collect();
  take_part_in_inquiries(waited);
  if (waited > timeout) {
    throw Timeout(text("no progress for ", timeout.count(), " s; ", reason_for_stall()));
  }
  if (waited > notices_after && waited < timeout * notices_until) heed_notices();
  if (waited > timeout * overdue_after && !std::exchange(is_overdue_, true)) overdue();
  if (waited > timeout * warning_after && !std::exchange(has_warned_, true)) {
    std::fprintf(stderr, "%s: warning: no progress for %.3g s, and will give up after %.4g s; %s\n",
                 describe().c_str(), waited.count(), timeout.count(), reason_for_stall().c_str());
  }
}

// At the end of `launch`, a rank that has failed and caught its error is no reason to stop.
void Activity::heed_notices() {
  const std::map<int, Notice>& notices = group_.connections.notices.collect(group_.connections);
  if (notices.empty() || call_->operation == Operation::finish) return;
  const Stall found = stall();
  const bool needs_all = (call_->identity.whole_group || call_->checked) &&
                         is_collective(call_->operation) &&
                         (!found.has_verdict || found.ranks.empty());
  for (const auto& [rank, notice] : notices) {
    if (needs_all || std::count(found.ranks.begin(), found.ranks.end(), rank) > 0) {
      group_.connections.notices.give_up_for(notice);
    }
  }
}

void Activity::abandon(bool withdraw) noexcept {
  if (std::exchange(is_abandoned_, true)) return;
  call_->keep_tensors();
  cancel(withdraw);
  Notices& notices = group_.connections.notices;
  for (const auto* peers : {&call_->identity.to, &call_->identity.from}) {
    for (const int rank : *peers) notices.concerns(rank);
  }
  keep_for_good(std::shared_ptr<const void>(call_, this));  // So that a leak checker can reach it.
}

void Activity::fail() {
  // Peers find a mismatch for themselves, and that tells them more than a withdrawal would.
  const bool is_first = !group_.failure;
  abandon(!is_first || !is_handling_mismatch());
  if (!is_first) throw;
  try {
    rethrow_with(describe(), text("\nrecent calls on this rank:\n", group_.history.to_string()));
  } catch (...) {
    group_.fail(std::current_exception());
    throw;
  }
}

}  // namespace riffle::detail
