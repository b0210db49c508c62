#pragma once

#include <string>

#include "comm/src/system/meeting.hpp"
#include "comm/src/system/topology.hpp"

namespace riffle::detail {

/// Before MPI starts, which is when some MPIs bind to a GPU: makes current the one that the
/// launcher's local rank suggests. -1 if there is no such rank, or no GPU.
int guess_device();
/// Collective. As `choose_device`, but keeps the node's guesses unless it can do better.
int settle_device(const Meeting& all, int guess);

/// Collective. Narrows this rank to its share of the cores that it was given, near its GPU, and
/// binds each Kokkos host thread to one of them. Never widens a binding.
void pin_threads(const Meeting& ranks, int device);

std::string host_name();

}  // namespace riffle::detail
