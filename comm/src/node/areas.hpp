#pragma once

#include <cstddef>

#include <riffle/types.hpp>

namespace riffle::detail {

/// What different ranks write is kept this far apart, since processors fetch cache lines in pairs.
inline constexpr Index sharing_distance = 128;

/// A stretch of shared memory for each rank of a node.
struct Areas {
  std::byte* of(int local_rank) const { return first + local_rank * stride; }
  /// What is left of each area after that many bytes.
  Areas after(Index bytes) const { return {first + bytes, stride}; }

  std::byte* first;
  Index stride;
};

}  // namespace riffle::detail
