#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

namespace riffle::detail {
struct SumRows;
}

// What the host tells the general GPU kernels, and how it starts them. No vendor or Kokkos header.
namespace riffle::detail::gpu {

inline constexpr int block_threads = 256;
/// The bytes of a long copy that one block takes at a time.
inline constexpr int tile_bytes = 16384;
/// The words that a block has in flight when it copies. A block that combines takes one a thread.
inline constexpr int tile_words = 1024;

/// Divides a non-negative number with one multiplication and a shift.
struct Divisor {
  Index value;
  std::uint64_t magic;
  int shift;

  static Divisor of(Index value);
};

struct Span {
  Index first;
  Index begin;
  Index step;
  Divisor block;
};

/// A list of rows in device memory, as numbers of 64 bits or of 32.
struct RowNumbers {
  const void* data;
  bool wide;
};

struct Axis {
  Divisor extent;
  Index stride;
  RowNumbers rows;  ///< Or null.
  Index first_span;
  Index spans;  ///< Or 0.
};

/// Word w is at `base`, plus a term for each axis from the digits of `skip + w`.
struct Side {
  std::byte* base;
  Index skip;
  int first_axis;
  int axes;
};

struct CopyJob {
  Index first_tile;
  Side from;
  Side to;
  Index words;
  int word_bytes;
  int tile_size;  ///< In words.
};

/// Whether kernels can combine these numbers 16 bytes at a time, and not only one by one.
template <class T>
inline constexpr bool has_wide_words = !std::is_integral_v<T> || std::is_same_v<T, std::uint32_t>;

/// How a kernel combines terms into a word.
struct Arithmetic {
  /// `widest` is the longest access, in bytes, that suits all addresses. Without an operator, the
  /// one term replaces what is there.
  static Arithmetic of(ElementType type, std::optional<Op> op, bool overwrites, int widest);

  int word_bytes;
  Scalar numbers;
  Op op;
  bool overwrites;  ///< Whether to leave out what is there.
};

struct FoldJob {
  Index first_tile;
  const std::byte* from;
  Side to;
  RowNumbers rows;
  RowNumbers sources;
  Index count;
  Index columns;
  Divisor fastest;  ///< `count` if threads go down the rows, else `columns`.
  bool down;
  Arithmetic arithmetic;  ///< If it overwrites, only the last copy of a row counts.
};

/// One term of a merge. Those of one merge are adjacent, and differ only in `from`.
struct MergeJob {
  Index first_tile;
  Side from;
  Side to;
  Index words;
  int terms;     ///< A merge with none still has one job.
  bool negates;  ///< This term.
  Arithmetic arithmetic;
};

/// One launch's work, in device memory.
template <class Job>
struct Table {
  const Job* jobs;
  const Axis* axes;
  const Span* spans;
  int count;
  Index tiles;
};

void launch(const Table<CopyJob>& table, void* stream);
void launch(const Table<FoldJob>& table, void* stream);
void launch(const Table<MergeJob>& table, void* stream);
void launch(const SumRows& job, void* stream);
/// Loads all kernels but those that sort and scan, on the current device.
void preload_kernels();
void preload_combining_kernels();

/// Runs that one of `steps::All` for each index below `size`.
void launch_step(std::size_t number, const void* step, Index size, void* stream);
void preload_step_kernels();

/// A strided list of integers. Without data, entry i is i.
struct IntegerList {
  const std::byte* data;
  Index stride;  ///< In bytes.
  Scalar scalar;
};

/// Sorts entries by key, stably. `keys` must lie in [lowest_key, key_limit), and `values` in
/// [0, value_limit); negative keys go last.
struct SortJob {
  IntegerList keys;
  IntegerList values;
  Index size;
  Index lowest_key;
  Index key_limit;
  Index value_limit;
  Index* sorted_keys;
  Index* sorted_values;
  /// If not null, gets where each key in [0, key_limit + 1] starts. Entries out of range have the
  /// key `key_limit + 1`, and their own number as value.
  Index* starts;
};

/// The bytes of device scratch that `sort` needs.
std::size_t sort_scratch_bytes(const SortJob& job);
void sort(const SortJob& job, std::byte* scratch, void* stream);

/// The same for `scan`, which replaces each entry by the sum of those before it.
std::size_t scan_scratch_bytes(Index size);
void scan(Index* values, Index size, std::byte* scratch, void* stream);

}  // namespace riffle::detail::gpu
