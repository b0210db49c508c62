#pragma once

// Device code that the kernels of simple_jobs.hpp share.
#include "kernels/src/gpu/addressing.hpp"
#include "kernels/src/gpu/simple_jobs.hpp"

namespace riffle::detail::gpu {

using Count = std::uint32_t;

template <class Job>
struct JobsInParameters {
  static constexpr bool are_parameters = true;

  __device__ const Job& operator[](int i) const { return jobs[i]; }
  __device__ Count first_tile(int i) const { return first_tiles[i]; }

  int count;
  Count tiles;
  /// Side by side, since each cache line that the search touches adds to a short kernel's time.
  Count first_tiles[most_jobs_as_parameters];
  Job jobs[most_jobs_as_parameters];
};

template <class Job>
struct JobsInMemory {
  static constexpr bool are_parameters = false;

  __device__ const Job& operator[](int i) const { return at(jobs + i); }
  __device__ Count first_tile(int i) const { return at(jobs + i).tiles.first; }

  int count;
  Count tiles;
  const Job* jobs;
};

/// Calls `body(job, tile within the job)` for each tile of this block.
template <class Jobs, class Body>
__device__ void for_each_tile(const Jobs& jobs, const Body& body) {
  for (Count tile = blockIdx.x; tile < jobs.tiles; tile += gridDim.x) {
    int found = 0;
    for (int left = jobs.count; left > 1; left -= left / 2) {
      if (jobs.first_tile(found + left / 2) <= tile) found += left / 2;
    }
    const auto job = jobs[found];
    body(job, tile - job.tiles.first);
  }
}

__device__ inline Count smaller(Count a, Count b) { return a < b ? a : b; }

__device__ inline Count divide(Count n, SmallDivisor divisor) {
  return (__umulhi(n, divisor.magic) + n) >> divisor.shift;
}

/// Where a word lies. For a list, `row` has been loaded, but is not needed until `address`.
struct Position {
  Count offset;
  Count row;
};

__device__ inline Position find(const BoxSide& side, Count word) {
  const Count n = side.skip + word;
  const Count p = divide(n, side.first);
  return {n * side.steps[0] + p * side.steps[1] + divide(p, side.second) * side.steps[2], 0};
}

__device__ inline Position find(const RowsSide& side, Count word) {
  const Count p = divide(side.box.skip + word, side.box.first);
  const Count entry = p - divide(p, side.box.second) * side.count;
  return {find(side.box, word).offset, static_cast<Count>(at(side.rows + entry))};
}

template <class Word>
__device__ Word* address(const BoxSide& side, Position position) {
  return reinterpret_cast<Word*>(side.base) + position.offset;
}

template <class Word>
__device__ Word* address(const RowsSide& side, Position position) {
  std::byte* const row = side.box.base + std::uint64_t{position.row} * side.row_stride;
  return reinterpret_cast<Word*>(row) + position.offset;
}

template <class Job>
void launch_either(void (*with_parameters)(JobsInParameters<Job>),
                   void (*with_memory)(JobsInMemory<Job>), const SimpleTable<Job>& table,
                   void* stream) {
  const auto tiles = static_cast<Count>(table.tiles);
  if (table.count > most_jobs_as_parameters) {
    return launch_kernel(with_memory, tiles, {table.count, tiles, table.jobs}, stream);
  }
  JobsInParameters<Job> jobs{table.count, tiles, {}, {}};
  std::copy_n(table.jobs, table.count, jobs.jobs);
  for (int i = 0; i < table.count; ++i) jobs.first_tiles[i] = table.jobs[i].tiles.first;
  launch_kernel(with_parameters, tiles, jobs, stream);
}

}  // namespace riffle::detail::gpu
