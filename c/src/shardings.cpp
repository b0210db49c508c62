#include <riffle/shard.hpp>

#include "c/src/arrays.hpp"

using namespace riffle;
using namespace riffle::detail::c;

namespace {

std::vector<std::vector<Segment>> segments_from(int ranks, const std::vector<Index>& owners,
                                                const std::vector<Index>& begins,
                                                const std::vector<Index>& sizes) {
  if (owners.size() != begins.size() || owners.size() != sizes.size()) {
    throw Refusal("owners, begins and sizes must be equally long");
  }
  std::vector<std::vector<Segment>> segments(std::max(ranks, 0));
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] < 0 || owners[i] >= ranks) {
      throw Refusal("the owner " + std::to_string(owners[i]) + " is not one of the ranks");
    }
    segments[owners[i]].push_back({begins[i], sizes[i]});
  }
  return segments;
}

Index position_from(Index given) { return shifted({given}, -first_index())[0]; }

}  // namespace

riffle_status riffle_sharding_blocks(int64_t length, int ranks, riffle_sharding** sharding) {
  return made(__func__, sharding, [&] { return Sharding::blocks(length, ranks); });
}

riffle_status riffle_sharding_from_sizes(const riffle_array* sizes, riffle_sharding** sharding) {
  return made(__func__, sharding, [&] { return Sharding::from_sizes(integers("sizes", sizes)); });
}

riffle_status riffle_sharding_striped(int64_t length, int ranks, int64_t block,
                                      riffle_sharding** sharding) {
  return made(__func__, sharding, [&] { return Sharding::striped(length, ranks, block); });
}

riffle_status riffle_sharding_zigzag(int64_t length, int ranks, int remainder,
                                     riffle_sharding** sharding) {
  return made(__func__, sharding, [&] {
    return Sharding::zigzag(length, ranks, choice("remainder", remainder, Remainder::rotate));
  });
}

riffle_status riffle_sharding_zigzag_documents(const riffle_array* cu_seqlens, int ranks,
                                               int remainder, riffle_sharding** sharding) {
  return made(__func__, sharding, [&] {
    return Sharding::zigzag_documents(indices("cu_seqlens", cu_seqlens), ranks,
                                      choice("remainder", remainder, Remainder::rotate));
  });
}

riffle_status riffle_sharding_at_markers(int64_t length, const riffle_array* markers, int ranks,
                                         riffle_sharding** sharding) {
  return made(__func__, sharding,
              [&] { return Sharding::at_markers(length, indices("markers", markers), ranks); });
}

riffle_status riffle_sharding_from_segments(int64_t length, int ranks, const riffle_array* owners,
                                            const riffle_array* begins, const riffle_array* sizes,
                                            riffle_sharding** sharding) {
  return made(__func__, sharding, [&] {
    return Sharding::from_segments(length, segments_from(ranks, integers("owners", owners).values(),
                                                         indices("begins", begins).values(),
                                                         integers("sizes", sizes).values()));
  });
}

riffle_status riffle_sharding_nested(const riffle_sharding* outer, int inner_ranks,
                                     riffle_sharding** sharding) {
  return made(__func__, sharding, [&] { return Sharding::nested(of(outer), inner_ranks); });
}

riffle_status riffle_sharding_free(riffle_sharding** sharding) { return freed(__func__, sharding); }

riffle_status riffle_sharding_length(const riffle_sharding* sharding, int64_t* length) {
  return answer(__func__, length, [&] { return of(sharding).length(); });
}

riffle_status riffle_sharding_ranks(const riffle_sharding* sharding, int* ranks) {
  return answer(__func__, ranks, [&] { return of(sharding).ranks(); });
}

riffle_status riffle_sharding_local_size(const riffle_sharding* sharding, int rank, int64_t* size) {
  return answer(__func__, size, [&] { return of(sharding).local_size(rank); });
}

riffle_status riffle_sharding_padding(const riffle_sharding* sharding, int rank, int64_t* slots) {
  return answer(__func__, slots, [&] { return of(sharding).padding(rank); });
}

riffle_status riffle_sharding_owner(const riffle_sharding* sharding, int64_t position, int* rank) {
  return answer(__func__, rank, [&] { return of(sharding).owner(position_from(position)); });
}

riffle_status riffle_sharding_local_index(const riffle_sharding* sharding, int64_t position,
                                          int64_t* slot) {
  return answer(__func__, slot,
                [&] { return of(sharding).local_index(position_from(position)) + first_index(); });
}

riffle_status riffle_sharding_segments(const riffle_sharding* sharding, int rank, int64_t* values,
                                       int64_t* count) {
  return answer(__func__, values, count, [&] {
    std::vector<Index> pairs;
    for (const auto [begin, size] : of(sharding).segments(rank)) {
      pairs.insert(pairs.end(), {begin + first_index(), size});
    }
    return pairs;
  });
}

riffle_status riffle_sharding_indices(const riffle_sharding* sharding, int rank, int64_t* values,
                                      int64_t* count) {
  return answer(__func__, values, count,
                [&] { return shifted(of(sharding).indices(rank), first_index()); });
}

riffle_status riffle_sharding_local_cu_seqlens(const riffle_sharding* sharding, int rank,
                                               int64_t* values, int64_t* count) {
  return answer(__func__, values, count,
                [&] { return shifted(of(sharding).local_cu_seqlens(rank), first_index()); });
}

riffle_status riffle_shard(void* stream, const riffle_sharding* sharding, int rank,
                           const riffle_array* full, const riffle_array* local, int dim) {
  return guarded(__func__, [&] {
    const Lists lists(required("full", full), required("local", local));
    shard(stream_of(stream), of(sharding), rank, lists.in, lists.out, axis_from(dim));
  });
}

riffle_status riffle_fill_indices(void* stream, const riffle_sharding* sharding, int rank,
                                  const riffle_array* out) {
  return guarded(__func__, [&] {
    fill_indices(stream_of(stream), of(sharding), rank, Lists(nullptr, required("out", out)).out);
  });
}
