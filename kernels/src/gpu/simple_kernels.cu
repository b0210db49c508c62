// The kernels for boxes, lists of rows and transposes. A block finds the job that its tile belongs
// to, so one launch of each serves all tensors and peers of a call.
#include "kernels/src/gpu/simple_addressing.hpp"

namespace riffle::detail::gpu {
namespace {

/// Calls `body(job, tile within the job, a word of the job's width)` for each tile of this block.
template <class Jobs, class Body>
__device__ void for_each_tile_of_words(const Jobs& jobs, const Body& body) {
  for_each_tile(jobs, [&](const auto& job, Count tile) {
    with_word(job.tiles.word_bytes, [&](auto word) { body(job, tile, word); });
  });
}

// Neighbouring threads take neighbouring words, so that both narrow and wide rows coalesce. Each
// step is a loop of its own, so that a thread's loads are all in flight before it needs the first.
// Past the end a thread loads the last word again, which spares the loads a branch.
template <class Word, class From, class To>
__device__ void copy_words(const From& from, const To& to, Tiles tiles, Count tile) {
  constexpr Count depth = 4;
  const Count size = tiles.size;
  const Count end = smaller((tile + 1) * size, tiles.words);
  RIFFLE_GPU_KEEP_LOOP
  for (Count first = tile * size + threadIdx.x; first < end; first += depth * block_threads) {
    const auto word = [&](Count k) { return smaller(first + k * block_threads, end - 1); };
    Position positions[depth];
    Word values[depth];
    for (Count k = 0; k < depth; ++k) positions[k] = find(from, word(k));
    for (Count k = 0; k < depth; ++k) values[k] = at(address<const Word>(from, positions[k]));
    for (Count k = 0; k < depth; ++k) positions[k] = find(to, word(k));
    for (Count k = 0; k < depth; ++k) {
      Word* const target = address<Word>(to, positions[k]);
      if (first + k * block_threads < end) at(target) = values[k];
    }
  }
}

template <class Jobs>
__global__ void __launch_bounds__(block_threads) box_kernel(const Jobs jobs) {
  for_each_tile_of_words(jobs, [](const BoxJob& job, Count tile, auto word) {
    copy_words<decltype(word)>(job.from, job.to, job.tiles, tile);
  });
}

template <class Jobs>
__global__ void __launch_bounds__(block_threads) rows_kernel(const Jobs jobs) {
  for_each_tile_of_words(jobs, [](const RowsJob& job, Count tile, auto word) {
    using Word = decltype(word);
    if (job.scatters) {
      copy_words<Word>(job.other, job.listed, job.tiles, tile);
    } else {
      copy_words<Word>(job.listed, job.other, job.tiles, tile);
    }
  });
}

template <class Jobs>
__global__ void __launch_bounds__(block_threads) two_lists_kernel(const Jobs jobs) {
  for_each_tile_of_words(jobs, [](const TwoListsJob& job, Count tile, auto word) {
    copy_words<decltype(word)>(job.from, job.to, job.tiles, tile);
  });
}

constexpr Count cells_per_thread = tile_words / block_threads;
constexpr int square_shift = 10;
static_assert(tile_words == 1 << square_shift && block_threads == 1 << widest_square);

/// A thread's cells of a square, on a side that goes along its rows or down its columns.
struct Walk {
  __device__ Walk(const TransposeJob& job, bool down) {
    const int shift = down ? square_shift - job.width_shift : job.width_shift;
    const Count fast = threadIdx.x & ((1U << shift) - 1);
    const Count slow = threadIdx.x >> shift;
    const Count step = Count{block_threads} >> shift;
    const Count row = down ? fast : slow;
    const Count pitch = (1U << job.width_shift) + 1;  // An odd pitch avoids bank conflicts.
    column = down ? slow : fast;
    column_step = down ? step : 0;
    word = row * job.columns + column - job.lead;
    word_step = down ? step : step * job.columns;
    cell = row * pitch + column;
    cell_step = down ? step : step * pitch;
  }

  Count column, column_step;
  Count word, word_step;  ///< Before the job's first word, these wrap round to beyond its last.
  Count cell, cell_step;
};

template <class Word>
__device__ void transpose_squares(const TransposeJob& job, Count tile, Word* shared) {
  constexpr Count size = tile_bytes / (tile_words * sizeof(Word));
  const Walk in(job, job.from_down);
  const Walk out(job, job.to_down);
  const Count last_word = job.tiles.words - 1;
  RIFFLE_GPU_KEEP_LOOP
  for (Count square = tile * size; square < smaller((tile + 1) * size, job.squares); ++square) {
    const Count band = divide(square, job.by_squares_across);
    const Count left = (square - band * job.squares_across) << job.width_shift;
    const Count corner = (band << (square_shift - job.width_shift)) * job.columns + left;
    Word values[cells_per_thread];
    for (Count k = 0; k < cells_per_thread; ++k) {
      const Count word = smaller(corner + in.word + k * in.word_step, last_word);
      values[k] = at(address<const Word>(job.from, find(job.from, word)));
    }
    for (Count k = 0; k < cells_per_thread; ++k) shared[in.cell + k * in.cell_step] = values[k];
    __syncthreads();
    for (Count k = 0; k < cells_per_thread; ++k) {
      const Count word = corner + out.word + k * out.word_step;
      const Word value = shared[out.cell + k * out.cell_step];
      Word* const target = address<Word>(job.to, find(job.to, smaller(word, last_word)));
      if (word <= last_word && left + out.column + k * out.column_step < job.columns) {
        at(target) = value;
      }
    }
    __syncthreads();
  }
}

// An H100 needs all its threads in flight to pass 90% of a copy. A job from memory takes registers.
template <class Jobs>
__global__ void RIFFLE_GPU_RESIDENT_BLOCKS(Jobs::are_parameters ? 8 : 6)
    transpose_kernel(const Jobs jobs) {
  __shared__ uint4 cells[tile_words + (tile_words >> narrowest_square)];
  void* const shared = cells;
  for_each_tile_of_words(jobs, [&](const TransposeJob& job, Count tile, auto word) {
    transpose_squares(job, tile, static_cast<decltype(word)*>(shared));
  });
}

// An older hipcc does not instantiate a kernel whose address is all that is used.
template __global__ void box_kernel(JobsInParameters<BoxJob>);
template __global__ void box_kernel(JobsInMemory<BoxJob>);
template __global__ void rows_kernel(JobsInParameters<RowsJob>);
template __global__ void rows_kernel(JobsInMemory<RowsJob>);
template __global__ void two_lists_kernel(JobsInParameters<TwoListsJob>);
template __global__ void two_lists_kernel(JobsInMemory<TwoListsJob>);
template __global__ void transpose_kernel(JobsInParameters<TransposeJob>);
template __global__ void transpose_kernel(JobsInMemory<TransposeJob>);

}  // namespace

void launch(const SimpleTable<BoxJob>& table, void* stream) {
  launch_either(box_kernel<JobsInParameters<BoxJob>>, box_kernel<JobsInMemory<BoxJob>>, table,
                stream);
}

void launch(const SimpleTable<RowsJob>& table, void* stream) {
  launch_either(rows_kernel<JobsInParameters<RowsJob>>, rows_kernel<JobsInMemory<RowsJob>>, table,
                stream);
}

void launch(const SimpleTable<TwoListsJob>& table, void* stream) {
  launch_either(two_lists_kernel<JobsInParameters<TwoListsJob>>,
                two_lists_kernel<JobsInMemory<TwoListsJob>>, table, stream);
}

void launch(const SimpleTable<TransposeJob>& table, void* stream) {
  launch_either(transpose_kernel<JobsInParameters<TransposeJob>>,
                transpose_kernel<JobsInMemory<TransposeJob>>, table, stream);
}

void preload_simple_kernels() {
  preload(box_kernel<JobsInParameters<BoxJob>>);
  preload(box_kernel<JobsInMemory<BoxJob>>);
  preload(rows_kernel<JobsInParameters<RowsJob>>);
  preload(rows_kernel<JobsInMemory<RowsJob>>);
  preload(two_lists_kernel<JobsInParameters<TwoListsJob>>);
  preload(two_lists_kernel<JobsInMemory<TwoListsJob>>);
  preload(transpose_kernel<JobsInParameters<TransposeJob>>);
  preload(transpose_kernel<JobsInMemory<TransposeJob>>);
}

}  // namespace riffle::detail::gpu
