// The general kernel, which copies any region. Blocks take tiles from a table of jobs, so one
// launch serves all tensors and peers of a call.
#include "kernels/src/gpu/addressing.hpp"
#include "kernels/src/gpu/simple_jobs.hpp"

namespace riffle::detail::gpu {
namespace {

/// Loads that a thread has in flight.
constexpr int depth = tile_words / block_threads;

// Neighbouring threads take neighbouring words, so that both narrow and wide rows coalesce.
template <class Word>
__device__ void copy_tile(const Table<CopyJob>& table, const CopyJob& job, Index tile) {
  const Index size = job.tile_size;
  const Index end = (tile + 1) * size < job.words ? (tile + 1) * size : job.words;
  for (Index first = tile * size + threadIdx.x; first < end; first += tile_words) {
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

}  // namespace

void launch(const Table<CopyJob>& table, void* stream) {
  launch_kernel(copy_kernel, table.tiles, table, stream);
}

void preload_kernels() {
  preload(copy_kernel);
  preload_simple_kernels();
  preload_combining_kernels();
  preload_step_kernels();
}

}  // namespace riffle::detail::gpu
