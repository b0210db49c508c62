#pragma once

#include "core/src/region.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail {

/// Where the runs of consecutive real numbers lie in a box, for host or device code.
struct Runs {
  struct Axis {
    Index extent;
    Index stride;  ///< In bytes.
  };

  static Runs of(const Region& box) {
    Runs runs{box.run / real_part(box.type).size, {}};
    for (int axis = 0; axis < box.rank; ++axis)
      runs.axes[axis] = {box.axes[axis].extent, box.axes[axis].stride};
    return runs;
  }

  /// In bytes, for the n-th.
  RIFFLE_DETAIL_ANYWHERE Index start_of(Index n) const {
    Index start = 0;
    // A pointer into `axes` would make a kernel copy its parameters to each thread's stack.
    for (int i = 0; n != 0 && i < max_rank; ++i) {
      start += n % axes[i].extent * axes[i].stride;
      n /= axes[i].extent;
    }
    return start;
  }

  Index numbers;  ///< In each.
  Axis axes[max_rank];
};

}  // namespace riffle::detail
