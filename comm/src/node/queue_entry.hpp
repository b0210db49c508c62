#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "comm/src/node/areas.hpp"
#include "comm/src/node/header.hpp"

namespace riffle::detail {

/// Where the data is that an entry brings.
enum class PayloadPlace : std::uint8_t {
  none,
  inside,     ///< In the entry itself.
  stored,     ///< In the writer's shared memory.
  by_message  ///< In an MPI message, because shared memory had no room.
};

/// A header, and perhaps a payload of data, from one rank of a node to another. The stamp, the
/// header and 32 bytes of data share a cache line, so that they cross between cores together.
struct QueueEntry {
  /// Describes a payload that is not inside.
  struct Location {
    Index bytes;
    Index offset;  ///< From the start of the shared segment.
    /// How much of it has been packed. A reader may unpack that while the writer goes on.
    std::atomic<Index> ready;
  };

  static constexpr Index most_inside = 96;
  static constexpr Index inside_first_line = 32;

  Location& location() { return *reinterpret_cast<Location*>(contents.data()); }
  const Location& location() const { return *reinterpret_cast<const Location*>(contents.data()); }
  Index payload_bytes() const {
    return payload_place <= PayloadPlace::inside ? inside_bytes : location().bytes;
  }

  std::atomic<std::uint32_t> stamp;  ///< The entry's number, written last.
  std::atomic<bool> withdrawn;       ///< The writer has given up on the call.
  PayloadPlace payload_place;
  std::uint8_t inside_bytes;
  Header header;
  alignas(16) std::array<std::byte, most_inside> contents;
};

static_assert(sizeof(QueueEntry) == sharing_distance);
static_assert(offsetof(QueueEntry, contents) + QueueEntry::inside_first_line == 64);
static_assert(std::atomic<Index>::is_always_lock_free, "locks do not work between processes");

}  // namespace riffle::detail
