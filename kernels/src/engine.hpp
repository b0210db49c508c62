#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/src/region.hpp"

namespace riffle::detail {

/// One end of a copy: a region from some offset on, or plain memory.
struct Place {
  const Region* region;
  Index offset;
  std::byte* flat;

  static Place in(const Region& region, Index offset = 0) { return {&region, offset, nullptr}; }
  static Place at(const std::byte* flat) { return {nullptr, 0, const_cast<std::byte*>(flat)}; }

  Place after(Index bytes) const { return {region, offset + bytes, flat}; }
  /// Where it starts, if all of it is consecutive bytes; else null.
  std::byte* flat_address() const {
    if (region == nullptr) return flat + offset;
    return region->rank == 0 ? region->base + region->skip + offset : nullptr;
  }
};

/// How a copy treats its destination.
enum class Write : std::uint8_t {
  store,
  loop,     ///< As `store`, with vector loops even where runs are long enough for `memcpy`.
  stream,   ///< As `store`, for an output too large to be worth caching.
  replace,  ///< Rows may repeat, and the last copy wins. Host only; see `Fold`.
  add,      ///< Adds, in order. Host only; see `Fold`.
  min,      ///< These two likewise.
  max,
};

inline Write write_of(Combine how) {
  return how == Combine::add   ? Write::add
         : how == Combine::min ? Write::min
         : how == Combine::max ? Write::max
                               : Write::replace;
}

struct Copy {
  Place from;
  Place to;
  Index bytes;
  Write write = Write::store;
};

/// Repeats a copy, with each end moved on by its pitch every time.
struct Rows {
  Index count;
  Index from_pitch;
  Index to_pitch;
};

/// A scatter of rows that may repeat. Sorted by destination, the copies of one row are combined at
/// once, which fixes their order, needs no atomics, and rounds 16-bit floats only once.
struct Fold {
  const std::byte* from;  ///< `count` dense rows.
  Region to;              ///< A whole tensor, in row order.
  Index row_bytes;
  /// The destination rows, with equal ones adjacent, and for each its row in `from`. Null stands
  /// for 0, 1, 2, ...
  RowList rows;
  RowList sources;
  Index count;
  std::optional<Op> op;  ///< Without one, the last copy replaces the row. Device only.
};

/// Combines regions of the same shape into one, first to last. 16-bit floats are combined as
/// `float`, and rounded once. On the host, either the terms or the result of those may be `float`.
struct Merge {
  /// For one of the `terms`.
  bool negates(const Region& term) const {
    return !negated.empty() && negated[&term - terms.data()] != 0;
  }

  Region to;
  RecycledVector<Region> terms;
  std::optional<Op> op;  ///< Without one, the last term replaces what is there.
  /// Whether to leave out what is there. With no terms, the result is then the identity.
  bool overwrites = false;
  int divisor = 1;  ///< Of the result, before it is rounded. Host only.
  /// Empty, or a flag for each term. With any, it needs an operator.
  RecycledVector<char> negated{};  // NOLINT(readability-redundant-member-init)
};

}  // namespace riffle::detail
