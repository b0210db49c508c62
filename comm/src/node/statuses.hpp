#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "comm/src/node/areas.hpp"
#include "comm/src/node/header.hpp"

namespace riffle::detail {

/// What each rank of a node shows the others, who seldom look. Only a rank writes its own part, so
/// that part stays in its cache.
class Statuses {
 public:
  static Index area_bytes() { return sizeof(Shown); }

  Statuses(Areas areas, int local_rank) : areas_(areas), mine_(shown(local_rank)) {}

  /// Once only, and before the rank's tensors are its own to change again.
  void give_up(const Notice& notice) {
    mine_.notice = notice;
    mine_.has_given_up.store(true);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // No such change may be seen first.
  }
  /// Null unless that rank has given up. If it is, nothing read from the rank so far had changed.
  const Notice* notice_of(int local_rank) const {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return shown(local_rank).has_given_up.load() ? &shown(local_rank).notice : nullptr;
  }

  /// Says that this rank has dropped the group. What it reads next is at least as new as that.
  void leave() {
    mine_.has_left.store(true);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  bool has_left(int local_rank) const { return shown(local_rank).has_left.load(); }

  /// Shows the facts behind a header, for at least the next `signatures / 2` that differ from it.
  void show(const Signature& signature) {
    std::uint64_t& turn =
        last_shown_[(signature.header.call ^ signature.header.shape) % signatures];
    const bool still_there = turn != 0 && turns_ - turn < signatures / 2 &&
                             is_for(mine_.entries[turn % signatures].signature, signature.header);
    if (!still_there) write(signature, turn = ++turns_);
  }
  /// Empty if that rank has shown too many others since.
  std::optional<Signature> find(int local_rank, const Header& header) const;

 private:
  static constexpr std::size_t signatures = 64;

  struct Entry {
    std::atomic<std::uint64_t> turn;  ///< 0 while it is being written.
    Signature signature;
  };
  struct Shown {
    alignas(sharing_distance) std::atomic<bool> has_given_up;
    std::atomic<bool> has_left;
    Notice notice;
    alignas(sharing_distance) std::array<Entry, signatures> entries;
  };

  static bool is_for(const Signature& signature, const Header& header) {
    return signature.header.call == header.call && signature.header.shape == header.shape;
  }
  Shown& shown(int local_rank) const { return *reinterpret_cast<Shown*>(areas_.of(local_rank)); }
  void write(const Signature& signature, std::uint64_t turn);

  Areas areas_;
  Shown& mine_;
  std::uint64_t turns_ = 0;
  std::array<std::uint64_t, signatures> last_shown_{};  ///< By hash.
};

}  // namespace riffle::detail
