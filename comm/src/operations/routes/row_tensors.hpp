#pragma once

#include <riffle/route.hpp>

#include "comm/src/operations/routes/state.hpp"

namespace riffle::detail {

/// The tensors of a call on a route. It is all that knows of `blocked_rows`: checks see the shape
/// that such a tensor stands for, and the plan sees a list of where its rows start.
class RowTensors {
 public:
  /// Makes them the call's, and records the route.
  RowTensors(Call& call, const Route& route, const Tensors& in, const Tensors& out, int dim,
             Lead lead = Lead::both);
  RowTensors(const RowTensors&) = delete;
  RowTensors& operator=(const RowTensors&) = delete;

  /// For checks and facts.
  const Tensors& shapes(bool of_inputs) const;
  /// For the plan, whose builder they are bound to.
  const Tensors& memory(bool of_inputs) const;
  /// A list of `count` of the route's rows, as it applies to one tensor, or to all.
  RowList rows_of(const ConstTensor& given, RowList rows, Index count) const;
  ListedRows rows_of(bool of_inputs, RowList rows, Index count) const;
  /// Both ends, of which the inputs are the leaving one unless rows go `back`.
  RouteRows rows_of(const RouteEnds& ends, bool back) const;

  /// Has the plan add the route's shifts to these positions.
  void add_shifts(const ConstTensor& positions) const;

  const RouteState& route;
  const ListEngine lists;

 private:
  struct Kept;
  struct Unblocked {
    std::array<Tensors, 2> shapes;
    std::array<Tensors, 2> memory;
  };

  Kept& kept() const;

  Call& call_;
  const Route& handle_;
  int dim_;
  std::optional<Unblocked> unblocked_;  ///< Only if some tensor is blocked.
  mutable Kept* kept_ = nullptr;
};

}  // namespace riffle::detail
