#pragma once

#include <sys/uio.h>

#include <optional>
#include <vector>

#include "comm/src/node/ring.hpp"
#include "comm/src/system/setup_comm.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// Reads the memory of a node's other ranks, through the kernel.
class PeerMemory {
 public:
  /// Collective over the node. Empty on all its ranks unless each can read all the others, and
  /// RIFFLE_SINGLE_COPY says so, or else a short trial finds it not much slower than two copies
  /// through the ring.
  static std::optional<PeerMemory> open(const SetupComm& node, Ring& ring,
                                        std::optional<bool> wanted);

  /// The kernel takes no more in one call.
  static constexpr int most_runs = 1024;

  /// Both lists cover `bytes`. False if not all could be read.
  bool read(int local_rank, const std::vector<iovec>& here, const std::vector<iovec>& there,
            std::size_t bytes) const;

  /// A chunk's worth of memory, for callers to read into.
  std::byte* spare() const { return spare_.data(); }

  /// Lists for callers to fill, with room for `most_runs`.
  std::vector<iovec> to;
  std::vector<iovec> from;

 private:
  double relative_cost(const SetupComm& node, Ring& ring, std::byte* mine, void* theirs) const;

  std::vector<int> processes_;
  Buffer spare_{Space::host, Ring::buffer_bytes};
};

}  // namespace riffle::detail
