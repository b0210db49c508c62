#include "c/src/arrays.hpp"

using namespace riffle;
using namespace riffle::detail::c;

riffle_status riffle_route_by_splits(const riffle_group* group, const riffle_array* send_counts,
                                     const riffle_array* recv_counts, riffle_route** route) {
  return built(__func__, group, route, [&] {
    const IndexList sent = integers("send_counts", send_counts);
    return recv_counts != nullptr
               ? Route::by_splits(of(group), sent, integers("recv_counts", recv_counts))
               : Route::by_splits(of(group), sent);
  });
}

riffle_status riffle_route_by_destination(const riffle_group* group, const riffle_array* ranks,
                                          const riffle_array* neighbours, riffle_route** route) {
  return built(__func__, group, route, [&] {
    const IndexList to = integers("ranks", ranks);
    return neighbours != nullptr
               ? Route::by_destination(of(group), to, integers("neighbours", neighbours))
               : Route::by_destination(of(group), to);
  });
}

riffle_status riffle_route_by_pairs(const riffle_group* group, int64_t rows_in,
                                    const riffle_array* rows, const riffle_array* ranks,
                                    const riffle_array* neighbours, riffle_route** route) {
  return built(__func__, group, route, [&] {
    const IndexList from = indices("rows", rows);
    IndexList to = integers("ranks", ranks);
    // Rows that count from 1 have been brought to the host, and the ranks must be where they are.
    if (first_index() == 1) to = to.values();
    return neighbours != nullptr
               ? Route::by_pairs(of(group), rows_in, from, to, integers("neighbours", neighbours))
               : Route::by_pairs(of(group), rows_in, from, to);
  });
}

riffle_status riffle_route_by_request(const riffle_group* group, const riffle_sharding* sharding,
                                      const riffle_array* positions, riffle_route** route) {
  return built(__func__, group, route, [&] {
    return Route::by_request(of(group), of(sharding), indices("positions", positions));
  });
}

riffle_status riffle_route_by_ids(const riffle_group* group, const riffle_array* owned_ids,
                                  const riffle_array* needed_ids, riffle_route** route) {
  return built(__func__, group, route, [&] {
    return Route::by_ids(of(group), integers("owned_ids", owned_ids),
                         integers("needed_ids", needed_ids));
  });
}

riffle_status riffle_route_by_buckets(const riffle_group* group, const riffle_sharding* buckets,
                                      const riffle_array* ids, int64_t align, int64_t capacity,
                                      riffle_route** route) {
  return built(__func__, group, route, [&] {
    return Route::by_buckets(of(group), of(buckets), positions_from(ids, "ids"),
                             {align, capacity != -1 ? std::optional(capacity) : std::nullopt});
  });
}

riffle_status riffle_route_balanced(const riffle_group* group, const riffle_array* weights,
                                    riffle_route** route) {
  return built(__func__, group, route,
               [&] { return Route::balanced(of(group), one_array("weights", weights)); });
}

riffle_status riffle_route_to_owners(const riffle_group* group, const riffle_domain* domain,
                                     const riffle_array* positions, riffle_route** route) {
  return built(__func__, group, route,
               [&] { return Route::to_owners(of(group), of(domain), positions_from(positions)); });
}

riffle_status riffle_route_to_ghosts(const riffle_group* group, const riffle_domain* domain,
                                     const riffle_array* positions, double cutoff,
                                     riffle_route** route) {
  return built(__func__, group, route, [&] {
    return Route::to_ghosts(of(group), of(domain), positions_from(positions), cutoff);
  });
}

riffle_status riffle_route_ragged(const riffle_group* group, const riffle_route* rows,
                                  const riffle_array* counts, riffle_route** route) {
  return built(__func__, group, route,
               [&] { return of(rows).ragged(of(group), integers("counts", counts)); });
}

riffle_status riffle_route_in_place(const riffle_route* route, riffle_route** copy) {
  return made(__func__, copy, [&] { return of(route).in_place(); });
}

riffle_status riffle_route_in_domain(const riffle_route* route, const riffle_domain* domain,
                                     riffle_route** copy) {
  return made(__func__, copy, [&] { return of(route).in_domain(of(domain)); });
}

riffle_status riffle_route_free(riffle_route** route) { return freed(__func__, route); }

riffle_status riffle_route_rows_in(const riffle_route* route, int64_t* rows) {
  return answer(__func__, rows, [&] { return of(route).rows_in(); });
}

riffle_status riffle_route_rows_out(const riffle_route* route, int64_t* rows) {
  return answer(__func__, rows, [&] { return of(route).rows_out(); });
}

riffle_status riffle_route_send_counts(const riffle_route* route, int64_t* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return of(route).send_counts(); });
}

riffle_status riffle_route_recv_counts(const riffle_route* route, int64_t* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return of(route).recv_counts(); });
}

riffle_status riffle_route_bucket_offsets(const riffle_route* route, int64_t* values,
                                          int64_t* count) {
  return answer(__func__, values, count,
                [&] { return shifted(detail::bucket_layout(of(route)).first, first_index()); });
}

riffle_status riffle_route_bucket_counts(const riffle_route* route, int64_t* values,
                                         int64_t* count) {
  return answer(__func__, values, count, [&] { return detail::bucket_layout(of(route)).second; });
}

riffle_status riffle_route_bucket_lists(const riffle_route* route, const int64_t** offsets,
                                        const int64_t** counts) {
  return guarded(__func__, [&] {
    place_for_result(offsets) =
        static_cast<const int64_t*>(of(route).bucket_offsets().tensor().data());
    place_for_result(counts) =
        static_cast<const int64_t*>(of(route).bucket_counts().tensor().data());
  });
}

riffle_status riffle_add_images(void* stream, const riffle_route* route,
                                const riffle_array* ghost_positions) {
  return guarded(
      __func__, [&] { add_images(stream_of(stream), of(route), positions_from(ghost_positions)); });
}
