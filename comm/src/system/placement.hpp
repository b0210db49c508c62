#pragma once

#include <mpi.h>

#include <string>

#include "comm/src/system/topology.hpp"

namespace riffle::detail {

/// Collective. Narrows this rank to its share of the cores that it was given, near its GPU, and
/// binds each Kokkos host thread to one of them. Never widens a binding.
void pin_threads(MPI_Comm comm, int device);

std::string host_name();

}  // namespace riffle::detail
