#pragma once

#include <riffle/box_route.hpp>

#include "comm/src/plan/boxes.hpp"
#include "core/src/subject.hpp"

namespace riffle::detail {

/// One end of a copy. It travels as bytes, to the rank that has the source.
struct CopyEnd {
  Cells box;
  Turn turn;  ///< For the data that leaves from this end.
  bool is_turned;
  bool is_negated;
  int array;
  int peer;
  Index number;  ///< The copy's place in the list of the rank that wants it.
};

/// One kind of end on this rank.
struct CopyEnds {
  std::vector<Cells> boxes_of(int array) const;
  /// After `list` is complete.
  void index();

  std::vector<CopyEnd> list;          ///< By ascending peer, and then by number.
  std::vector<std::size_t> by_array;  ///< Their places in that list.
};

/// What a `BoxRoute` knows. Empty copies are left out.
struct BoxRouteState : Subject {
  CopyEnds sources;
  CopyEnds targets;
  std::vector<int> neighbours;
  std::uint64_t made_by = 0;  ///< The number of the call that built it,
  std::uint64_t made_in = 0;  ///< and the id of that call's group.
  int rank = 0;
  int ranks = 0;
};

}  // namespace riffle::detail
