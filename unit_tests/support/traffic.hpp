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

  /// For `migrate` only the kinds that it takes, and for ghosts most often `to_ghosts`.
  enum Purpose : std::uint8_t { any, migration, ghosts };
  Traffic(Scenario& s, const Group& group, Purpose purpose = any);

  Index rows_out(int rank) const { return static_cast<Index>(arrivals[rank].size()); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  const Route& route() const { return *route_; }

  Shape rows_in;
  std::vector<std::vector<Source>> arrivals;
  /// For `to_ghosts`: what is added to each coordinate of this rank's arrivals.
  std::vector<double> shifts;
  int axes = 0;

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
