#pragma once

#include "kernels/src/engine.hpp"
#include "kernels/src/host/lines.hpp"

// Copies between a region whose elements are adjacent across its sequence, such as a `LayoutLeft`
// tensor in row order, and one whose elements are adjacent along it.
namespace riffle::detail::host {

/// The widest element that the transpose takes. Wider ones are most of a cache line by themselves.
inline constexpr Index widest_transposed = 16;
/// The side of the blocks that the transpose is given. Their pages, at both ends, fit in the TLB.
inline constexpr Index block_side = 256;

/// A region's sequence seen as a matrix whose columns are consecutive in memory.
struct Matrix {
  Index pitch = 0;  ///< The bytes of a row. 0 if the region cannot be seen so.
  Index rows = 0;   ///< After this many, the columns continue somewhere else.
};

/// The matrix of whichever end of a copy has one, if transposing it is worth while.
Matrix matrix_of(const Copy& copy);

/// For a copy that has a matrix: the bytes from `offset` up to the start of a row.
Index to_next_row(const Copy& copy, Index offset);

/// Copies `first_row`, and the same window of the rows after it. False, with nothing copied, unless
/// one end is a matrix of that pitch.
bool transpose_rows(const Copy& first_row, const Rows& rows, const LineKernels& kernels);

}  // namespace riffle::detail::host
