#include "kernels/src/buckets.hpp"

#include <numeric>

#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

template <class T>
struct Column {
  const T* data;
  Index stride;
  Index operator[](Index i) const { return data[i * stride]; }
};

struct Identity {
  Index operator[](Index i) const { return i; }
};

/// Reads 32- and 64-bit lists where they are, and converts any other.
template <class Body>
void with_column(const IndexList& list, const Body& body) {
  const ConstTensor& tensor = list.tensor();
  if (tensor.type().scalar == Scalar::int32) {
    body(Column<std::int32_t>{static_cast<const std::int32_t*>(tensor.data()), tensor.stride(0)});
  } else if (tensor.type().scalar == Scalar::int64) {
    body(Column<Index>{static_cast<const Index*>(tensor.data()), tensor.stride(0)});
  } else {
    const std::vector<Index> values = list.values();
    body(Column<Index>{values.data(), 1});
  }
}

// Neighbouring entries mostly share a destination, and one counter for them would make each step
// wait for the last. So the list is cut into lanes, which have counters of their own and take
// turns.
constexpr Index lanes = 4;

template <class Body>
void for_each_entry(Index size, const Body& body) {
  const Index lane_size = size / lanes;
  for (Index i = 0; i < lane_size; ++i) {
    for (Index lane = 0; lane < lanes; ++lane) body(lane, lane * lane_size + i);
  }
  for (Index i = lanes * lane_size; i < size; ++i) body(lanes - 1, i);
}

template <class Row, class Destinations, class Rows>
void sort(const BucketRequest& request, Destinations destinations, Rows rows, Buckets& result) {
  const Index size = request.destinations.size();
  const auto ranks = static_cast<std::uint64_t>(request.ranks);
  const auto rows_in = static_cast<std::uint64_t>(request.rows_in);
  // Bucket 0 takes the dropped entries.
  const auto bucket = [=](Index i) { return static_cast<std::uint64_t>(destinations[i]) + 1; };
  const auto valid = [=](Index i) {
    return bucket(i) <= ranks && static_cast<std::uint64_t>(rows[i]) < rows_in;
  };
  std::vector<Index> next((ranks + 1) * lanes);
  for_each_entry(size, [&](Index lane, Index i) {
    if (!valid(i)) {
      Index first = 0;
      while (valid(first)) ++first;
      reject_entry(request, first, {});
    }
    ++next[bucket(i) * lanes + lane];
  });

  for (auto it = next.begin() + lanes; it != next.end(); it += lanes) {
    result.counts.push_back(std::accumulate(it, it + lanes, Index{0}));
  }
  const Index kept = std::accumulate(result.counts.begin(), result.counts.end(), Index{0});
  std::exclusive_scan(next.begin(), next.begin() + lanes, next.begin(), kept);
  std::exclusive_scan(next.begin() + lanes, next.end(), next.begin() + lanes, Index{0});
  Row* const sorted = reinterpret_cast<Row*>(result.storage.data());
  for_each_entry(size, [&, next = next.data()](Index lane, Index i) {
    sorted[next[bucket(i) * lanes + lane]++] = static_cast<Row>(rows[i]);
  });
  result.rows = {sorted, sizeof(Row) == 8};
}

}  // namespace

Buckets bucket_on_host(const BucketRequest& request, Pool& pool) {
  const bool wide = needs_wide_rows(request.rows_in);
  Buckets result;
  result.storage = pool.lease(request.destinations.size() * (wide ? 8 : 4));
  with_column(request.destinations, [&](auto destinations) {
    const auto with_rows = [&](auto rows) {
      if (!wide) {
        sort<std::int32_t>(request, destinations, rows, result);
      } else {
        sort<std::int64_t>(request, destinations, rows, result);
      }
    };
    if (request.rows == nullptr) return with_rows(Identity{});
    with_column(*request.rows, with_rows);
  });
  return result;
}

void reject_entry(const BucketRequest& request, Index entry, const Stream& stream) {
  const Index destination = request.destinations.values(stream)[entry];
  if (request.rows == nullptr || destination < -1 || destination >= request.ranks) {
    reject("entry ", counted(entry), " has destination ", destination,
           ", which is neither -1 nor one of the ", request.ranks, " ranks");
  }
  reject("entry ", counted(entry), " names row ", counted(request.rows->values(stream)[entry]),
         ", but there are ", request.rows_in, " rows");
}

}  // namespace riffle::detail
