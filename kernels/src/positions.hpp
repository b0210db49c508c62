#pragma once

#include "core/src/geometry.hpp"
#include "core/src/rows.hpp"

namespace riffle::detail {

/// The coordinates of particles, for host or device code that reaches memory by `at(address)`.
struct Positions {
  RIFFLE_DETAIL_ANYWHERE std::byte* address(Index row, int axis) const {
    return data + spacing.start_of(row) + axis * axis_stride;
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE double get(Index row, int axis, At at) const {
    std::byte* const x = address(row, axis);
    return is_float ? at(reinterpret_cast<float*>(x)) : at(reinterpret_cast<double*>(x));
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE void set(Index row, int axis, double x, At at) const {
    if (is_float) {
      at(reinterpret_cast<float*>(address(row, axis))) = static_cast<float>(x);
    } else {
      at(reinterpret_cast<double*>(address(row, axis))) = x;
    }
  }

  /// A particle at a NaN is inside nothing.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE bool is_inside(Index row, const Bounds& bounds, At at) const {
    int inside = 1;
    for (int axis = 0; axis < axes; ++axis) {
      const double x = get(row, axis, at);
      inside &= static_cast<int>(x >= bounds.low[axis]) & static_cast<int>(x < bounds.high[axis]);
    }
    return inside != 0;
  }

  Index number_bytes() const { return is_float ? sizeof(float) : sizeof(double); }

  std::byte* data;
  Index rows;
  RowSpacing spacing;  ///< In bytes, as is the next.
  Index axis_stride;
  int axes;
  bool is_float;
};

/// Adds to each ghost its periodic shift. On a device it is a step, as in lists/list_steps.hpp.
struct AddShifts {
  template <class At>
  RIFFLE_DETAIL_ANYWHERE void operator()(Index row, At at) const {
    const Image* const image = images + row * positions.axes;
    const double second = cell.is_tilted ? Ruler::periods_of(at(image + 1)) : 0;
    const double third =
        cell.is_tilted && positions.axes > 2 ? Ruler::periods_of(at(image + 2)) : 0;
    for (int axis = 0; axis < positions.axes; ++axis) {
      const double shift =
          cell.rulers[axis].shift_of(at(image + axis)) + cell.tilt.added_to(axis, second, third);
      if (shift != 0) positions.set(row, axis, positions.get(row, axis, at) + shift, at);
    }
  }

  Positions positions;
  const Image* images;
  Geometry cell;  ///< Its lists are not used.
};

}  // namespace riffle::detail
