#pragma once

#include <array>
#include <cstddef>

#include "kernels/src/engine.hpp"

namespace riffle::detail::host {

/// The part of a region, from some offset on, that three plain loops can cover.
struct Patch {
  struct Level {
    Index count = 1;
    Index stride = 0;
    RowList rows;  ///< If set, item i is `rows[i] - rows[0]` strides from the first.
  };

  std::byte* first = nullptr;
  /// Consecutive bytes, then lines of them, then planes of lines.
  std::array<Level, 3> levels;
};

Patch patch_at(const Place& place, Index offset);

/// Cuts both patches down to one shape of at most `limit` bytes, and returns its size.
Index match(Patch& a, Patch& b, Index limit);

}  // namespace riffle::detail::host
