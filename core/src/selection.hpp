#pragma once

#include <cstdint>

#include <riffle/types.hpp>

#include "core/src/containers.hpp"

namespace riffle::detail {

/// `size` positions in blocks of `block`, which start `step` apart. The last may be short.
struct Progression {
  Index begin;
  Index size;
  Index block;
  Index step;

  static Progression run(Index begin, Index size) { return {begin, size, size, size}; }
  bool is_run() const { return size <= block || block == step; }
};

/// Row numbers that somebody else owns, in the memory of the tensors that they select from.
struct RowList {
  const void* data = nullptr;
  bool wide = false;  ///< 64-bit numbers, else 32-bit.

  explicit operator bool() const { return data != nullptr; }
  Index operator[](Index i) const {
    return wide ? static_cast<const std::int64_t*>(data)[i]
                : static_cast<const std::int32_t*>(data)[i];
  }
  Index number_bytes() const { return wide ? 8 : 4; }
  RowList from(Index i) const {
    return {static_cast<const char*>(data) + i * number_bytes(), wide};
  }
};

/// An ordered choice of positions along one axis: progressions, or a list of rows.
class Selection {
 public:
  struct Entry {
    Index first;  ///< How many positions come before this entry.
    Progression positions;
  };

  Selection() = default;
  Selection(RowList rows, Index size) : rows_(rows), size_(size) {}
  static Selection run(Index begin, Index size);

  /// Adds positions at the end. A run that continues the last progression only lengthens it.
  void append(Progression positions);

  Index size() const { return size_; }
  RowList rows() const { return rows_; }
  bool is_run() const { return !rows_ && table_.empty() && only_.positions.is_run(); }

  const Entry* begin() const { return table_.empty() ? &only_ : table_.data(); }
  const Entry* end() const { return begin() + (table_.empty() ? 1 : table_.size()); }
  /// The entry that holds the i-th position.
  const Entry& entry_of(Index i) const;

 private:
  // Every regular sharding needs one entry, which costs no allocation.
  Entry only_{};
  RecycledVector<Entry> table_;
  RowList rows_;
  Index size_ = 0;
};

}  // namespace riffle::detail
