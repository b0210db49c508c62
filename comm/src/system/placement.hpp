#pragma once

#include <string>

#include "comm/src/system/setup_comm.hpp"
#include "comm/src/system/topology.hpp"

namespace riffle::detail {

/// Before MPI starts, which is when some MPIs bind to a GPU: makes this rank's current, if the
/// launcher's local rank is enough to tell which it is. Otherwise touches none, and returns -1.
int choose_device_early();
/// Collective. As `choose_device`, but a rank that has chosen early keeps its choice.
int settle_device(const SetupComm& all, int early_choice);

/// Collective. Narrows this rank to its share of the cores that it was given, near its GPU, and
/// binds each Kokkos host thread to one of them. Never widens a binding.
void pin_threads(const SetupComm& ranks, int device);

std::string host_name();

}  // namespace riffle::detail
