#include "comm/src/transport/shared_memory/direct_read.hpp"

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

/// Goes on while `visit(run)` is true. False if it stopped, or met a list of rows.
template <class Visitor>
bool DirectRead::for_each_run(const Plan& plan, const Leg& leg, const Visitor& visit) {
  for (const Piece& piece : plan.pieces_of(leg)) {
    for (Index offset = 0; offset < piece.region.bytes;) {
      const Region::Run run = piece.region.run_at(offset);
      const Index bytes = std::min(run.bytes, piece.region.bytes - offset);
      if (run.address == nullptr || !visit(Run{piece.offset + offset, bytes, run.address})) {
        return false;
      }
      offset += bytes;
    }
  }
  return true;
}

bool DirectRead::has_long_runs(const Plan& plan, const Leg& leg) {
  static_assert(sizeof(DirectRead) + PeerMemory::most_runs * sizeof(Run) <= Ring::buffer_bytes);
  const Index most = std::min<Index>(leg.bytes / tuning().direct_run_bytes, PeerMemory::most_runs);
  Index runs = 0;
  return for_each_run(plan, leg, [&](const Run& /*run*/) { return ++runs <= most; });
}

DirectRead* DirectRead::describe(std::byte* buffer, const Plan& plan, const Leg& leg) {
  auto* const read = new (buffer) DirectRead;
  for_each_run(plan, leg, [&](const Run& run) {
    read->runs()[read->count_++] = run;
    return true;
  });
  return read;
}

void DirectRead::list_runs(Index offset, Index bytes, std::vector<iovec>& list) {
  list.clear();
  Run* const last = runs() + count_;
  const Run* run = std::partition_point(
      runs(), last, [&](const Run& one) { return one.offset + one.bytes <= offset; });
  for (; run != last && run->offset < offset + bytes; ++run) {
    const Index begin = std::max(offset, run->offset);
    const Index end = std::min(offset + bytes, run->offset + run->bytes);
    list.push_back({run->address + (begin - run->offset), static_cast<std::size_t>(end - begin)});
  }
}

// Long runs are read straight into place, and the rest a chunk at a time through the spare.
bool DirectRead::take_piece(const Work& work, const Piece& piece, PeerMemory& memory, int sender) {
  const Region& region = piece.region;
  const Write write = work.plan.write;
  // The padding before a piece counts as taken, since chunks must start where they cut no number.
  taken_ = std::max(taken_, piece.offset);
  while (taken_ < piece.offset + region.bytes) {
    const Index offset = taken_ - piece.offset;
    Index bytes = std::min(region.bytes - offset, chunks_per_read * tuning().chunk_bytes);
    const std::size_t most = std::min<Index>(
        2 + bytes * shorter_at_receiver / tuning().direct_run_bytes, PeerMemory::most_runs);
    const bool direct =
        write <= Write::stream && list_places(region, offset, bytes, most, memory.to);
    if (!direct) {
      bytes = std::min(bytes, tuning().chunk_bytes);
      memory.to = {{memory.spare(), static_cast<std::size_t>(bytes)}};
    }
    list_runs(taken_, bytes, memory.from);
    if (!memory.read(sender, memory.to, memory.from, bytes)) return false;
    if (!direct)
      work.host.copy({Place::at(memory.spare()), Place::in(region, offset), bytes, write});
    taken_ += bytes;
  }
  return true;
}

Index DirectRead::take(const Work& work, const Leg& leg, PeerMemory& memory, int sender) {
  for (const Piece& piece : work.plan.pieces_of(leg)) {
    if (!take_piece(work, piece, memory, sender)) break;
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (withdrawn_.load()) {
    throw TransportError(text("rank ", leg.peer, " gave up on the call before its data was read"));
  }
  return taken_;
}

}  // namespace riffle::detail
