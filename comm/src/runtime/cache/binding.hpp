#pragma once

#include "comm/src/runtime/call/request.hpp"

namespace riffle::detail {

class Run;

/// Points a run at other tensors of the same types, extents and strides.
///
/// Tensors whose ranges of addresses cross form a cluster, and must move together. Clusters must
/// stay apart. Then all that the call has found out about overlaps still holds.
class Binding {
 public:
  explicit Binding(const Request& request);

  /// False, with nothing changed, if the run cannot serve those tensors.
  bool bind(const Request& request, Run& run);

 private:
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t bytes;
    std::size_t tensor;  ///< Its place in the request.
    std::size_t cluster;
  };
  struct Cluster {
    std::uintptr_t begin;
    std::uintptr_t bytes;
    std::uintptr_t by;  ///< How far it is about to move. It wraps round.
  };
  struct Place {
    std::byte** address;
    std::size_t cluster;
  };

  void find_places(Run& run);
  bool find_moves(const Request& request);
  bool stay_apart() const;

  SmallVector<Range, 2> ranges_;  ///< Of the tensors that have elements.
  // These are found on the first move, so that a call which is not repeated spends nothing on them.
  SmallVector<Cluster, 2> clusters_;
  RecycledVector<Place> places_;
  bool can_move_ = true;
};

}  // namespace riffle::detail
