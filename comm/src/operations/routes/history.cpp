#include "comm/src/operations/routes/history.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include <riffle/detail/for_bindings.hpp>

#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

struct LiveRoutes {
  using Entry = std::pair<Index, RouteHistory*>;

  std::mutex mutex;
  std::set<Entry, std::less<>, Recycling<Entry>> by_rows;
  std::uint64_t clock = 0;
};

/// Never destroyed, since a route may be.
LiveRoutes& live_routes() {
  static auto& all = *new LiveRoutes;
  return all;
}

}  // namespace

RouteHistory::RouteHistory(Index rows, const void* positions) : rows_(rows), positions_(positions) {
  LiveRoutes& live = live_routes();
  const std::lock_guard lock(live.mutex);
  built_at_ = ++live.clock;
  live.by_rows.emplace(rows_, this);
}

RouteHistory::~RouteHistory() {
  LiveRoutes& live = live_routes();
  const std::lock_guard lock(live.mutex);
  live.by_rows.erase({rows_, this});
}

bool RouteHistory::has_migrated(const void* field) const {
  return std::find(migrated_.begin(), migrated_.end(), field) != migrated_.end();
}

void RouteHistory::note_migration(const Tensors& fields) {
  LiveRoutes& live = live_routes();
  const std::lock_guard lock(live.mutex);
  if (first_migration_at_ == 0) first_migration_at_ = ++live.clock;
  for (auto it = live.by_rows.lower_bound(LiveRoutes::Entry(rows_, nullptr));
       it != live.by_rows.end() && it->first == rows_; ++it) {
    RouteHistory& other = *it->second;
    const auto is_its_positions = [&](const ConstTensor& field) {
      return field.size() > 0 && field.data() == other.positions_;
    };
    const bool is_outdated = other.built_at_ < first_migration_at_ ||
                             std::any_of(fields.begin(), fields.end(), is_its_positions);
    if (&other == this || !is_outdated) continue;
    for (const ConstTensor& field : fields) {
      if (field.size() > 0 && !other.has_migrated(field.data()))
        other.migrated_.push_back(field.data());
    }
    other.any_has_migrated_.store(true, std::memory_order_relaxed);
  }
}

void RouteHistory::check(const Tensors& fields, bool has_positions) const {
  const std::lock_guard lock(live_routes().mutex);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!has_migrated(fields[i].data()) && !(i == 0 && has_positions && has_migrated(positions_)))
      continue;
    reject(name_of("tensor", i, fields[i]),
           " has migrated since the route was built, which still has the ", rows_,
           " rows from before. Build the route again after migrate, and prepare its calls again");
  }
}

void RouteHistory::forget(const void* field) {
  LiveRoutes& live = live_routes();
  const std::lock_guard lock(live.mutex);
  for (const auto& [rows, route] : live.by_rows) {
    auto& fields = route->migrated_;
    fields.erase(std::remove(fields.begin(), fields.end(), field), fields.end());
  }
}

void forget_migration_of(const void* field) { RouteHistory::forget(field); }

}  // namespace riffle::detail
