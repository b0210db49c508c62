#pragma once

#include "core/src/geometry.hpp"
#include "kernels/src/lists/list_steps.hpp"
#include "kernels/src/operators.hpp"

// The steps that look at the positions of particles.
namespace riffle::detail::steps {

struct Positions {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE double get(Index row, int axis, At at) const {
    std::byte* const address = data + row * row_stride + axis * axis_stride;
    return is_float ? at(reinterpret_cast<float*>(address))
                    : at(reinterpret_cast<double*>(address));
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE void set(Index row, int axis, double x, At at) const {
    std::byte* const address = data + row * row_stride + axis * axis_stride;
    if (is_float) {
      at(reinterpret_cast<float*>(address)) = static_cast<float>(x);
    } else {
      at(reinterpret_cast<double*>(address)) = x;
    }
  }

  std::byte* data;
  Index rows;
  Index row_stride;  ///< In bytes, as is the next.
  Index axis_stride;
  bool is_float;
};

RIFFLE_DETAIL_ANYWHERE inline bool is_finite(double x) { return fabs(x) < greatest<double>; }

/// The box of the rank that holds the particles. Most of them are well inside it.
struct Home {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE bool surrounds(const Positions& positions, Index row, double margin,
                                        At at) const {
    int inside = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const double x = positions.get(row, axis, at);
      inside +=
          static_cast<int>(x - margin >= low[axis]) * static_cast<int>(x + margin < high[axis]);
    }
    return inside == axes;
  }

  Index rank;
  int axes;
  double low[max_rank];
  double high[max_rank];
};

struct WrapPositions {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    for (int axis = 0; axis < geometry.axes; ++axis) {
      const double x = positions.get(row, axis, at);
      if (!is_finite(x)) continue;
      const double image = geometry.rulers[axis].wrapped(x, positions.is_float);
      if (image != x) positions.set(row, axis, image, at);
    }
  }

  Geometry geometry;
  Positions positions;
};

struct AddShifts {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    for (int axis = 0; axis < axes; ++axis) {
      const double shift = at(shifts + row * axes + axis);
      if (shift != 0) positions.set(row, axis, positions.get(row, axis, at) + shift, at);
    }
  }

  Positions positions;
  int axes;
  const double* shifts;
};

/// Finds a particle that is nowhere: at a NaN, or infinitely far along a periodic axis.
struct FindOwners {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    at(owners + row) = home.rank;
    if (home.surrounds(positions, row, 0, at)) return;
    AxisNumbers<double> point;
    CellRange cell;
    for (int axis = 0; axis < geometry.axes; ++axis) {
      const Ruler& ruler = geometry.rulers[axis];
      const double x = positions.get(row, axis, at);
      if (is_nan(x) || (ruler.is_periodic && !is_finite(x))) return found.report(row, at);
      point[axis] = ruler.wrapped(x, positions.is_float);
      cell.first[axis] = cell.last[axis] = ruler.cell_of(point[axis]);
    }
    Index owner = -1;
    geometry.for_each_holder(cell, at, [&](Index rank) { owner = rank; });
    at(owners + row) = owner >= 0 ? owner : geometry.nearest_holder(point, at);
  }

  Geometry geometry;
  Home home;
  Positions positions;
  Index* owners;
  Finding found;
};

/// Further than this many periods from the domain, a position has lost too many of its digits.
inline constexpr double most_periods = 1e9;

/// A source: each image of a particle, for each rank that it is near. It finds a particle that is
/// at a NaN, or more than `most_periods` away.
struct Ghosts {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index operator()(Index row, At at, Index first) const {
    if (home.surrounds(positions, row, cutoff, at)) return 0;
    const int axes = geometry.axes;
    AxisNumbers<double> point;
    CellRange periods;
    bool has_images = true;
    for (int axis = 0; axis < axes; ++axis) {
      const Ruler& ruler = geometry.rulers[axis];
      const double x = point[axis] = positions.get(row, axis, at);
      if (is_nan(x) || (ruler.is_periodic && fabs(x - ruler.low) > most_periods * ruler.period())) {
        found.report(row, at);
        return 0;
      }
      Index least = 0;
      Index most = 0;
      has_images = find_periods(ruler, x, least, most) && has_images;
      periods.first[axis] = least;
      periods.last[axis] = most;
    }
    if (!has_images) return 0;

    Index count = 0;
    // Its `first` counts through the images, with the last axis fastest.
    CellRange image = periods;
    for (int turning = 0; turning >= 0;) {
      CellRange near;
      AxisNumbers<double> shift;
      bool is_shifted = false;
      for (int axis = 0; axis < axes; ++axis) {
        const Ruler& ruler = geometry.rulers[axis];
        shift[axis] = ruler.shift_of(point[axis], image.first[axis], positions.is_float);
        is_shifted = is_shifted || image.first[axis] != 0;
        near.first[axis] = ruler.cell_of(point[axis] + shift[axis] - cutoff);
        near.last[axis] = ruler.cell_of(point[axis] + shift[axis] + cutoff);
      }
      geometry.for_each_holder(near, at, [&](Index rank) {
        if (rank == home.rank && !is_shifted) return;
        const Index entry = first + count++;
        if (first < 0) return;
        at(rows + entry) = row;
        at(ranks + entry) = rank;
        for (int axis = 0; axis < axes; ++axis) at(shifts + entry * axes + axis) = shift[axis];
      });
      for (turning = axes - 1; turning >= 0 && image.first[turning]++ == periods.last[turning];) {
        image.first[turning] = periods.first[turning];
        --turning;
      }
    }
    return count;
  }

  /// The least and the most periods that shift `x` to within the cutoff of the domain, if any do.
  RIFFLE_DETAIL_ANYWHERE bool find_periods(const Ruler& ruler, double x, Index& first,
                                           Index& last) const {
    const auto image = [&](Index periods) {
      return x + static_cast<double>(periods) * ruler.period();
    };
    // The boxes at an open edge reach outward, as they do for owners.
    if (!ruler.is_periodic) return true;
    if (x - cutoff < ruler.low || x + cutoff >= ruler.high) {
      first = static_cast<Index>(floor((ruler.low - cutoff - x) / ruler.period()));
      last = static_cast<Index>(ceil((ruler.high + cutoff - x) / ruler.period()));
    }
    while (first <= last && image(first) + cutoff < ruler.low) ++first;
    while (first <= last && image(last) - cutoff >= ruler.high) --last;
    return first <= last;
  }

  Geometry geometry;
  Home home;
  Positions positions;
  double cutoff;
  Finding found;
  Index* rows;
  Index* ranks;
  double* shifts;
};

}  // namespace riffle::detail::steps
