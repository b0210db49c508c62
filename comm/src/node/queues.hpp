#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "comm/src/node/overflow.hpp"
#include "comm/src/node/payload_store.hpp"
#include "comm/src/node/segment.hpp"
#include "comm/src/system/node_map.hpp"

namespace riffle::detail {

/// Calls are in order within a channel, and have no order between channels.
enum class Channel : std::uint8_t {
  collective,
  point_to_point,
  reply  ///< From a `recv` to its `send`, when they are compared before any data moves.
};

inline constexpr int channels = 3;

/// Space for the data that goes with one or more entries.
struct Payload {
  PayloadPlace payload_place = PayloadPlace::none;
  std::byte* data = nullptr;
  Index bytes = 0;
  PayloadStore* store = nullptr;  ///< If it is `stored`,
  Index offset = 0;               ///< and the stretch of that store which its entries hold.
  Index held_bytes = 0;
  std::shared_ptr<const Pool::Lease> buffer;  ///< If it goes `by_message`.
  Index place = 0;  ///< If it is `stored`, where `data` is in the segment.
};

/// An entry that has come.
struct Arrival {
  explicit operator bool() const { return entry != nullptr; }
  /// How much of its payload can be read.
  Index ready() const {
    return entry->payload_place == PayloadPlace::stored
               ? entry->location().ready.load(std::memory_order_acquire)
               : entry->payload_bytes();
  }

  const QueueEntry* entry = nullptr;
  const std::byte* data = nullptr;
  bool overflowed = false;
};

/// Carries entries between the ranks of a node, which it knows by their local ranks. Posting never
/// waits and never fails for want of room, and a reader needs nothing more of the writer.
class Queues {
 public:
  /// Of each rank's fixed area.
  static Index area_bytes(int ranks);
  /// The store for small payloads, which is part of that area.
  static constexpr Index small_store_bytes = Index{256} << 10;

  /// `comm` is for what overflows.
  Queues(SharedSegment& segment, Areas areas, const NodeMap& nodes, MPI_Comm comm, Pool& pool);

  QueueWriter& queue_to(Channel channel, int reader) { return writers_[index(channel, reader)]; }
  QueueReader& queue_from(Channel channel, int writer) { return readers_[index(channel, writer)]; }

  /// Space to pack into. `has_room` says whether all its readers' queues have room. Post its
  /// entries before making another.
  Payload make_payload(Index bytes, bool has_room) {
    if (bytes > QueueEntry::most_inside) return place_payload(bytes, has_room);
    return {PayloadPlace::inside, draft_.data(), bytes, nullptr, 0, 0, nullptr};
  }
  /// A stretch of the large store, if there is room. It may be cut into several payloads, which
  /// then hold all of it. Post all their entries before storing anything else.
  std::optional<Payload> make_stretch(Index bytes);

  /// `ready` bytes of the payload have been packed, which must be all unless it is `stored`.
  /// Returns the entry if it is in shared memory, where it stays until it has been released.
  QueueEntry* post(Channel channel, int reader, const Header& header, const Payload& payload,
                   Index ready) {
    QueueWriter& box = queue_to(channel, reader);
    if (payload.payload_place == PayloadPlace::by_message || !box.has_room()) {
      divert(channel, reader, header, payload);
      return nullptr;
    }
    if (payload.store != nullptr) {
      payload.store->claim(payload.offset, payload.held_bytes, box, box.posted() + 1);
    }
    QueueEntry& entry = box.next();
    write(entry, header, payload, ready);
    box.post();
    return &entry;
  }

  Arrival find(Channel channel, int writer, std::uint64_t number) {
    const QueueReader& box = queue_from(channel, writer);
    if (const QueueEntry* const entry = box.find(number)) {
      if (entry->payload_place != PayloadPlace::stored) return {entry, entry->contents.data()};
      return {entry,
              segment_.address_of(writer, entry->location().offset, entry->location().bytes)};
    }
    const Overflow::Received* const late = overflow_.find(
        static_cast<int>(channel), writer, static_cast<std::uint32_t>(number), box.diverted());
    if (late == nullptr) return {};
    const bool inside = late->envelope.entry.payload_place == PayloadPlace::inside;
    return {&late->envelope.entry,
            inside ? late->envelope.entry.contents.data() : late->payload.data(), true};
  }

  void release(Channel channel, int writer, std::uint64_t number, const Arrival& arrival) {
    if (arrival.overflowed) {
      overflow_.release(static_cast<int>(channel), writer, static_cast<std::uint32_t>(number));
    }
    queue_from(channel, writer).release(number);
  }

  /// Moves along what has overflowed. Cheap when nothing has.
  void poll() {
    overflow_.poll();
    if (touched_bytes_ > reserved_bytes_) give_back_pages();
  }

  /// The most that large payloads may take.
  Index large_store_limit() const { return segment_.elastic_bytes(); }
  Index reserved_bytes() const { return reserved_bytes_; }
  /// Tries to have that much for large payloads. False if it cannot.
  bool reserve(Index bytes);
  /// Frees it again. What a reader has still to read goes later, in `poll`.
  void release_buffers();

 private:
  static int index(Channel channel, int rank) {
    return rank * channels + static_cast<int>(channel);
  }

  // In one burst, since a reader that is polling takes the line away between stores that lag.
  void write(QueueEntry& entry, const Header& header, const Payload& payload, Index ready) const {
    const bool inside = payload.payload_place == PayloadPlace::inside;
    if (inside && payload.bytes > QueueEntry::inside_first_line) {
      std::memcpy(entry.contents.data(), payload.data, QueueEntry::most_inside);
    } else if (inside) {
      std::memcpy(entry.contents.data(), payload.data, QueueEntry::inside_first_line);
    } else if (payload.payload_place != PayloadPlace::none) {
      entry.location().bytes = payload.bytes;
      entry.location().offset = payload.place;
      entry.location().ready.store(ready, std::memory_order_relaxed);
    }
    entry.withdrawn.store(false, std::memory_order_relaxed);
    entry.payload_place = payload.payload_place;
    entry.inside_bytes = static_cast<std::uint8_t>(inside ? payload.bytes : 0);
    entry.header = header;
  }

  Payload place_payload(Index bytes, bool has_room);
  void divert(Channel channel, int reader, const Header& header, const Payload& payload);
  void give_back_pages();

  SharedSegment& segment_;
  int me_;
  Pool& pool_;
  std::vector<QueueWriter> writers_;
  std::vector<QueueReader> readers_;
  std::byte* small_area_;
  PayloadStore small_store_;
  PayloadStore large_store_;
  Index reserved_bytes_ = 0;  ///< Of the elastic area, which is the large store.
  Index touched_bytes_ = 0;   ///< How much of it may still have pages.
  Overflow overflow_;
  alignas(16) std::array<std::byte, QueueEntry::most_inside> draft_{};
};

}  // namespace riffle::detail
