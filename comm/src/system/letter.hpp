#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "comm/src/system/areas.hpp"
#include "comm/src/system/offer.hpp"

namespace riffle::detail {

/// Why a rank sends a header.
enum class Purpose : std::uint8_t {
  moving,     ///< Its data is on the way too.
  checking,   ///< In checked mode, before any data moves.
  preparing,  ///< In `prepare`.
  refusing    ///< In either of those, when its own arguments were invalid.
};

/// Says which call something belongs to.
struct Header {
  std::uint64_t call;      ///< A hash of the call's facts, except for extents.
  std::uint64_t shape;     ///< A hash of the extents; 0 from a rank that agrees with any.
  std::uint32_t sequence;  ///< The number of a collective in its group; 0 for other calls.
  /// Between `send` and `recv`, the sender's `TensorOrders`. It is reported, and not compared.
  std::uint16_t tensor_orders;
  Purpose purpose;
};

/// Where the data is that a letter brings.
enum class Enclosure : std::uint8_t {
  none,
  inside,     ///< In the letter itself.
  stored,     ///< In the writer's shared memory.
  by_message  ///< In an MPI message, because shared memory had no room.
};

/// A header, and perhaps a parcel of data, from one rank of a node to another. The stamp, the
/// header and 32 bytes of data share a cache line, so that they cross between cores together.
struct Letter {
  /// Describes a parcel that is not inside.
  struct Slip {
    Index bytes;
    Index offset;  ///< From the start of the shared segment.
    /// How much of it has been packed. A reader may unpack that while the writer goes on.
    std::atomic<Index> ready;
    /// The one part of a letter that its reader changes too.
    mutable Offer offer;
    Index loan;  ///< While the offer is open: where in the parcel the writer's addresses are.
  };

  static constexpr Index most_inside = 96;
  static constexpr Index inside_first_line = 32;

  Slip& slip() { return *reinterpret_cast<Slip*>(contents.data()); }
  const Slip& slip() const { return *reinterpret_cast<const Slip*>(contents.data()); }
  Index parcel_bytes() const {
    return enclosure <= Enclosure::inside ? inside_bytes : slip().bytes;
  }

  std::atomic<std::uint32_t> stamp;  ///< The letter's number, written last.
  std::atomic<bool> withdrawn;       ///< The writer has given up on the call.
  Enclosure enclosure;
  std::uint8_t inside_bytes;
  Header header;
  alignas(16) std::array<std::byte, most_inside> contents;
};

static_assert(sizeof(Letter) == sharing_distance);
static_assert(offsetof(Letter, contents) + Letter::inside_first_line == 64);
static_assert(std::atomic<Index>::is_always_lock_free, "locks do not work between processes");

}  // namespace riffle::detail
