#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "comm/src/agreement/signature.hpp"

namespace riffle::detail {

/// What a rank shows the others on its node. Starts as zero bytes, and only its owner writes it.
struct Board {
  struct alignas(128) Entry {
    std::atomic<std::uint64_t> posting;  ///< How many signatures the owner had posted with this.
    Signature signature;
    Signature outgoing;  ///< Of a `shift`, for the rank that it goes to.
  };

  std::array<Entry, 2> entries;
  /// The number of the last collective that the owner began, whether or not it is posted here.
  alignas(128) std::atomic<std::uint64_t> latest;
};

}  // namespace riffle::detail
