#include "comm/src/transport/shared_memory/loan.hpp"

#include <new>

#include "core/src/text.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// Enough that the cost of a system call does not show.
constexpr Index chunks_per_read = 8;
/// The receiver's runs may be this many times shorter than the sender's, since they need no
/// pinning.
constexpr Index shorter_at_receiver = 8;

/// Lists where a window of a region lies, unless that takes more than `most` runs.
bool list_places(const Region& region, Index offset, Index bytes, std::size_t most,
                 std::vector<iovec>& list) {
  list.clear();
  for (const Index end = offset + bytes; offset < end;) {
    const Region::Run run = region.run_at(offset);
    if (run.address == nullptr || list.size() == most) return false;
    const Index size = std::min(run.bytes, end - offset);
    // Only the first run may be short without being the last.
    if (!list.empty() && size < end - offset && size < bytes / static_cast<Index>(most))
      return false;
    list.push_back({run.address, static_cast<std::size_t>(size)});
    offset += size;
  }
  return true;
}

}  // namespace

Loan* Loan::offer(std::byte* buffer, const Plan& plan, const Leg& leg) {
  const Index most = std::min<Index>(leg.bytes / tuning().loan_bytes, most_runs);
  Loan* const loan = new (buffer) Loan;
  for (const Piece& piece : plan.pieces_of(leg)) {
    const Region& region = piece.region;
    for (Index offset = 0; offset < region.bytes;) {
      const Region::Run run = region.run_at(offset);
      if (run.address == nullptr || loan->count_ == most) return nullptr;
      const Index bytes = std::min(run.bytes, region.bytes - offset);
      loan->runs_[loan->count_++] = {piece.offset + offset, bytes, run.address};
      offset += bytes;
    }
  }
  return loan;
}

void Loan::list_runs(Index offset, Index bytes, std::vector<iovec>& list) const {
  list.clear();
  const auto* const last = runs_.data() + count_;
  const auto* run = std::partition_point(
      runs_.data(), last, [&](const Run& one) { return one.offset + one.bytes <= offset; });
  for (; run != last && run->offset < offset + bytes; ++run) {
    const Index begin = std::max(offset, run->offset);
    const Index end = std::min(offset + bytes, run->offset + run->bytes);
    list.push_back({run->address + (begin - run->offset), static_cast<std::size_t>(end - begin)});
  }
}

Index Loan::take(const Work& work, const Leg& leg, PeerMemory& memory, int sender,
                 std::byte* spare) {
  const Plan& plan = work.plan;
  std::vector<iovec>& to = memory.to;
  std::vector<iovec>& from = memory.from;
  const auto take_piece = [&](const Region& region, Index start) {
    for (Index offset = 0; offset < region.bytes;) {
      // Long runs are read straight into place, and the rest a chunk at a time through the spare.
      Index bytes = std::min(region.bytes - offset, chunks_per_read * tuning().chunk_bytes);
      const std::size_t most =
          std::min<Index>(2 + bytes * shorter_at_receiver / tuning().loan_bytes, most_runs);
      const bool direct =
          plan.write <= Write::stream && list_places(region, offset, bytes, most, to);
      if (!direct) {
        bytes = std::min(bytes, tuning().chunk_bytes);
        to = {{spare, static_cast<std::size_t>(bytes)}};
      }
      list_runs(start + offset, bytes, from);
      if (!memory.read(sender, to, from, bytes)) return false;
      if (!direct) work.host.copy({Place::at(spare), Place::in(region, offset), bytes, plan.write});
      offset += bytes;
      taken_ = start + offset;
    }
    return true;
  };
  for (int i = leg.first; i < leg.first + leg.count; ++i) {
    if (!take_piece(plan.pieces[i].region, plan.pieces[i].offset)) break;
    // Chunks must start where they would cut no element.
    if (i + 1 < leg.first + leg.count) taken_ = plan.pieces[i + 1].offset;
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (withdrawn_.load()) {
    throw TransportError(text("rank ", leg.peer, " gave up on the call before its data was read"));
  }
  return taken_;
}

}  // namespace riffle::detail
