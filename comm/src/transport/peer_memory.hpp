#pragma once

#include <sys/uio.h>

#include <optional>
#include <vector>

#include "comm/src/mpi.hpp"
#include "comm/src/transport/ring.hpp"

namespace riffle::detail {

/// Reads the memory of a node's other ranks, through the kernel.
class PeerMemory {
 public:
  /// Collective over the node. Empty on all its ranks unless each can read all the others, and
  /// RIFFLE_SINGLE_COPY or else a short trial says that this beats two copies through the ring.
  static std::optional<PeerMemory> open(MPI_Comm node, Ring& ring, std::optional<bool> wanted);

  /// Both lists cover `bytes`. False if not all could be read.
  bool read(int local_rank, const std::vector<iovec>& to, const std::vector<iovec>& from,
            std::size_t bytes) const;

 private:
  double saving(MPI_Comm node, Ring& ring, std::byte* mine, void* theirs) const;

  std::vector<int> processes_;
};

}  // namespace riffle::detail
