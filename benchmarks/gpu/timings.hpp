#pragma once

#include "benchmarks/bench.hpp"

// The workloads of riffle-gpu-timings, all on one rank.
namespace riffle::bench {

/// A contender queues this many short steps before it waits, as a time loop would.
inline constexpr int steps_per_fence = 20;

/// A prepared periodic `fill_halo`, or `fold_halo`, of a cube, beside one fused kernel. The
/// workload has no contenders if it is to be in a graph, and cannot be.
Workload halo_of_a_cube(const Group& group, int side, bool folds, bool in_graph);
/// `wrap`, `to_owners` and `migrate`, beside a kernel with an atomic counter.
Workload rehoming(const Group& group, int particles);
/// `to_ghosts`, `exchange` and `add_images`, likewise.
Workload ghost_particles(const Group& group, int particles);
/// A prepared `send_recv` to the rank itself, beside a bare NCCL group. Only for a build with NCCL.
Workload small_message(const Group& group, bool in_graph);

}  // namespace riffle::bench
