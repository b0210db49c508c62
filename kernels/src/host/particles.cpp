#include "kernels/src/host/particles.hpp"

#include <limits>

namespace riffle::detail::host {
namespace {

/// A float lies below the result exactly if it lies below `x`.
double least_float_from(double x) {
  constexpr double largest = std::numeric_limits<float>::max();
  if (std::isinf(x)) return x;
  const auto nearest = static_cast<float>(std::clamp(x, -largest, largest));
  return nearest < x ? std::nextafter(nearest, HUGE_VALF) : nearest;
}

/// For dense positions in a cell with no tilt.
void add_upright_shifts(const HostEngine& engine, const AddShifts& job, Index first, Index last) {
  constexpr Index block = 128;
  const Positions& x = job.positions;
  std::array<double, block * max_rank> periods;
  for (Index row = 0; row < std::min(block, last - first); ++row) {
    for (int axis = 0; axis < x.axes; ++axis)
      periods[row * x.axes + axis] = job.cell.rulers[axis].period();
  }
  const ShiftKernel kernel =
      x.is_float ? engine.kernels().shift_floats : engine.kernels().shift_doubles;
  for (; first < last; first += block) {
    const Index rows = std::min(block, last - first);
    if (kernel(x.address(first, 0), job.images + first * x.axes, periods.data(), rows * x.axes))
      continue;
    for (Index row = first; row < first + rows; ++row) job(row, DirectAccess());
  }
}

}  // namespace

Outliers::Outliers(const HostEngine& engine, const Positions& positions, const Bounds& bounds)
    : positions_(positions), bounds_(bounds) {
  for (int axis = 0; positions.is_float && axis < positions.axes; ++axis) {
    bounds_.low[axis] = least_float_from(bounds.low[axis]);
    bounds_.high[axis] = least_float_from(bounds.high[axis]);
  }
  const Index size = positions.number_bytes();
  const Index width = positions.spacing.row_stride / size;
  const bool has_whole_rows = (positions.axis_stride == size || positions.axes == 1) &&
                              width >= positions.axes && width <= Sieve::widest;
  if (!has_whole_rows && width != 1) return;
  kernel_ = positions.is_float ? engine.kernels().sieve_floats : engine.kernels().sieve_doubles;
  layout_.width = static_cast<int>(width);
  layout_.used = has_whole_rows ? positions.axes : 1;
  layout_.runs = has_whole_rows ? 1 : positions.axes;
  layout_.run_stride = positions.axis_stride;
}

std::int32_t* Outliers::find(Index first, Index last, std::int32_t* found) const {
  const RowSpacing& spacing = positions_.spacing;
  // The gap after the last row of a tensor or a block may not be there to read.
  const Index spared = layout_.used < layout_.width ? 1 : 0;
  Sieve job = layout_;
  job.low = bounds_.low;
  job.high = bounds_.high;
  for (Index row = first; row < last;) {
    const Index in_block =
        spacing.lanes > 0 ? spacing.lanes - (spacing.first + row) % spacing.lanes : last - row;
    const Index end = std::min(row + in_block, last);
    job.groups = kernel_ != nullptr ? (end - row - spared) / Sieve::group : 0;
    if (job.groups > 0) {
      job.first = positions_.address(row, 0);
      job.outside = found;
      job.first_row = static_cast<std::int32_t>(row - first);
      found = kernel_(job);
    }
    for (row += job.groups * Sieve::group; row < end; ++row) {
      *found = static_cast<std::int32_t>(row - first);
      found += positions_.is_inside(row, bounds_, DirectAccess()) ? 0 : 1;
    }
  }
  return found;
}

void add_shifts(const HostEngine& engine, const AddShifts& job) {
  const Positions& x = job.positions;
  const bool is_dense = x.spacing.lanes == 0 && x.axis_stride == x.number_bytes() &&
                        x.spacing.row_stride == x.axes * x.axis_stride;
  in_parts(engine, parts_for(engine, x), x.rows, [&](int /*part*/, Index first, Index last) {
    if (is_dense && !job.cell.is_tilted) return add_upright_shifts(engine, job, first, last);
    const AddShifts own = job;
    for (Index row = first; row < last; ++row) own(row, DirectAccess());
  });
}

}  // namespace riffle::detail::host
