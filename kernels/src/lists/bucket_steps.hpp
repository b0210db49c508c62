#pragma once

#include "core/src/rows.hpp"
#include "kernels/src/lists/list_steps.hpp"

// The steps of `Route::by_buckets`. An entry is one of a row's ids. A row makes one crossing to
// each rank that holds the bucket of any of its entries.
namespace riffle::detail::steps {

/// Finds each entry's rank and its bucket there, and counts the entries of each bucket.
struct FindBuckets {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    Index id = 0;
    bool is_dropped = false;
    visit_integer(scalar, [&](auto value) {
      using T = decltype(value);
      id = static_cast<Index>(+at(reinterpret_cast<const T*>(ids + spacing.start_of(i))));
      is_dropped = std::is_signed_v<T> && id == -1;
    });
    const bool is_valid = id >= first_id && id - first_id < buckets;
    at(rank_of_entry + i) = is_valid ? at(owners + (id - first_id)) : ranks;
    at(bucket_of_entry + i) = is_valid ? at(owners + buckets + (id - first_id)) : 0;
    if (is_valid) at.count(entries_of_bucket + (id - first_id));
    if (!is_valid && !is_dropped) invalid.report(i, at);
  }

  const std::byte* ids;
  RowSpacing spacing;  ///< In bytes.
  Scalar scalar;
  Index first_id;
  Index buckets;
  Index ranks;
  const Index* owners;  ///< Each bucket's rank, and after those each one's place on its rank.
  Index* rank_of_entry;
  Index* bucket_of_entry;
  Index* entries_of_bucket;
  Finding invalid;
};

/// The entries in order of their ranks, with the dropped ones last.
struct SortedEntries {
  const Index* ranks;
  const Index* numbers;
  Index size;
  Index per_row;
  Index dropped;  ///< The rank that those have.
};

/// Flags each entry that starts a crossing, and counts them. It takes one step more than entries.
struct MarkCrossings {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const auto row = [&](Index entry) { return at(sorted.numbers + entry) / sorted.per_row; };
    const Index rank = i < sorted.size ? at(sorted.ranks + i) : sorted.dropped;
    const bool starts = rank != sorted.dropped &&
                        (i == 0 || at(sorted.ranks + i - 1) != rank || row(i - 1) != row(i));
    at(flags + i) = starts ? 1 : 0;
    if (starts) at.count(crossings_to_rank + rank);
  }

  SortedEntries sorted;
  Index* flags;
  Index* crossings_to_rank;
};

/// Lists each crossing's row and first entry. An entry travels as twice its bucket, plus its flag.
struct ListCrossings {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const Index crossing = at(crossings_before + i);
    if (i == sent) {
      at(first_entries + crossing) = sent;
      return;
    }
    const Index flag = at(crossings_before + i + 1) - crossing;
    at(codes + i) = 2 * at(bucket_of_entry + at(sorted.numbers + i)) + flag;
    if (flag == 0) return;
    write_row(rows, is_wide, crossing, at(sorted.numbers + i) / sorted.per_row, at);
    at(first_entries + crossing) = i;
  }

  SortedEntries sorted;
  Index sent;
  const Index* crossings_before;
  const Index* bucket_of_entry;
  Index* codes;
  void* rows;
  bool is_wide;
  Index* first_entries;
};

/// Takes one step more than there are entries.
struct SplitCodes {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    at(flags + i) = i < size ? at(codes + i) % 2 : 0;
    if (i < size) at(buckets + i) = at(codes + i) / 2;
  }

  const Index* codes;
  Index size;
  Index* buckets;
  Index* flags;
};

/// Gives each entry that has arrived its row of the output, and each crossing its first entry.
struct PlaceEntries {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const Index crossing = at(crossings_before + i);
    if (i == size || at(crossings_before + i + 1) > crossing) at(first_entries + crossing) = i;
    if (i < size) at(slots + at(by_bucket + i)) = i + at(padding_before + at(sorted_buckets + i));
  }

  Index size;
  const Index* crossings_before;
  const Index* sorted_buckets;
  const Index* by_bucket;
  const Index* padding_before;
  Index* slots;
  Index* first_entries;
};

/// A crossing lands in the slot of its last entry, and is copied from there to those of the others.
struct ListRepeats {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const Index crossing = at(crossings_before + i + 1) - 1;
    const Index last = at(first_entries + crossing + 1) - 1;
    if (i == last) {
      write_row(landings, is_wide, crossing, at(slots + i), at);
    } else {
      write_row(repeats, is_wide, i - crossing, at(slots + i), at);
      write_row(originals, is_wide, i - crossing, at(slots + last), at);
    }
  }

  const Index* crossings_before;
  const Index* first_entries;
  const Index* slots;
  void* landings;
  void* repeats;
  void* originals;
  bool is_wide;
};

}  // namespace riffle::detail::steps
