#pragma once

#include "core/src/scalars.hpp"
#include "core/src/selection.hpp"
#include "kernels/src/gpu/jobs.hpp"

// A step is the body of a loop over a list, written once for host and device: `step(i, at)` does
// entry i, in any order, and reaches memory only through `at(address)`. These are the general ones.
namespace riffle::detail::steps {

/// Without a list, entry i is i.
template <class At>
RIFFLE_DETAIL_ANYWHERE Index row_of(RowList rows, Index i, At at) {
  if (rows.data == nullptr) return i;
  return rows.wide ? at(static_cast<const std::int64_t*>(rows.data) + i)
                   : at(static_cast<const std::int32_t*>(rows.data) + i);
}

template <class At>
RIFFLE_DETAIL_ANYWHERE void write_row(void* rows, bool is_wide, Index i, Index row, At at) {
  if (is_wide) {
    at(static_cast<std::int64_t*>(rows) + i) = row;
  } else {
    at(static_cast<std::int32_t*>(rows) + i) = static_cast<std::int32_t>(row);
  }
}

struct Fill {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    at(values + i) = value;
  }

  Index* values;
  Index value;
};

/// Where a step reports an entry. The host keeps the first. A device's threads race, and keep any.
struct Finding {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void report(Index i, At at) const {
    if (i < at(entry)) at(entry) = i;
  }

  Index* entry;
};

/// An unsigned number of 64 bits keeps its bits.
struct ReadIntegers {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    visit_integer(from.scalar, [&](auto value) {
      using T = decltype(value);
      at(to + i) = static_cast<Index>(+at(reinterpret_cast<const T*>(from.data + i * from.stride)));
    });
  }

  gpu::IntegerList from;
  Index* to;
};

/// Entry i of the result is entry `picks[i]` of `from`.
struct Gather {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    write_row(to, is_wide, i, row_of(from, row_of(picks, i, at), at), at);
  }

  RowList from;
  RowList picks;
  void* to;
  bool is_wide;
};

struct FindOutOfRange {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    if (at(values + i) < 0 || at(values + i) >= limit) found.report(i, at);
  }

  const Index* values;
  Index limit;
  Finding found;
};

/// Finds an entry that is not its own number.
struct FindDisorder {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    if (row_of(rows, i, at) != i) found.report(i, at);
  }

  RowList rows;
  Finding found;
};

/// Floating sums are taken over blocks of this many entries, then over blocks of blocks, and so on.
/// That fixes their order, so that they have the same bits on host and device.
inline constexpr Index scan_block = 32;

struct SumBlocks {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index block, At at) const {
    double sum = 0;
    for (Index i = block * scan_block; i < size && i < (block + 1) * scan_block; ++i) {
      sum += at(values + i);
    }
    at(sums + block) = sum;
  }

  const double* values;
  Index size;
  double* sums;
};

/// Replaces each entry by the sum of those before it. `starts` has that for each block.
struct ScanBlocks {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index block, At at) const {
    double sum = block == 0 ? 0 : at(starts + block);
    for (Index i = block * scan_block; i < size && i < (block + 1) * scan_block; ++i) {
      const double value = at(values + i);
      at(values + i) = sum;
      sum += value;
    }
  }

  double* values;
  Index size;
  const double* starts;
};

// A source makes any number of outputs for each entry. `source(i, at, first)` returns how many, and
// writes them from `first` on unless that is negative.

/// It takes one step more than there are entries, so that the counts have room for their total.
template <class Source>
struct CountOutputs {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    at(counts + i) = i < size ? source(i, at, -1) : 0;
  }

  Source source;
  Index size;
  Index* counts;
};

template <class Source>
struct WriteOutputs {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    if (at(starts + i + 1) > at(starts + i)) source(i, at, at(starts + i));
  }

  Source source;
  const Index* starts;
};

}  // namespace riffle::detail::steps
