#pragma once

#include <riffle/half.hpp>
#include <riffle/types.hpp>

namespace riffle::detail {

/// `length` cut into `parts` runs, of which the first `length % parts` get one more.
struct EvenCut {
  RIFFLE_DETAIL_ANYWHERE Index begin(Index part) const {
    const Index large_parts = length % parts;
    return part * (length / parts) + (part < large_parts ? part : large_parts);
  }

  RIFFLE_DETAIL_ANYWHERE Index part_of(Index position) const {
    const Index small = length / parts;
    const Index large_parts = length % parts;
    const Index in_large = large_parts * (small + 1);
    return position < in_large ? position / (small + 1)
                               : large_parts + (position - in_large) / small;
  }

  Index length;
  Index parts;
};

}  // namespace riffle::detail
