#pragma once

#include "core/src/arithmetic.hpp"
#include "core/src/rows.hpp"
#include "core/src/sharding/held_runs.hpp"
#include "kernels/src/lists/list_steps.hpp"
#include "kernels/src/operators.hpp"

// The steps that build routes from lists of numbers.
namespace riffle::detail::steps {

struct FindSlots {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const HeldRun run = finder.find(at(positions + i), at);
    at(ranks + i) = run.rank;
    at(slots + i) = run.slot;
  }

  SlotFinder finder;
  const Index* positions;
  Index* ranks;
  Index* slots;
};

/// Spreads ids evenly over `limit` places, however regular they are. Each seed does so differently.
struct IdHash {
  RIFFLE_DETAIL_ANYWHERE Index operator()(Index id) const {
    const std::uint64_t hash = mix(mix(seed, static_cast<std::uint64_t>(id)), 0);
    return static_cast<Index>(hash % static_cast<std::uint64_t>(limit));
  }

  std::uint64_t seed;
  Index limit;
};

struct HashIds {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    at(hashes + i) = hash(at(ids + i));
  }

  IdHash hash;
  const Index* ids;
  Index* hashes;
};

// An address is `row * ranks + rank`. In its place, an id with no owner gets `no_owner`, and one
// that ranks a and b both own gets `no_owner - 1 - (a * ranks + b)`.
inline constexpr Index no_owner = -1;

struct WriteAddresses {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    at(addresses + row) = row * ranks + rank;
  }

  Index rank;
  Index ranks;
  Index* addresses;
};

/// A hash table: its entries are sorted by hash, and `starts` has where each hash begins.
struct IdTable {
  IdHash hash;
  const Index* ids;
  const Index* addresses;
  const Index* starts;
};

struct LookUpIds {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const Index id = at(questions + i);
    const Index place = table.hash(id);
    const Index end = at(table.starts + place + 1);
    Index answer = no_owner;
    for (Index k = at(table.starts + place); k < end && answer >= no_owner; ++k) {
      if (at(table.ids + k) != id) continue;
      const Index address = at(table.addresses + k);
      answer =
          answer == no_owner ? address : no_owner - 1 - (answer % ranks * ranks + address % ranks);
    }
    at(answers + i) = answer;
  }

  IdTable table;
  Index ranks;
  const Index* questions;
  Index* answers;
};

/// Finds an entry whose id comes again. It reads the table in order, as looking up would not.
struct FindRepeatedId {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const Index end = at(table.starts + at(hashes + i) + 1);
    for (Index k = i + 1; k < end; ++k) {
      if (at(table.ids + k) == at(table.ids + i)) return found.report(i, at);
    }
  }

  IdTable table;
  const Index* hashes;
  Finding found;
};

struct SplitAddresses {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    at(owners + i) = at(addresses + i) % ranks;
    at(rows + i) = at(addresses + i) / ranks;
  }

  const Index* addresses;
  Index ranks;
  Index* owners;
  Index* rows;
};

/// It writes one more 0, as `CountOutputs` does, and finds a weight that is negative or not finite.
struct ReadWeights {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    double weight = 0;
    if (i < size) {
      visit_real(scalar, [&](auto value) {
        using T = decltype(value);
        const T stored = at(reinterpret_cast<const T*>(data + i * stride));
        weight = static_cast<double>(+static_cast<Running<T>>(stored));
      });
    }
    if (!(weight >= 0 && weight < greatest<double>)) found.report(i, at);
    at(weights + i) = weight;
  }

  const std::byte* data;
  Index stride;  ///< In bytes.
  Scalar scalar;
  Index size;
  double* weights;
  Finding found;
};

/// For each mark, how many rows have the middle of their weight below it.
struct FindCuts {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    Index low = 0;
    for (Index high = rows; low < high;) {
      const Index row = low + (high - low) / 2;
      if (at(starts + row) / 2 + at(starts + row + 1) / 2 < at(marks + i)) {
        low = row + 1;
      } else {
        high = row;
      }
    }
    at(cuts + i) = low;
  }

  const double* starts;
  Index rows;
  const double* marks;
  Index* cuts;
};

/// A source: the numbers of the values of each listed row. Row r has `counts[r]` of them.
struct ValuesOfRows {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index operator()(Index i, At at, Index first) const {
    const Index row = row_of(rows, i, at);
    const Index count = at(counts + row);
    for (Index k = 0; first >= 0 && k < count; ++k) at(values + first + k) = at(starts + row) + k;
    return count;
  }

  RowList rows;
  const Index* counts;
  const Index* starts;
  Index* values;
};

/// The rows that leave a rank or are dropped, within a list that has `gap` others in their midst.
struct LeavingRows {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index operator()(Index i, At at) const {
    return row_of(rows, i < before_gap ? i : i + gap, at);
  }

  RowList rows;
  Index count;
  Index before_gap;
  Index gap;
};

/// Clears the flag of each row that leaves, where flag i is that of row `first + i`.
struct ClearLeaving {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    if (const Index row = leaving(i, at); row >= first) at(flags + row - first) = 0;
  }

  LeavingRows leaving;
  Index first;
  Index* flags;
};

/// Once those flags have been scanned, lists the rows that leave, and in their midst those that are
/// still flagged. If those are fewer than `staying`, the last row makes up the number.
struct ListWithStaying {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    if (i < leaving.count) {
      write_row(rows, is_wide, i < leaving.before_gap ? i : i + staying, leaving(i, at), at);
      return;
    }
    const Index flag = i - leaving.count;
    if (at(starts + flag + 1) > at(starts + flag))
      write_row(rows, is_wide, leaving.before_gap + at(starts + flag), first + flag, at);
    if (flag >= at(starts + flags) && flag < staying)
      write_row(rows, is_wide, leaving.before_gap + flag, first + flags - 1, at);
  }

  LeavingRows leaving;
  Index first;
  const Index* starts;
  Index flags;
  Index staying;
  void* rows;
  bool is_wide;
};

/// A source: the places that a migration can fill. They are those of the rows that leave from below
/// `rows_out`, and then any from `rows_in` up to `rows_out`.
struct FreePlaces {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index operator()(Index i, At at, Index first) const {
    const Index row = i < leaving.count ? leaving(i, at) : rows_in + i - leaving.count;
    if (row >= rows_out) return 0;
    if (first >= 0) at(places + first) = row;
    return 1;
  }

  LeavingRows leaving;
  Index rows_in;
  Index rows_out;
  Index* places;
};

/// Where each listed row of `blocked_rows` starts.
struct FindRowStarts {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    at(starts + i) = spacing.start_of(row_of(rows, i, at));
  }

  RowList rows;
  RowSpacing spacing;
  Index* starts;
};

/// The row in which a migration leaves each entry that arrives, the rank's own among them. The free
/// places go first to the other ranks' rows, and then to the rank's own that must move.
struct PlaceArrivals {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const Index own = i - first_own;
    if (own < 0 || own >= staying) {
      at(rows + i) = row_of(places, own < 0 ? i : i - staying, at);
      return;
    }
    const Index row = row_of(leaving, first_staying + own, at);
    at(rows + i) =
        row < rows_out ? row : row_of(places, rows_out - staying + own - unmoved(at), at);
  }

  /// How many of the rank's own rows, which ascend, lie before the new end.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index unmoved(At at) const {
    Index low = 0;
    for (Index high = staying; low < high;) {
      const Index middle = low + (high - low) / 2;
      const bool is_before = row_of(leaving, first_staying + middle, at) < rows_out;
      low = is_before ? middle + 1 : low;
      high = is_before ? high : middle;
    }
    return low;
  }

  RowList leaving;
  RowList places;
  Index first_staying;  ///< Among the rows that leave,
  Index first_own;      ///< and among those that arrive.
  Index staying;
  Index rows_out;
  Index* rows;
};

}  // namespace riffle::detail::steps
