#include "comm/src/runtime/group/pending_runs.hpp"

#include "comm/src/runtime/run/activity.hpp"

namespace riffle::detail {
namespace {

/// More than the one run that a call can add, so that runs which nobody waits for cannot pile up.
constexpr std::size_t runs_per_poll = 4;
/// Room for the tasks that a program typically has in flight beside its prepared calls.
constexpr std::size_t spare_places = 64;
/// Far more than a program means to have, and few enough to fit in memory.
constexpr std::size_t most_runs = std::size_t{1} << 17;

}  // namespace

void PendingRuns::require_room(std::size_t runs) const {
  if (runs_.size() + runs <= most_runs) return;
  reject(runs_.size(), " calls are pending, and a group can have at most ", most_runs,
         "; wait for some first");
}

void PendingRuns::reserve_more(std::size_t runs) {
  const std::size_t wanted = runs_.size() + runs + spare_places;
  if (runs_.capacity() < wanted) runs_.reserve(2 * wanted);
}

void PendingRuns::add(std::shared_ptr<PendingActivity> run) {
  if (run->place_among_pending != PendingActivity::nowhere) return;
  run->place_among_pending = runs_.size();
  runs_.push_back(std::move(run));
}

void PendingRuns::remove(PendingActivity& run) {
  const std::size_t place = run.place_among_pending;
  if (place == PendingActivity::nowhere) return;
  runs_.back()->place_among_pending = place;
  run.place_among_pending = PendingActivity::nowhere;
  std::swap(runs_[place], runs_.back());
  runs_.pop_back();
}

void PendingRuns::poll_some() {
  for (std::size_t left = std::min(runs_per_poll, runs_.size()); left > 0 && !empty(); --left) {
    turn_ = turn_ + 1 < runs_.size() ? turn_ + 1 : 0;
    std::shared_ptr(runs_[turn_])->poll_in_passing();
  }
}

void PendingRuns::wait_for_all() {
  while (!empty()) std::shared_ptr(runs_.back())->wait();
}

void PendingRuns::abandon_all() noexcept {
  for (const std::shared_ptr<PendingActivity>& run : runs_) run->abandon(true);
  runs_.clear();
}

}  // namespace riffle::detail
