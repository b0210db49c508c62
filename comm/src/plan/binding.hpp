#pragma once

#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// Some tensors lay within these addresses, and those that take their place lie so much further on.
struct Displacement {
  std::uintptr_t begin;
  std::uintptr_t end;
  std::uintptr_t by;  ///< It wraps round.
};

/// Points a host plan at other tensors of the same types, extents and strides. The displacements
/// ascend and do not overlap. Scratch lies in none of them, and so stays where it is.
void bind(Plan& plan, Span<Displacement> displacements);

}  // namespace riffle::detail
