#pragma once

#include <riffle/sharding.hpp>
#include <riffle/stream.hpp>
#include <riffle/tensor_list.hpp>

namespace riffle {

/// Copies one rank's part out of whole tensors, along `dim`. Padding slots are left as they are.
/// Needs no MPI, and returns when the copy is done.
void shard(const Sharding& sharding, int rank, const In& full, const Out& local, int dim = 0);

/// The same, after the work queued on `stream`, which is all that it waits for.
void shard(const Stream& stream, const Sharding& sharding, int rank, const In& full,
           const Out& local, int dim = 0);

/// Writes `sharding.indices(rank)` into tensors with one axis and a number type that holds them
/// exactly. Padding slots get -1.
void fill_indices(const Sharding& sharding, int rank, const Out& out);
void fill_indices(const Stream& stream, const Sharding& sharding, int rank, const Out& out);

}  // namespace riffle
