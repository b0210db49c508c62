#pragma once

#include <atomic>
#include <cstdint>

#include <riffle/tensor_list.hpp>

#include "core/src/containers.hpp"

namespace riffle::detail {

/// Which fields have migrated since a route was built. The route still names the rows that they had
/// before, so ghosts that it brings would overwrite the particles that have arrived.
///
/// A field is known by its address. To be taken for the route's, it must also have had the route's
/// number of rows when it migrated. Any thread may use this.
class RouteHistory {
 public:
  /// `positions` is the address of those that the route was found from, or null.
  RouteHistory(Index rows, const void* positions);
  RouteHistory(const RouteHistory&) = delete;
  RouteHistory& operator=(const RouteHistory&) = delete;
  ~RouteHistory();

  /// For a migration along this route that moves some of this rank's rows. Fields may follow the
  /// first ones later, so a route that has been built since those migrated is up to date.
  void note_migration(const Tensors& fields);

  /// Throws `InvalidArgument` if one of the fields has migrated. With `has_positions`, the same if
  /// the route's own positions have, since they may have been copied to make room for the ghosts.
  void require_current(const Tensors& fields, bool has_positions) const {
    if (any_has_migrated_.load(std::memory_order_relaxed)) check(fields, has_positions);
  }

  /// For when the memory of a field has been freed, and may come back as another's.
  static void forget(const void* field);

 private:
  void check(const Tensors& fields, bool has_positions) const;
  bool has_migrated(const void* field) const;

  Index rows_;
  const void* positions_;
  std::uint64_t built_at_;
  std::uint64_t first_migration_at_ = 0;
  RecycledVector<const void*> migrated_;
  std::atomic<bool> any_has_migrated_{false};
};

}  // namespace riffle::detail
