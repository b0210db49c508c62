#pragma once

#include "kernels/src/lists/list_steps.hpp"
#include "kernels/src/lists/windows.hpp"
#include "kernels/src/operators.hpp"
#include "kernels/src/positions.hpp"

// The steps that look at the positions of particles.
namespace riffle::detail::steps {

RIFFLE_DETAIL_ANYWHERE inline bool is_finite(double x) { return fabs(x) < greatest<double>; }

/// A particle whose images would overflow is left as it is, and reported.
struct WrapPositions {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    if (!positions.is_inside(row, settled, at) && !wrap(row, at)) found.report(row, at);
  }

  /// The same, but faster, with no tilt and no images.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void wrap_upright(Index row, At at) const {
    for (int axis = 0; axis < geometry.axes; ++axis) {
      const double x = positions.get(row, axis, at);
      if (!is_finite(x)) continue;
      const double image = geometry.rulers[axis].wrapped(x, positions.is_float);
      if (image != x) positions.set(row, axis, image, at);
    }
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE bool wrap(Index row, At at) const {
    AxisNumbers<double> point = {};
    AxisNumbers<double> periods = {};
    // Taking off an edge of a tilted cell also changes the coordinates before its own.
    for (int axis = geometry.axes - 1; axis >= 0; --axis) {
      const Ruler& ruler = geometry.rulers[axis];
      double x = point[axis] = positions.get(row, axis, at);
      if (geometry.is_tilted) {
        const double lean = geometry.lean(axis, point[1], point[2]);
        x = point[axis] = x - geometry.tilt.added_to(axis, periods[1], periods[2]);
        if (is_finite(x - lean)) point[axis] = ruler.wrapped(x, lean, positions.is_float);
      } else if (is_finite(x)) {
        point[axis] = ruler.wrapped(x, positions.is_float);
      }
      if (ruler.is_periodic && is_finite(x) && point[axis] != x)
        periods[axis] = rint((x - point[axis]) / ruler.period());
      const double most = images.is_float ? 0x1p31 : 0x1p62;
      if (images.data != nullptr && periods[axis] != 0 &&
          fabs(periods[axis] + static_cast<double>(image(row, axis, at))) >= most)
        return false;
    }
    for (int axis = 0; axis < geometry.axes; ++axis) {
      const double x = positions.get(row, axis, at);
      if (is_finite(x) && point[axis] != x) positions.set(row, axis, point[axis], at);
      if (images.data == nullptr || periods[axis] == 0) continue;
      write_row(images.address(row, axis), !images.is_float, 0,
                image(row, axis, at) + static_cast<Index>(periods[axis]), at);
    }
    return true;
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index image(Index row, int axis, At at) const {
    return row_of({images.address(row, axis), !images.is_float}, 0, at);
  }

  Geometry geometry;
  Bounds settled;  ///< Particles in here need no wrapping.
  Positions positions;
  Positions images;  ///< Integers, of 32 bits where it says `is_float`. There may be none.
  Finding found;
};

/// Writes the points that the particles of a tilted cell would be at without the tilt.
struct Untilt {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    write(positions, row, at);
  }

  /// `points` equals `positions`.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void write(const Positions& points, Index row, At at) const {
    const double y = points.get(row, 1, at);
    const double z = points.axes > 2 ? points.get(row, 2, at) : 0;
    double* const point = untilted + row * points.axes;
    at(point) = points.get(row, 0, at) - geometry.lean(0, y, z);
    at(point + 1) = y - geometry.lean(1, y, z);
    if (points.axes > 2) at(point + 2) = z;
  }

  Geometry geometry;
  Positions positions;
  double* untilted;
};

/// Finds a particle that is in none of the boxes.
struct FindOutside {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    if (!positions.is_inside(row, first_box, at) && !is_in_another(row, at)) found.report(row, at);
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE bool is_in_another(Index row, At at) const {
    for (Index box = 0; box < others; ++box) {
      if (positions.is_inside(row, at(other_boxes + box), at)) return true;
    }
    return false;
  }

  Positions positions;
  Bounds first_box;
  const Bounds* other_boxes;
  Index others;
  Finding found;
};

// A rule says where particles go, and is asked only of those that are not inside its `settled`.
// `mark(points, row, at)`, where `points` equals its `positions`, gives 0 for a particle that goes
// nowhere, and otherwise what `visit(row, mark, at, send)` needs to call `send(rank, image)` for
// each copy. `image(axis)` gives that copy's `Image`. `visit` is false for a particle that is lost,
// which is an error. The mark `unusual` stands for a particle that may be lost or may need a
// search, and `visit` is quick for every other.

using Mark = std::uint64_t;
/// A ghost's mark has that bit flipped, so it is this where the windows are not known.
inline constexpr Mark unusual = Windows::known;

struct NoImage {
  RIFFLE_DETAIL_ANYWHERE Image operator()(int /*axis*/) const { return 0; }
};

/// Sends a particle to its owner, unless that is this rank. One is lost at a NaN, or infinitely far
/// along a periodic axis.
struct Departures {
  static constexpr bool has_images = false;

  template <class At>
  RIFFLE_DETAIL_ANYWHERE Mark mark(const Positions& points, Index row, At at) const {
    AxisNumbers<double> point;
    CellRange cell;
    for (int axis = 0; axis < geometry.axes; ++axis) {
      const Ruler& ruler = geometry.rulers[axis];
      const double x = points.get(row, axis, at);
      if (is_nan(x) || (ruler.is_periodic && !is_finite(x))) return unusual;
      point[axis] = ruler.wrapped(x, points.is_float);
      cell.first[axis] = cell.last[axis] = geometry.cell_of(axis, point[axis], at);
    }
    Index owner = -1;
    geometry.for_each_holder(cell, at, [&](Index rank) { owner = rank; });
    if (owner < 0) owner = geometry.nearest_holder(point, at);
    return owner == me ? 0 : static_cast<Mark>(owner + 1);
  }

  template <class At, class Send>
  RIFFLE_DETAIL_ANYWHERE bool visit(Index /*row*/, Mark mark, At /*at*/, const Send& send) const {
    if (mark != 0 && mark != unusual) send(static_cast<Index>(mark - 1), NoImage());
    return mark != unusual;
  }

  Positions positions;
  Bounds settled;
  Geometry geometry;
  Index me;
};

/// Further than this many periods from the domain, a position has lost too many of its digits.
inline constexpr double most_periods = 1e9;

RIFFLE_DETAIL_ANYWHERE inline int lowest_bit(Mark bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

/// Sends each image of a particle to each rank that it is near. One is lost at a NaN, or more than
/// `most_periods` away. A mark has a bit for each of the particle's windows. An unusual one asks
/// for a search.
struct Ghosts {
  static constexpr bool has_images = true;

  template <class At>
  RIFFLE_DETAIL_ANYWHERE Mark mark(const Positions& points, Index row, At at) const {
    Mark near = ~Mark{0};
    for (int axis = 0; axis < points.axes; ++axis)
      near &= windows.axes[axis].windows_at(points.get(row, axis, at));
    return near ^ Windows::known;
  }

  template <class At, class Send>
  RIFFLE_DETAIL_ANYWHERE bool visit(Index row, Mark mark, At at, const Send& send) const {
    if (mark == unusual) return search(row, at, send);
    for (; mark != 0; mark &= mark - 1) {
      const int window = lowest_bit(mark);
      send(windows.ranks[window], [&](int axis) -> Image { return windows.periods[window][axis]; });
    }
    return true;
  }

  template <class At, class Send>
  RIFFLE_DETAIL_ANYWHERE bool search(Index row, At at, const Send& send) const {
    const int axes = geometry.axes;
    AxisNumbers<double> point;
    for (int axis = 0; axis < axes; ++axis) {
      const Ruler& ruler = geometry.rulers[axis];
      const double x = point[axis] = positions.get(row, axis, at);
      if (is_nan(x) || (ruler.is_periodic && fabs(x - ruler.low) > most_periods * ruler.period()))
        return false;
    }
    CellRange periods;
    for (int axis = 0; axis < axes; ++axis) {
      Index least = 0;
      Index most = 0;
      if (!find_periods(geometry.rulers[axis], point[axis], cutoffs[axis], least, most))
        return true;
      periods.first[axis] = least;
      periods.last[axis] = most;
    }

    // Its `first` counts through the images, with the last axis fastest.
    CellRange image = periods;
    for (int turning = 0; turning >= 0;) {
      CellRange near;
      AxisNumbers<Image> images;
      bool is_shifted = false;
      for (int axis = 0; axis < axes; ++axis) {
        const Ruler& ruler = geometry.rulers[axis];
        images[axis] = ruler.image_of(point[axis], image.first[axis], positions.is_float);
        const double x = point[axis] + ruler.shift_of(images[axis]);
        is_shifted = is_shifted || image.first[axis] != 0;
        near.first[axis] = geometry.cell_of(axis, x - cutoffs[axis], at);
        near.last[axis] = geometry.cell_of(axis, x + cutoffs[axis], at);
      }
      geometry.for_each_holder(near, at, [&](Index rank) {
        if (rank != me || is_shifted) send(rank, [&](int axis) -> Image { return images[axis]; });
      });
      for (turning = axes - 1; turning >= 0 && image.first[turning]++ == periods.last[turning];) {
        image.first[turning] = periods.first[turning];
        --turning;
      }
    }
    return true;
  }

  /// The least and the most periods that shift `x` to within the cutoff of the domain, if any do.
  RIFFLE_DETAIL_ANYWHERE static bool find_periods(const Ruler& ruler, double x, double cutoff,
                                                  Index& first, Index& last) {
    // The boxes at an open edge reach outward, as they do for owners.
    if (!ruler.is_periodic) return true;
    first = static_cast<Index>(floor((ruler.low - cutoff - x) / ruler.period()));
    last = static_cast<Index>(ceil((ruler.high + cutoff - x) / ruler.period()));
    while (first <= last && x + ruler.shift_by(first) + cutoff < ruler.low) ++first;
    while (first <= last && x + ruler.shift_by(last) - cutoff >= ruler.high) --last;
    return first <= last;
  }

  Positions positions;
  Bounds settled;
  Geometry geometry;
  Index me;
  double cutoffs[max_rank];
  Windows windows;
};

/// The places of the counters of the passes over particles. Those of the copies for each rank come
/// last.
struct Tally {
  static constexpr Index lost_row = 0;  ///< Its number plus one, or 0.
  static constexpr Index marked = 1;    ///< Only on the host.
  static constexpr Index first_rank = 2;
};

/// On a device, the one pass over all positions. It marks each particle, and counts the copies.
template <class Rule>
struct MarkParticles {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    const bool is_settled = rule.positions.is_inside(row, rule.settled, at);
    const Mark mark = at(marks + row) = is_settled ? 0 : rule.mark(rule.positions, row, at);
    if (mark == 0) return;
    Index* const counts =
        tallies + (row / gpu::block_threads & (parts - 1)) * pitch + Tally::first_rank;
    const auto count = [=](Index rank, const auto& /*image*/) { at.count(counts + rank); };
    if (!rule.visit(row, mark, at, count)) at(tallies + Tally::lost_row) = row + 1;
  }

  Rule rule;
  Mark* marks;
  Index* tallies;
  int parts;  ///< Blocks take turns at so many sets of counters. It is a power of two.
  int pitch;
};

/// On a device, entry i goes through the i-th stretch of the marks, in order. It first counts its
/// copies for each partner. Once those counts have become places, it runs again to write them.
template <class Rule>
struct PlaceCopies {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index i, At at) const {
    const int axes = Rule::has_images ? rule.positions.axes : 0;
    for (Index partner = 0; rows == nullptr && partner < partners; ++partner) {
      at(places + partner * stretches + i) = 0;
    }
    for (Index row = i * length; row < (i + 1) * length && row < rule.positions.rows; ++row) {
      const Mark mark = at(marks + row);
      if (mark == 0) continue;
      rule.visit(row, mark, at, [&](Index rank, const auto& image) {
        const Index place = at(places + at(partner_of_rank + rank) * stretches + i)++;
        if (rows == nullptr) return;
        write_row(rows, is_wide, place, row, at);
        for (int axis = 0; axis < axes; ++axis) at(images + place * axes + axis) = image(axis);
      });
    }
  }

  Rule rule;
  const Mark* marks;
  Index length;  ///< Of a stretch.
  Index stretches;
  Index partners;
  const Index* partner_of_rank;
  Index* places;  ///< For each partner, those of all stretches.
  void* rows;     ///< Null while it counts.
  bool is_wide;
  Image* images;
};

}  // namespace riffle::detail::steps
