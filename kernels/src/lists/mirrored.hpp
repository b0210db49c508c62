#pragma once

#include <mutex>

#include "kernels/src/lists/list_engine.hpp"

namespace riffle::detail {

/// A list that no longer changes, for use in either memory. The first use in the other one makes a
/// copy there, which is kept. A cheap handle, which threads may share.
template <class T>
class Mirrored {
 public:
  Mirrored() = default;
  explicit Mirrored(List<T> list) : copies_(std::make_shared<Copies>()) {
    copies_->original = std::move(list);
  }

  explicit operator bool() const { return copies_ != nullptr; }

  const T* in(const ListEngine& engine) const {
    const auto ready = [&](const List<T>* list) {
      if (list->memory == Memory::device) engine.follow(list->owner);
      return list;
    };
    if (copies_->original.memory == engine.memory()) return ready(&copies_->original)->data;
    const std::lock_guard lock(copies_->mutex);
    if (!copies_->mirror.owner) copies_->mirror = engine.bring(*ready(&copies_->original));
    return ready(&copies_->mirror)->data;
  }

 private:
  struct Copies {
    List<T> original;
    std::mutex mutex;
    List<T> mirror;
  };

  std::shared_ptr<Copies> copies_;
};

/// Row numbers likewise, in 32 bits where they fit. Without any, entry i is row i.
class MirroredRows {
 public:
  MirroredRows() = default;

  /// Takes over the rows of `size` entries.
  MirroredRows(Buckets& buckets, Index size, Memory memory) : is_wide_(buckets.rows.wide) {
    const auto owner = std::make_shared<LeaseOwner>(std::move(buckets.storage));
    const Index bytes = size * buckets.rows.number_bytes();
    bytes_ = Mirrored<std::byte>({owner->lease.data(), bytes, memory, owner});
  }

  /// `write(numbers, is_wide)` makes `size` of them, all of which lie below `limit`.
  template <class Write>
  static MirroredRows made_by(const ListEngine& engine, Index size, Index limit,
                              const Write& write) {
    MirroredRows rows;
    rows.is_wide_ = needs_wide_rows(limit);
    const List<std::byte> numbers = engine.make<std::byte>(size * (rows.is_wide_ ? 8 : 4));
    write(numbers.data, rows.is_wide_);
    rows.bytes_ = Mirrored<std::byte>(numbers);
    return rows;
  }

  MirroredRows(const ListEngine& engine, const List<Index>& rows, Index limit)
      : MirroredRows(made_by(engine, rows.size, limit, [&](void* numbers, bool is_wide) {
          engine.run(rows.size, steps::Gather{{rows.data, true}, {}, numbers, is_wide});
        })) {}

  /// Shares the list, and so takes no step.
  explicit MirroredRows(const List<Index>& rows)
      : bytes_({reinterpret_cast<std::byte*>(rows.data), rows.size * Index{sizeof(Index)},
                rows.memory, rows.owner}),
        is_wide_(true) {}

  explicit operator bool() const { return static_cast<bool>(bytes_); }
  RowList in(const ListEngine& engine) const {
    return bytes_ ? RowList{bytes_.in(engine), is_wide_} : RowList();
  }

 private:
  Mirrored<std::byte> bytes_;
  bool is_wide_ = false;
};

}  // namespace riffle::detail
