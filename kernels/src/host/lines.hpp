#pragma once

#include <cstddef>
#include <cstdint>

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

namespace riffle::detail::host {

/// Item i is at `base + i * stride`, or at `base + rows[i] * stride` if either list is set.
struct Items {
  std::byte* base;
  Index stride;
  const std::int32_t* rows32;
  const std::int64_t* rows64;
};

/// `count` items of `width` bytes, to be visited in order.
struct Line {
  Items to;
  Items from;
  Index width;
  Index count;
};

using LineKernel = void (*)(const Line&);

/// Items of at most four cache lines, at even steps along four axes, of which the first is
/// innermost. The arrays are plain, since each instruction set must have its own code for all that
/// it uses.
struct Block {
  static constexpr int axes = 4;
  static constexpr Index widest = 256;

  struct End {
    std::byte* first;
    Index strides[axes];  // NOLINT(modernize-avoid-c-arrays)
  };

  End to;
  End from;
  Index width;
  Index counts[axes];  // NOLINT(modernize-avoid-c-arrays)
};

using BlockKernel = void (*)(const Block&);

/// Element j of source i goes to element i of target j. Each source and each target is consecutive.
struct Transpose {
  const std::byte* const* from;
  Index sources;
  std::byte* const* to;
  Index targets;
  Index width;  ///< Of an element, from 1 to 16 bytes.
};

/// Groups of rows of coordinates, and the bounds to compare them with. A row's numbers lie in one
/// run or in several, and the rows of a run follow each other without gaps.
struct Sieve {
  static constexpr int group = 16;
  static constexpr int most_groups = 64;
  static constexpr int widest = 4;
  /// How many entries it may write past the last.
  static constexpr int spare = 8;

  const std::byte* first;
  Index groups;  ///< At most `most_groups`.
  int width;  ///< The numbers of a row in each run, of which only the first `used` are coordinates.
  int used;
  int runs;
  Index run_stride;
  /// For each coordinate. They are numbers that the coordinates' type holds.
  const double* low;
  const double* high;
  /// Gets the rows that are not inside, in order and counted from `first_row`.
  std::int32_t* outside;
  std::int32_t first_row;
};

/// Returns the end of `outside`.
using SieveKernel = std::int32_t* (*)(const Sieve&);

/// Adds `images[i] * periods[i]` to each of so many numbers. False, with nothing changed, if an
/// image is so large that it may be a nudged one.
using ShiftKernel = bool (*)(std::byte* numbers, const std::int32_t* images, const double* periods,
                             Index count);

/// The inner loops, for one instruction set.
struct LineKernels {
  const char* name;
  LineKernel copy;
  /// As `copy`, but never through the C library.
  LineKernel copy_by_loops;
  /// As `copy`, past the cache where that helps. Other threads see it only after `drain`.
  LineKernel stream;
  void (*drain)();
  LineKernel add_floats;
  LineKernel add_doubles;
  void (*copy_transposed)(const Transpose&);
  void (*stream_transposed)(const Transpose&);
  BlockKernel copy_block;
  BlockKernel add_float_block;
  BlockKernel add_double_block;
  SieveKernel sieve_floats;
  SieveKernel sieve_doubles;
  ShiftKernel shift_floats;
  ShiftKernel shift_doubles;

  /// Combines items in order, as numbers of a real type, by `sum`, `min` or `max`.
  LineKernel combining(Op op, Scalar scalar) const;
};

const LineKernels& portable_kernels();
/// Null unless both the build and the processor have AVX2.
const LineKernels* avx2_kernels();
/// The best that this processor runs, unless RIFFLE_SIMD says `portable`.
const LineKernels& line_kernels();

}  // namespace riffle::detail::host
