// The kernels that fold rows, merge boxes and sum rows. A thread combines all terms of one word of
// the result, in their order, so none needs atomics, and all give the bits that the host would.
#include "kernels/src/gpu/simple_addressing.hpp"
#include "kernels/src/gpu/words.hpp"
#include "kernels/src/row_sums.hpp"

namespace riffle::detail::gpu {
namespace {

/// The numbers that one access moves.
template <class T, int Size>
struct alignas(Size * sizeof(T)) Numbers {
  using Total = Running<T>;
  static constexpr int size = Size;

  T values[Size];
};

template <class Word>
struct Term {
  const Word* address;
  typename Word::Total factor;
};

/// Calls `body` with a value of the job's kind of `Numbers`.
template <class Body>
[[gnu::always_inline]] __device__ inline void with_numbers(const Arithmetic& arithmetic,
                                                           const Body& body) {
  visit_real(arithmetic.numbers, [&](auto number) {
    using T = decltype(number);
    if constexpr (has_wide_words<T>) {
      if (arithmetic.word_bytes == 16) return body(Numbers<T, 16 / sizeof(T)>{});
    }
    body(Numbers<T, 1>{});
  });
}

template <class Word>
struct Totals {
  using Total = typename Word::Total;

  __device__ void take(Op op, const Word& word, Total factor, bool is_first) {
    Total terms[Word::size];
    for (int n = 0; n < Word::size; ++n) terms[n] = static_cast<Total>(word.values[n]);
    if (factor != 1) {
      for (Total& term : terms) term = combine<Op::prod>(factor, term);
    }
    if (is_first) {
      for (int n = 0; n < Word::size; ++n) values[n] = terms[n];
    } else if (op == Op::sum) {
      for (int n = 0; n < Word::size; ++n) values[n] = combine<Op::sum>(values[n], terms[n]);
    } else {
      for (int n = 0; n < Word::size; ++n) values[n] = combine(op, values[n], terms[n]);
    }
  }

  Total values[Word::size];
};

/// `term_at(i)` gives each of `count` terms. Up to `Depth` of them are on their way from memory
/// at once, unless they are integers, which are too rare to be worth that much code.
template <int Depth, class Word, class Terms>
__device__ void combine_into(Word* target, const Arithmetic& arithmetic, Index count,
                             const Terms& term_at) {
  using Total = typename Word::Total;
  constexpr int depth = std::is_integral_v<Total> ? 1 : Depth;
  Totals<Word> totals;
  for (Total& total : totals.values) total = identity_of<Total>(arithmetic.op);
  // What is there counts as term -1.
  const Index first = arithmetic.overwrites ? 0 : -1;
  RIFFLE_GPU_KEEP_LOOP
  for (Index i = first; i < count; i += depth) {
    Word words[depth] = {};
    Total factors[depth] = {};
    RIFFLE_GPU_UNROLL
    for (int k = 0; k < depth; ++k) {
      if (i + k >= count) break;
      const Term<Word> term = i + k < 0 ? Term<Word>{target, 1} : term_at(i + k);
      words[k] = at(term.address);
      factors[k] = term.factor;
    }
    RIFFLE_GPU_UNROLL
    for (int k = 0; k < depth; ++k) {
      if (i + k < count) totals.take(arithmetic.op, words[k], factors[k], i + k == first);
    }
  }
  Word result;
  for (int n = 0; n < Word::size; ++n) {
    result.values[n] = static_cast<std::decay_t<decltype(result.values[n])>>(totals.values[n]);
  }
  at(target) = result;
}

template <class Word>
__device__ Term<Word> signed_term(const void* address, bool negates) {
  return {static_cast<const Word*>(address), static_cast<typename Word::Total>(negates ? -1 : 1)};
}

template <class Job>
__device__ std::byte* address_of(const Table<Job>& table, const Side& side, Index word) {
  const Index words[] = {word};
  std::byte* addresses[1];
  locate(table, side, words, addresses);
  return addresses[0];
}

/// Calls `body(job, word within the job)` for this thread's words, some of which may be too far.
template <class Job, class Body>
__device__ void for_each_word(const Table<Job>& table, const Body& body) {
  for (Index tile = blockIdx.x; tile < table.tiles; tile += gridDim.x) {
    const Job& job = last_up_to(table.jobs, table.count, &Job::first_tile, tile);
    body(job, (tile - job.first_tile) * block_threads + threadIdx.x);
  }
}

// The threads of a row's first copy combine all of its copies.
__global__ void RIFFLE_GPU_RESIDENT_BLOCKS(4) fold_kernel(Table<FoldJob> table) {
  for_each_word(table, [&](const FoldJob& job, Index item) {
    if (item >= job.count * job.columns) return;
    const Index slow = quotient(item, job.fastest);
    const Index fast = item - slow * job.fastest.value;
    const Index column = job.down ? slow : fast;
    Index first = job.down ? fast : slow;
    const Index row = row_at(job.rows, first);
    if (first > 0 && row_at(job.rows, first - 1) == row) return;
    Index end = first + 1;
    while (end < job.count && row_at(job.rows, end) == row) ++end;
    if (job.arithmetic.overwrites) first = end - 1;
    std::byte* const target = address_of(table, job.to, row * job.columns + column);
    with_numbers(job.arithmetic, [&](auto word) {
      using Word = decltype(word);
      const Word* const from = reinterpret_cast<const Word*>(job.from) + column;
      combine_into<2>(reinterpret_cast<Word*>(target), job.arithmetic, end - first, [&](Index i) {
        return Term<Word>{from + row_at(job.sources, first + i) * job.columns, 1};
      });
    });
  });
}

// The search finds the job of a merge's last term.
__global__ void RIFFLE_GPU_RESIDENT_BLOCKS(4) merge_kernel(Table<MergeJob> table) {
  for_each_word(table, [&](const MergeJob& last, Index number) {
    if (number >= last.words) return;
    std::byte* const target = address_of(table, last.to, number);
    with_numbers(last.arithmetic, [&](auto word) {
      using Word = decltype(word);
      combine_into<1>(reinterpret_cast<Word*>(target), last.arithmetic, last.terms, [&](Index i) {
        const MergeJob& job = *(&last + 1 + i - last.terms);
        return signed_term<Word>(address_of(table, job.from, number), job.negates);
      });
    });
  });
}

template <class Jobs>
__global__ void RIFFLE_GPU_RESIDENT_BLOCKS(4) box_merge_kernel(const Jobs jobs) {
  for_each_tile(jobs, [](const BoxMergeJob& job, Count tile) {
    const Count number = tile * block_threads + threadIdx.x;
    if (number >= job.tiles.words) return;
    const Position position = find(job.to, number);
    with_numbers(job.arithmetic, [&](auto word) {
      using Word = decltype(word);
      combine_into<4>(address<Word>(job.to, position), job.arithmetic, job.count, [&](Index i) {
        const BoxTerm& term = at(job.terms + i);
        return signed_term<Word>(address<Word>(term.side, find(term.side, number)), term.negates);
      });
    });
  });
}

// An older hipcc does not instantiate a kernel whose address is all that is used.
template __global__ void box_merge_kernel(JobsInParameters<BoxMergeJob>);
template __global__ void box_merge_kernel(JobsInMemory<BoxMergeJob>);

struct SumJob {
  SumRows rows;
  Arithmetic arithmetic;
  Divisor row_words;
  Divisor run_words;
  Divisor weights_in_a_block;
};

/// `RowSpacing::start_of` would divide, which takes a GPU longer than all else that a term needs.
__device__ double weight_of(const SumJob& job, Index term) {
  const SumRows::Weights& weights = job.rows.weights;
  if (weights.data == nullptr) return 1;
  const Index entry = steps::row_of(weights.picks, term, DeviceAccess());
  const Index block = weights.spacing.lanes > 0 ? quotient(entry, job.weights_in_a_block) : 0;
  return weights.read(block * weights.spacing.block_stride +
                          (entry - block * weights.spacing.lanes) * weights.spacing.row_stride,
                      DeviceAccess());
}

__global__ void RIFFLE_GPU_RESIDENT_BLOCKS(3) sum_kernel(const SumJob job) {
  const SumRows& rows = job.rows;
  // As a lambda, this would be too long for AMD's compiler to inline.
  for (Index number = Index{blockIdx.x} * block_threads + threadIdx.x;
       number < rows.sums * job.row_words.value; number += Index{gridDim.x} * block_threads) {
    const Index sum = quotient(number, job.row_words);
    const Index column = number - sum * job.row_words.value;
    const Index run = quotient(column, job.run_words);
    const std::byte* const start = rows.from + rows.runs.start_of(run) +
                                   (column - run * job.run_words.value) * job.arithmetic.word_bytes;
    const Index first = steps::row_of(rows.first_terms, sum, DeviceAccess());
    const Index count = steps::row_of(rows.first_terms, sum + 1, DeviceAccess()) - first;
    with_numbers(job.arithmetic, [&](auto word) {
      using Word = decltype(word);
      combine_into<4>(
          reinterpret_cast<Word*>(rows.to) + number, job.arithmetic, count, [&](Index i) {
            const Index row = steps::row_of(rows.rows, first + i, DeviceAccess());
            return Term<Word>{reinterpret_cast<const Word*>(start + row * rows.row_stride),
                              static_cast<typename Word::Total>(weight_of(job, first + i))};
          });
    });
  }
}

}  // namespace

void launch(const Table<FoldJob>& table, void* stream) {
  launch_kernel(fold_kernel, table.tiles, table, stream);
}

void launch(const Table<MergeJob>& table, void* stream) {
  launch_kernel(merge_kernel, table.tiles, table, stream);
}

void launch(const SimpleTable<BoxMergeJob>& table, void* stream) {
  launch_either(box_merge_kernel<JobsInParameters<BoxMergeJob>>,
                box_merge_kernel<JobsInMemory<BoxMergeJob>>, table, stream);
}

void launch(const SumRows& job, void* stream) {
  const ElementType type{job.numbers, bytes_of(job.numbers)};
  const Index run_bytes = job.runs.numbers * type.size;
  Index steps = run_bytes | job.row_stride;
  for (const Runs::Axis& axis : job.runs.axes) steps |= axis.stride;
  const Arithmetic arithmetic = Arithmetic::of(
      type, job.op, true, widest_word(Place::at(job.from), Place::at(job.to), steps));
  const Index row_words = job.columns * type.size / arithmetic.word_bytes;
  launch_kernel(
      sum_kernel, blocks_for(job.sums * row_words),
      {job, arithmetic, Divisor::of(row_words), Divisor::of(run_bytes / arithmetic.word_bytes),
       Divisor::of(std::max<Index>(job.weights.spacing.lanes, 1))},
      stream);
}

void preload_combining_kernels() {
  preload(fold_kernel);
  preload(merge_kernel);
  preload(box_merge_kernel<JobsInParameters<BoxMergeJob>>);
  preload(box_merge_kernel<JobsInMemory<BoxMergeJob>>);
  preload(sum_kernel);
}

}  // namespace riffle::detail::gpu
