#pragma once

#include <optional>

#include "unit_tests/support/scenario.hpp"

namespace riffle::test {

/// A random route of any kind, and the same as plain lists, which every rank has for all ranks.
class Traffic {
 public:
  /// Where a row of an output comes from.
  struct Source {
    int rank;
    Index row;
  };

  /// With `for_migration`, only the kinds that `migrate` takes.
  Traffic(Scenario& s, const Group& group, bool for_migration = false);

  Index rows_out(int rank) const { return static_cast<Index>(arrivals[rank].size()); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  const Route& route() const { return *route_; }

  Shape rows_in;
  std::vector<std::vector<Source>> arrivals;

 private:
  enum Listing : std::uint8_t { splits, destinations, pairs };

  void from_lists(Listing listing);
  void from_positions_in_a_sharding();
  void from_ids();
  void from_weights();
  void from_particles(bool as_ghosts);
  void make_ragged();

  /// As a vector or a strided tensor, in either memory, and of either width where `may_narrow`.
  IndexList any_list(const Shape& values, bool may_narrow = true);
  Index rows_between(int sender, int receiver) const;

  Scenario& s_;
  const Group& group_;
  std::vector<Array> lists_;
  std::optional<Route> route_;
};

}  // namespace riffle::test
