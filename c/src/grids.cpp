// Grids, and the domains that lie on them.
#include "c/src/arrays.hpp"

using namespace riffle;
using namespace riffle::detail::c;

namespace {

std::vector<Box> boxes_from(const std::vector<Index>& corners, Index axes) {
  if (axes == 0 || static_cast<Index>(corners.size()) % (2 * axes) != 0) {
    throw Refusal("each box needs a beginning and an end on each of the grid's axes");
  }
  std::vector<Box> boxes;
  for (auto corner = corners.begin(); corner != corners.end(); corner += 2 * axes) {
    boxes.push_back(
        {shifted({corner, corner + axes}, -first_index()), {corner + axes, corner + 2 * axes}});
  }
  return boxes;
}

std::vector<Index> corners_of(const std::vector<Box>& boxes) {
  std::vector<Index> corners;
  for (const Box& box : boxes) {
    for (const Index begin : box.begin) corners.push_back(begin + first_index());
    corners.insert(corners.end(), box.end.begin(), box.end.end());
  }
  return corners;
}

}  // namespace

riffle_status riffle_grid_blocks(const riffle_array* extents, const riffle_array* ranks_per_axis,
                                 riffle_grid** grid) {
  return made(__func__, grid, [&] {
    return Grid::blocks(integers("extents", extents), integers("ranks_per_axis", ranks_per_axis));
  });
}

riffle_status riffle_grid_compact(const riffle_array* extents, int ranks, riffle_grid** grid) {
  return made(__func__, grid, [&] { return Grid::compact(integers("extents", extents), ranks); });
}

riffle_status riffle_grid_from_boxes(const riffle_array* extents, const riffle_array* boxes,
                                     const riffle_array* owners, riffle_grid** grid) {
  return made(__func__, grid, [&] {
    const IndexList whole = integers("extents", extents);
    const std::vector<Box> list = boxes_from(integers("boxes", boxes).values(), whole.size());
    return owners != nullptr ? Grid::from_boxes(whole, list, integers("owners", owners))
                             : Grid::from_boxes(whole, list);
  });
}

riffle_status riffle_grid_gathered(const riffle_group* group, const riffle_array* extents,
                                   const riffle_array* my_begin, const riffle_array* my_end,
                                   riffle_grid** grid) {
  return built(__func__, group, grid, [&] {
    const Box mine{indices("my_begin", my_begin).values(), integers("my_end", my_end).values()};
    return Grid::gathered(of(group), integers("extents", extents), mine);
  });
}

riffle_status riffle_grid_periodic(const riffle_grid* grid, const riffle_array* flags,
                                   riffle_grid** copy) {
  return made(__func__, copy, [&] { return of(grid).periodic(integers("flags", flags)); });
}

riffle_status riffle_grid_with_halo(const riffle_grid* grid, const riffle_array* low,
                                    const riffle_array* high, riffle_grid** copy) {
  return made(__func__, copy,
              [&] { return of(grid).with_halo(integers("low", low), integers("high", high)); });
}

riffle_status riffle_grid_with_depth(const riffle_grid* grid, const riffle_array* depths,
                                     riffle_grid** copy) {
  return made(__func__, copy, [&] { return of(grid).with_depth(integers("depths", depths)); });
}

riffle_status riffle_grid_with_depths(const riffle_grid* grid, const riffle_array* low,
                                      const riffle_array* high, riffle_grid** copy) {
  return made(__func__, copy,
              [&] { return of(grid).with_depth(integers("low", low), integers("high", high)); });
}

riffle_status riffle_grid_staggered(const riffle_grid* grid, const riffle_array* flags, int shared,
                                    riffle_grid** copy) {
  return made(__func__, copy, [&] {
    return of(grid).staggered(integers("flags", flags), choice("shared", shared, Shared::kept));
  });
}

riffle_status riffle_grid_with_leading_axes(const riffle_grid* grid, int count,
                                            riffle_grid** copy) {
  return made(__func__, copy, [&] { return of(grid).with_leading_axes(count); });
}

riffle_status riffle_grid_along(const riffle_grid* grid, int axis, riffle_grid** copy) {
  return made(__func__, copy, [&] { return of(grid).along(axis_from(axis)); });
}

riffle_status riffle_grid_along_after(const riffle_grid* grid, int axis, const riffle_array* after,
                                      riffle_grid** copy) {
  return made(__func__, copy,
              [&] { return of(grid).along(axis_from(axis), indices("after", after)); });
}

riffle_status riffle_grid_free(riffle_grid** grid) { return freed(__func__, grid); }

riffle_status riffle_grid_axes(const riffle_grid* grid, int* axes) {
  return answer(__func__, axes, [&] { return of(grid).axes(); });
}

riffle_status riffle_grid_ranks(const riffle_grid* grid, int* ranks) {
  return answer(__func__, ranks, [&] { return of(grid).ranks(); });
}

riffle_status riffle_grid_is_periodic(const riffle_grid* grid, int axis, int* is_periodic) {
  return answer(__func__, is_periodic,
                [&] { return of(grid).is_periodic(axis_from(axis)) ? 1 : 0; });
}

riffle_status riffle_grid_owner(const riffle_grid* grid, const riffle_array* cell, int* rank) {
  return answer(__func__, rank, [&] { return of(grid).owner(indices("cell", cell)); });
}

riffle_status riffle_grid_extents(const riffle_grid* grid, int64_t* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return of(grid).extents(); });
}

riffle_status riffle_grid_whole_extents(const riffle_grid* grid, int64_t* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return of(grid).whole_extents(); });
}

riffle_status riffle_grid_halo(const riffle_grid* grid, int64_t* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return of(grid).halo(); });
}

riffle_status riffle_grid_local_extents(const riffle_grid* grid, int rank, int64_t* values,
                                        int64_t* count) {
  return answer(__func__, values, count, [&] { return of(grid).local_extents(rank); });
}

riffle_status riffle_grid_neighbours(const riffle_grid* grid, int rank, int64_t* values,
                                     int64_t* count) {
  return answer(__func__, values, count, [&] { return of(grid).neighbours(rank); });
}

riffle_status riffle_grid_box(const riffle_grid* grid, int rank, int64_t* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return corners_of({of(grid).box(rank)}); });
}

riffle_status riffle_grid_boxes(const riffle_grid* grid, int rank, int64_t* values,
                                int64_t* count) {
  return answer(__func__, values, count, [&] { return corners_of(of(grid).boxes(rank)); });
}

riffle_status riffle_grid_interior(const riffle_grid* grid, int rank, int64_t* values,
                                   int64_t* count) {
  return answer(__func__, values, count, [&] { return corners_of({of(grid).interior(rank)}); });
}

riffle_status riffle_grid_interiors(const riffle_grid* grid, int rank, int64_t* values,
                                    int64_t* count) {
  return answer(__func__, values, count, [&] {
    std::vector<Box> boxes = of(grid).boxes(rank);
    int number = 0;
    for (Box& box : boxes) box = of(grid).interior(rank, number++);
    return corners_of(boxes);
  });
}

riffle_status riffle_domain_create(const riffle_grid* grid, const riffle_array* low,
                                   const riffle_array* high, riffle_domain** domain) {
  return made(__func__, domain,
              [&] { return Domain(of(grid), reals("low", low), reals("high", high)); });
}

riffle_status riffle_domain_from_edges(const riffle_grid* grid, const riffle_array* edges,
                                       riffle_domain** domain) {
  return made(__func__, domain, [&] {
    const Lists lists(required("edges", edges), nullptr);
    std::vector<std::vector<double>> all;
    for (const ConstTensor& of_axis : lists.in.list()) all.push_back(reals("edges", of_axis));
    return Domain::from_edges(of(grid), all);
  });
}

riffle_status riffle_domain_blocks(const riffle_array* low, const riffle_array* high,
                                   const riffle_array* ranks_per_axis, riffle_domain** domain) {
  return made(__func__, domain, [&] {
    return Domain::blocks(reals("low", low), reals("high", high),
                          integers("ranks_per_axis", ranks_per_axis));
  });
}

riffle_status riffle_domain_gathered(const riffle_group* group, const riffle_array* my_low,
                                     const riffle_array* my_high, riffle_domain** domain) {
  return built(__func__, group, domain, [&] {
    return Domain::gathered(of(group), reals("my_low", my_low), reals("my_high", my_high));
  });
}

riffle_status riffle_domain_periodic(const riffle_domain* domain, const riffle_array* flags,
                                     riffle_domain** copy) {
  return made(__func__, copy, [&] { return of(domain).periodic(integers("flags", flags)); });
}

riffle_status riffle_domain_tilted(const riffle_domain* domain, const riffle_array* tilt,
                                   riffle_domain** copy) {
  return made(__func__, copy, [&] { return of(domain).tilted(reals("tilt", tilt)); });
}

riffle_status riffle_domain_stretched(const riffle_domain* domain, const riffle_array* low,
                                      const riffle_array* high, riffle_domain** copy) {
  return made(__func__, copy,
              [&] { return of(domain).stretched(reals("low", low), reals("high", high)); });
}

riffle_status riffle_domain_tilt(const riffle_domain* domain, double* values, int64_t* count) {
  return answer(__func__, values, count, [&] { return of(domain).tilt(); });
}

riffle_status riffle_domain_free(riffle_domain** domain) { return freed(__func__, domain); }

riffle_status riffle_domain_grid(const riffle_domain* domain, riffle_grid** grid) {
  return made(__func__, grid, [&] { return of(domain).grid(); });
}

riffle_status riffle_domain_low(const riffle_domain* domain, const int* rank, double* values,
                                int64_t* count) {
  return answer(__func__, values, count,
                [&] { return rank != nullptr ? of(domain).low(*rank) : of(domain).low(); });
}

riffle_status riffle_domain_high(const riffle_domain* domain, const int* rank, double* values,
                                 int64_t* count) {
  return answer(__func__, values, count,
                [&] { return rank != nullptr ? of(domain).high(*rank) : of(domain).high(); });
}

riffle_status riffle_domain_wrap(void* stream, const riffle_domain* domain,
                                 const riffle_array* positions) {
  return guarded(__func__, [&] { of(domain).wrap(stream_of(stream), positions_from(positions)); });
}

riffle_status riffle_domain_wrap_with_images(void* stream, const riffle_domain* domain,
                                             const riffle_array* positions,
                                             const riffle_array* images) {
  return guarded(__func__, [&] {
    of(domain).wrap(stream_of(stream), positions_from(positions), positions_from(images, "images"));
  });
}

riffle_status riffle_any_outside(const riffle_group* group, const riffle_domain* domain,
                                 const riffle_array* positions, double margin, int* any) {
  const char* const function = __func__;
  return guarded(function, [&] {
    shared_with(function, of(group), {detail::RefusedCall::building}, [&] {
      int& place = place_for_result(any);
      place = any_outside(of(group), of(domain), positions_from(positions), margin) ? 1 : 0;
    });
  });
}
