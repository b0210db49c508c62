#pragma once

#include <type_traits>

#include <riffle/types.hpp>

namespace riffle::bench {

/// Past this, the baselines write with streaming stores where they can.
inline constexpr Index large_output = Index{16} << 20;

/// Calls `body(width)` with a compile-time constant for common widths, as code written for one
/// workload would have it.
template <class Body>
void with_width(Index width, const Body& body) {
  switch (width) {
    case 4: return body(std::integral_constant<Index, 4>());
    case 8: return body(std::integral_constant<Index, 8>());
    case 12: return body(std::integral_constant<Index, 12>());
    case 16: return body(std::integral_constant<Index, 16>());
    case 24: return body(std::integral_constant<Index, 24>());
    case 32: return body(std::integral_constant<Index, 32>());
    case 64: return body(std::integral_constant<Index, 64>());
    case 192: return body(std::integral_constant<Index, 192>());
    default: return body(width);
  }
}

}  // namespace riffle::bench
