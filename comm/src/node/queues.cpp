#include "comm/src/node/queues.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

// Queues are deep enough for two runs of a halo written as 26 sends to one peer. On a node with
// many ranks, each has fewer of those calls, and the depth falls so that a rank's queues stay
// within their share of its 1 MiB. Replies are rare, and may as well overflow.
constexpr int deepest_queue = 64;
constexpr int shallowest_queue = 2;
constexpr int depth_per_reply = 8;
constexpr Index most_queue_bytes = Index{576} << 10;

int depth_in(Channel channel, int depth) {
  return channel == Channel::reply ? std::max(depth / depth_per_reply, shallowest_queue) : depth;
}

/// Of the queues from one rank to another, in the channels before `end`.
Index queue_bytes(int depth, int end = channels) {
  Index bytes = 0;
  for (int i = 0; i < end; ++i) bytes += Queue::bytes(depth_in(static_cast<Channel>(i), depth));
  return bytes;
}

/// How many entries from one rank to another can be unreleased in a channel.
int depth_for(int ranks) {
  int depth = deepest_queue;
  while (depth > shallowest_queue && ranks * queue_bytes(depth) > most_queue_bytes) depth /= 2;
  return depth;
}

std::size_t most_entries(int ranks) { return std::size_t{channels} * ranks * depth_for(ranks); }

}  // namespace

Index Queues::area_bytes(int ranks) {
  return small_store_bytes + ranks * queue_bytes(depth_for(ranks));
}

Queues::Queues(SharedSegment& segment, Areas areas, const NodeMap& nodes, MPI_Comm comm, Pool& pool)
    : segment_(segment),
      me_(nodes.local_rank()),
      pool_(pool),
      small_area_(areas.of(me_)),
      small_store_(small_store_bytes, most_entries(nodes.node_size())),
      large_store_(0, most_entries(nodes.node_size())),
      overflow_(comm, nodes.members, channels, pool) {
  const int ranks = nodes.node_size();
  const int deepest = depth_for(ranks);
  // A queue lies in its reader's area.
  const auto queue = [&](int writer, int reader, int channel) {
    return reinterpret_cast<Queue*>(areas.after(small_store_bytes).of(reader) +
                                    writer * queue_bytes(deepest) + queue_bytes(deepest, channel));
  };
  for (int rank = 0; rank < ranks; ++rank) {
    for (int channel = 0; channel < channels; ++channel) {
      const int cells = depth_in(static_cast<Channel>(channel), deepest);
      writers_.emplace_back(queue(me_, rank, channel), cells);
      readers_.emplace_back(queue(rank, me_, channel), cells);
    }
  }
}

std::optional<Payload> Queues::make_stretch(Index bytes) {
  const Index offset = large_store_.find(bytes);
  if (!reserve(offset + bytes)) return std::nullopt;
  const Index place = segment_.elastic_start() + offset;
  return Payload{PayloadPlace::stored,
                 segment_.address_of(me_, place, bytes),
                 bytes,
                 &large_store_,
                 offset,
                 bytes,
                 nullptr,
                 place};
}

Payload Queues::place_payload(Index bytes, bool has_room) {
  if (has_room && bytes <= tuning().small_bytes) {
    const Index offset = small_store_.find(bytes);
    if (offset + bytes <= small_store_bytes) {
      std::byte* const data = small_area_ + offset;
      return {PayloadPlace::stored,  data, bytes, &small_store_, offset, bytes, nullptr,
              data - segment_.base()};
    }
  }
  if (has_room) {
    if (std::optional<Payload> stretch = make_stretch(bytes)) return *std::move(stretch);
  }
  std::shared_ptr<const Pool::Lease> buffer = make_recycled<Pool::Lease>(pool_.lease(bytes));
  std::byte* const data = buffer->data();
  return {PayloadPlace::by_message, data, bytes, nullptr, 0, 0, std::move(buffer)};
}

void Queues::divert(Channel channel, int reader, const Header& header, const Payload& payload) {
  QueueWriter& box = queue_to(channel, reader);
  QueueEntry& entry = overflow_.draft();
  write(entry, header, payload, payload.bytes);
  entry.stamp.store(static_cast<std::uint32_t>(box.posted() + 1), std::memory_order_relaxed);
  overflow_.send(static_cast<int>(channel), reader, payload.buffer);
  box.divert();
}

bool Queues::reserve(Index bytes) {
  if (bytes <= reserved_bytes_) return true;
  const Index end = round_up(bytes, SharedSegment::page_bytes());
  if (end > large_store_limit()) return false;
  // An attempt that fails may have got some of its pages, which `poll` then gives back.
  touched_bytes_ = std::max(touched_bytes_, end);
  if (!segment_.reserve(reserved_bytes_, end)) return false;
  reserved_bytes_ = end;
  return true;
}

void Queues::release_buffers() {
  reserved_bytes_ = 0;
  poll();
}

void Queues::give_back_pages() {
  const Index in_use = round_up(large_store_.bytes_in_use(), SharedSegment::page_bytes());
  const Index kept = std::max(reserved_bytes_, in_use);
  if (kept < touched_bytes_) segment_.give_back(kept, std::exchange(touched_bytes_, kept));
}

}  // namespace riffle::detail
