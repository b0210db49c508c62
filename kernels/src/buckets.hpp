#pragma once

#include <limits>
#include <vector>

#include <riffle/index_list.hpp>
#include <riffle/stream.hpp>

#include "core/src/pool.hpp"
#include "core/src/selection.hpp"
#include "kernels/src/gpu/device_engine.hpp"

namespace riffle::detail {

/// Rows in order of destination, and within one destination in the order given. Those that
/// are dropped come last.
struct Buckets {
  std::vector<Index> counts;  ///< One per rank.
  Pool::Lease storage;
  RowList rows;  ///< In the memory of the lists that it was made from.
};

inline bool needs_wide_rows(Index rows) { return rows > std::numeric_limits<std::int32_t>::max(); }

/// What to sort: entry i sends row `(*rows)[i]`, or row i if that is null, to `destinations[i]`.
/// A destination of -1 drops the entry. Both lists are in one memory and equally long.
struct BucketRequest {
  const IndexList& destinations;
  const IndexList* rows;
  Index rows_in;
  int ranks;
};

/// Both throw `InvalidArgument` for the first entry that is out of range.
Buckets bucket_on_host(const BucketRequest& request, Pool& pool);
Buckets bucket_on_device(const BucketRequest& request, const Stream& stream,
                         DeviceResources& resources);

gpu::IntegerList describe_integers(const IndexList& list);
/// Loads the kernels that sort, on the current device.
void preload_sort(void* stream);

[[noreturn]] void reject_entry(const BucketRequest& request, Index entry, const Stream& stream);

}  // namespace riffle::detail
