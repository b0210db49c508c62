// The general kernels, which copy any region, fold rows and merge boxes. Blocks take tiles
// from a table of jobs, so one launch serves all tensors and peers of a call.
#include "kernels/src/gpu/addressing.hpp"
#include "kernels/src/gpu/simple_jobs.hpp"
#include "kernels/src/operators.hpp"

namespace riffle::detail::gpu {
namespace {

/// Loads that a thread has in flight.
constexpr int depth = tile_words / block_threads;

__device__ int thread() { return static_cast<int>(threadIdx.x); }

// Neighbouring threads take neighbouring words, so that both narrow and wide rows coalesce.
template <class Word>
__device__ void copy_tile(const Table<CopyJob>& table, const CopyJob& job, Index tile) {
  constexpr Index size = tile_bytes / sizeof(Word);
  const Index end = (tile + 1) * size < job.words ? (tile + 1) * size : job.words;
  for (Index first = tile * size + thread(); first < end; first += tile_words) {
    Index words[depth];
    std::byte* addresses[depth];
    Word values[depth];
    for (int k = 0; k < depth; ++k) {
      const Index word = first + Index{k} * block_threads;
      words[k] = word < end ? word : first;  // Past the end, a thread repeats its first word.
    }
    locate(table, job.from, words, addresses);
    for (int k = 0; k < depth; ++k) values[k] = at(reinterpret_cast<const Word*>(addresses[k]));
    locate(table, job.to, words, addresses);
    for (int k = 0; k < depth; ++k) at(reinterpret_cast<Word*>(addresses[k])) = values[k];
  }
}

__global__ void __launch_bounds__(block_threads) copy_kernel(Table<CopyJob> table) {
  for (Index tile = blockIdx.x; tile < table.tiles; tile += gridDim.x) {
    const CopyJob& job = last_up_to(table.jobs, table.count, &CopyJob::first_tile, tile);
    with_word(job.word_bytes,
              [&](auto word) { copy_tile<decltype(word)>(table, job, tile - job.first_tile); });
  }
}

/// Merges all copies of the row that starts at `entry` into one word of the destination.
template <class T, class Total, class Merge>
__device__ void fold_word(const FoldJob& job, Index entry, Index column, std::byte* to,
                          const Merge& merge) {
  const Index row = row_at(job.rows, entry);
  auto total = static_cast<Total>(at(reinterpret_cast<const T*>(to)));
  for (; entry < job.count && row_at(job.rows, entry) == row; ++entry) {
    const Index word = row_at(job.sources, entry) * job.columns + column;
    total = merge(total, static_cast<Total>(at(reinterpret_cast<const T*>(job.from) + word)));
  }
  at(reinterpret_cast<T*>(to)) = T(total);
}

__global__ void __launch_bounds__(block_threads, 2) fold_kernel(Table<FoldJob> table) {
  for (Index tile = blockIdx.x; tile < table.tiles; tile += gridDim.x) {
    const FoldJob& job = last_up_to(table.jobs, table.count, &FoldJob::first_tile, tile);
    for (int n = thread(); n < tile_words; n += block_threads) {
      const Index item = (tile - job.first_tile) * tile_words + n;
      if (item >= job.count * job.columns) break;
      const Index slow = quotient(item, job.fastest);
      const Index fast = item - slow * job.fastest.value;
      const Index entry = job.down ? fast : slow;
      const Index column = job.down ? slow : fast;
      const Index row = row_at(job.rows, entry);
      if (entry > 0 && row_at(job.rows, entry - 1) == row) continue;
      const Index word[] = {row * job.columns + column};
      std::byte* to[1];
      locate(table, job.to, word, to);
      const bool combined = visit_real(job.numbers, [&](auto number) {
        using T = decltype(number);
        using Total = Running<T>;
        fold_word<T, Total>(job, entry, column, to[0],
                            [op = job.op](Total a, Total b) { return combine(op, a, b); });
      });
      if (combined) continue;
      with_word(job.word_bytes, [&](auto value) {
        using T = decltype(value);
        fold_word<T, T>(job, entry, column, to[0], [](T /*old*/, T copy) { return copy; });
      });
    }
  }
}

template <class T>
__device__ T& word_of(const Table<MergeJob>& table, const Side& side, Index word) {
  const Index words[] = {word};
  std::byte* addresses[1];
  locate(table, side, words, addresses);
  return at(reinterpret_cast<T*>(addresses[0]));
}

/// `last` is the job of the merge's last term.
template <class T>
__device__ void combine_terms(const Table<MergeJob>& table, const MergeJob& last, Index word) {
  using Total = Running<T>;
  T& cell = word_of<T>(table, last.to, word);
  Total total = last.overwrites ? identity_of<Total>(last.op) : static_cast<Total>(cell);
  for (int i = 0; i < last.terms; ++i) {
    const MergeJob& job = *(&last + 1 + i - last.terms);
    auto term = static_cast<Total>(word_of<const T>(table, job.from, word));
    if (job.negates) term = combine<Op::prod>(term, static_cast<Total>(-1));
    total = last.overwrites && i == 0 ? term : combine(last.op, total, term);
  }
  cell = T(total);
}

__global__ void __launch_bounds__(block_threads, 2) merge_kernel(Table<MergeJob> table) {
  for (Index tile = blockIdx.x; tile < table.tiles; tile += gridDim.x) {
    const MergeJob& job = last_up_to(table.jobs, table.count, &MergeJob::first_tile, tile);
    for (int n = thread(); n < tile_words; n += block_threads) {
      const Index word = (tile - job.first_tile) * tile_words + n;
      if (word >= job.words) break;
      const bool combined = visit_real(
          job.numbers, [&](auto number) { combine_terms<decltype(number)>(table, job, word); });
      if (combined) continue;
      with_word(job.word_bytes, [&](auto value) {
        using T = decltype(value);
        word_of<T>(table, job.to, word) = word_of<const T>(table, job.from, word);
      });
    }
  }
}

}  // namespace

void launch(const Table<CopyJob>& table, void* stream) {
  launch_kernel(copy_kernel, table.tiles, table, stream);
}

void launch(const Table<FoldJob>& table, void* stream) {
  launch_kernel(fold_kernel, table.tiles, table, stream);
}

void launch(const Table<MergeJob>& table, void* stream) {
  launch_kernel(merge_kernel, table.tiles, table, stream);
}

void preload_kernels() {
  preload(copy_kernel);
  preload(fold_kernel);
  preload(merge_kernel);
  preload_simple_kernels();
  preload_step_kernels();
}

}  // namespace riffle::detail::gpu
