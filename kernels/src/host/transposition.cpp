#include "kernels/src/host/transposition.hpp"

#include <algorithm>
#include <array>

#include "kernels/src/host/patch.hpp"

namespace riffle::detail::host {
namespace {

/// A matrix with a shorter side than this is left to the strided loops, which then stay in cache.
constexpr Index shortest_side = 16;

Matrix matrix_of(const Place& place) {
  if (place.region == nullptr || place.region->run > widest_transposed) return {};
  const Region& region = *place.region;
  Index pitch = region.run;
  for (int i = 0; i < region.rank; ++i) {
    const Region::Axis& axis = region.axes[i];
    if (i > 0 && axis.pick == nullptr && axis.stride == region.run) {
      const bool worth_it = axis.extent >= shortest_side && pitch >= shortest_side * region.run;
      return worth_it ? Matrix{pitch, axis.extent} : Matrix{};
    }
    pitch *= axis.extent;
  }
  return {};
}

/// Whether a place has runs of many whole elements, which `Region::run_at` can find.
bool has_runs_of(const Place& place, Index width) {
  if (place.region == nullptr || place.region->rank == 0) return true;
  const Region& region = *place.region;
  const auto is_listed = [](const Region::Axis& axis) { return axis.pick && axis.pick->rows(); };
  return region.run >= shortest_side * width && region.run % width == 0 &&
         std::none_of(region.axes.begin(), region.axes.begin() + region.rank, is_listed);
}

/// Where `count` elements of a matrix are, from `offset` on in one of its rows.
void locate_columns(const Place& matrix, Index offset, Index count, std::byte** addresses) {
  for (Index found = 0; found < count;) {
    const Patch patch = patch_at(matrix, offset + found * matrix.region->run);
    const auto& [lines, stride, rows] = patch.levels[1];
    for (Index i = 0; i < lines && found < count; ++i) {
      addresses[found++] = patch.first + (rows ? rows[i] - rows[0] : i) * stride;
    }
  }
}

Region::Run run_at(const Place& place, Index offset, Index most) {
  if (place.region == nullptr) return {place.flat + place.offset + offset, most};
  const Region::Run run = place.region->run_at(place.offset + offset);
  return {run.address, std::min(run.bytes, most)};
}

}  // namespace

Matrix matrix_of(const Copy& copy) {
  if (copy.write > Write::stream) return {};
  const bool scatters = matrix_of(copy.to).pitch > 0;
  const Place& one = scatters ? copy.to : copy.from;
  const Matrix matrix = matrix_of(one);
  if (matrix.pitch == 0) return {};
  return has_runs_of(scatters ? copy.from : copy.to, one.region->run) ? matrix : Matrix{};
}

Index to_next_row(const Copy& copy, Index offset) {
  const Place& matrix = matrix_of(copy.to).pitch > 0 ? copy.to : copy.from;
  const Index pitch = matrix_of(matrix).pitch;
  return (pitch - (matrix.region->skip + matrix.offset + offset) % pitch) % pitch;
}

bool transpose_rows(const Copy& first_row, const Rows& rows, const LineKernels& kernels) {
  const Matrix shape = matrix_of(first_row);
  const bool scatters = matrix_of(first_row.to).pitch > 0;
  if (shape.pitch == 0 || shape.pitch != (scatters ? rows.to_pitch : rows.from_pitch)) return false;
  const Place& matrix = scatters ? first_row.to : first_row.from;
  const Place& runs = scatters ? first_row.from : first_row.to;
  const Index run_pitch = scatters ? rows.from_pitch : rows.to_pitch;
  const Index width = matrix.region->run;
  const Index start = matrix.offset + matrix.region->skip;
  const Index run_start = runs.region == nullptr ? 0 : runs.offset + runs.region->skip;
  for (const Index bytes : {start, run_start, run_pitch, first_row.bytes}) {
    if (bytes % width != 0) return false;
  }
  if (start % shape.pitch + first_row.bytes > shape.pitch) return false;

  const auto kernel =
      first_row.write == Write::stream ? kernels.stream_transposed : kernels.copy_transposed;
  std::array<std::byte*, block_side> row_starts;
  std::array<std::byte*, block_side> column_starts;
  for (Index row = 0, height = 0; row < rows.count; row += height) {
    const Index in_column = (start / shape.pitch + row) % shape.rows;
    height = std::min({block_side, rows.count - row, shape.rows - in_column});
    for (Index at = 0, bytes = 0; at < first_row.bytes; at += bytes) {
      bytes = std::min(block_side * width, first_row.bytes - at);
      for (Index i = 0; i < height; ++i) {
        const Region::Run run = run_at(runs, (row + i) * run_pitch + at, bytes);
        row_starts[i] = run.address;
        bytes = run.bytes;
      }
      const Index columns = bytes / width;
      locate_columns(matrix, row * shape.pitch + at, columns, column_starts.data());
      kernel(scatters ? Transpose{row_starts.data(), height, column_starts.data(), columns, width}
                      : Transpose{column_starts.data(), columns, row_starts.data(), height, width});
    }
  }
  return true;
}

}  // namespace riffle::detail::host
