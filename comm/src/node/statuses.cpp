#include "comm/src/node/statuses.hpp"

namespace riffle::detail {

// Each entry is a sequence lock: a reader keeps its copy only if the turn has not changed
// meanwhile.
void Statuses::write(const Signature& signature, std::uint64_t turn) {
  Entry& entry = mine_.entries[turn % signatures];
  entry.turn.store(0, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_release);
  signature.copy_to(entry.signature);
  entry.turn.store(turn, std::memory_order_release);
}

std::optional<Signature> Statuses::find(int local_rank, const Header& header) const {
  for (const Entry& entry : shown(local_rank).entries) {
    const std::uint64_t turn = entry.turn.load(std::memory_order_acquire);
    const Signature copy = entry.signature;
    std::atomic_thread_fence(std::memory_order_acquire);
    if (turn != 0 && entry.turn.load(std::memory_order_relaxed) == turn && is_for(copy, header)) {
      return copy;
    }
  }
  return std::nullopt;
}

}  // namespace riffle::detail
