#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/src/gpu/jobs.hpp"

// What the host tells the kernels for the usual shapes: boxes, lists of rows, transposes, and
// merges of boxes. They count in 32 bits. What does not fit them goes to the kernels of jobs.hpp.
namespace riffle::detail::gpu {

/// Words are numbered below this, which is what lets a `SmallDivisor` work without a carry.
inline constexpr Index most_simple_words = Index{1} << 31;

/// Divides a number below 2^31 with one multiplication and a shift.
struct SmallDivisor {
  std::uint32_t magic;
  std::uint32_t shift;

  /// `value` is from 1 to 2^31.
  static SmallDivisor of(Index value);
};

/// A box of up to three axes. Let n be `skip` plus a word's number, p be n over the first extent,
/// and q be p over the second. The word then lies `n steps[0] + p steps[1] + q steps[2]` words from
/// `base`, modulo 2^32. A step is its axis's stride less the span of the axis before, so that no
/// remainder is ever needed.
struct BoxSide {
  std::byte* base;
  std::uint32_t skip;
  SmallDivisor first;
  SmallDivisor second;
  std::uint32_t steps[3];
};

/// A box whose second axis is a list of rows. Its first has one position for `LayoutLeft`, and its
/// third has one for `LayoutRight`.
struct RowsSide {
  BoxSide box;  ///< With a stride of 0 along the list.
  const std::int32_t* rows;
  std::uint32_t count;
  std::uint32_t row_stride;  ///< In bytes.
};

/// What every job starts with.
struct Tiles {
  std::uint32_t first;  ///< The number, within the launch, of the job's first tile.
  std::uint32_t words;
  std::uint16_t word_bytes;
  std::uint16_t size;  ///< The words of a tile.
};

struct BoxJob {
  Tiles tiles;
  BoxSide from;
  BoxSide to;
};

struct RowsJob {
  Tiles tiles;
  bool scatters;  ///< Whether the list is at the destination.
  RowsSide listed;
  BoxSide other;
};

struct TwoListsJob {
  Tiles tiles;
  RowsSide from;
  RowsSide to;
};

/// The words are a matrix with `columns` columns, of which the first `lead` words are not copied.
/// It goes through shared memory in squares of `tile_words`, which are oblong if the matrix is
/// narrow or flat. A side that is `down` has the neighbours in a column adjacent in memory.
struct TransposeJob {
  Tiles tiles;
  bool from_down;
  bool to_down;
  std::uint8_t width_shift;  ///< A square has 2^width_shift columns.
  BoxSide from;
  BoxSide to;
  std::uint32_t columns;
  std::uint32_t lead;
  std::uint32_t squares;
  std::uint32_t squares_across;
  SmallDivisor by_squares_across;
};

struct BoxTerm {
  BoxSide side;
  bool negates;
};

struct BoxMergeJob {
  Tiles tiles;
  int count;             ///< Of the terms.
  const BoxTerm* terms;  ///< In device memory.
  BoxSide to;
  Arithmetic arithmetic;
};

/// The least and the most `width_shift`. A block's threads then cover whole rows, or whole columns.
inline constexpr int narrowest_square = 2;
inline constexpr int widest_square = 8;

/// Up to this many jobs go as a kernel's parameters, of which every vendor allows 4 KiB.
inline constexpr int most_jobs_as_parameters = 30;

/// One launch's jobs: in host memory if they go as parameters, and otherwise in device memory.
template <class Job>
struct SimpleTable {
  const Job* jobs;
  int count;
  Index tiles;
};

void launch(const SimpleTable<BoxJob>& table, void* stream);
void launch(const SimpleTable<RowsJob>& table, void* stream);
void launch(const SimpleTable<TwoListsJob>& table, void* stream);
void launch(const SimpleTable<TransposeJob>& table, void* stream);
void launch(const SimpleTable<BoxMergeJob>& table, void* stream);
void preload_simple_kernels();

}  // namespace riffle::detail::gpu
