#include "kernels/src/host/host_engine.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/src/arithmetic.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/scalars.hpp"
#include "kernels/src/host/block.hpp"
#include "kernels/src/host/box_list.hpp"
#include "kernels/src/host/patch.hpp"
#include "kernels/src/host/transposition.hpp"

namespace riffle::detail {
namespace {

using host::Patch;

Index distance(const Patch::Level& level, Index i) {
  return (level.rows ? level.rows[i] - level.rows[0] : i) * level.stride;
}

/// The items of one level from its i-th on, within item `j` of another.
host::Items items(const Patch& patch, int level, Index i, Index j) {
  const auto& [count, stride, rows] = patch.levels[level];
  std::byte* const first = patch.first + distance(patch.levels[3 - level], j);
  if (!rows) return {first + i * stride, stride, nullptr, nullptr};
  const void* const list = rows.from(i).data;
  return {first - rows[0] * stride, stride,
          rows.wide ? nullptr : static_cast<const std::int32_t*>(list),
          rows.wide ? static_cast<const std::int64_t*>(list) : nullptr};
}

bool transposed(const Patch& patch) {
  return std::abs(patch.levels[2].stride) < std::abs(patch.levels[1].stride);
}

void copy_patch(const Patch& to, const Patch& from, host::LineKernel kernel,
                host::LineKernel cached_kernel) {
  const Index width = to.levels[0].count;
  const Index lines = to.levels[1].count;
  const Index planes = to.levels[2].count;
  // Loop over `level` innermost, in strips short enough that the cache lines which a strip
  // touches are still there when the next one needs them.
  int level = 1;
  Index strip = lines;
  if (lines < 16 && planes > lines) {
    level = 2;
    strip = std::max<Index>(8192 / (width * lines), 8);
  } else if (planes > 1 && (transposed(to) || transposed(from))) {
    strip = planes < 16 ? 256 : 32;
  }
  const Index inner = to.levels[level].count;
  const Index outer = to.levels[3 - level].count;
  if (strip < inner && width < 1024) kernel = cached_kernel;
  for (Index i = 0; i < inner; i += strip) {
    for (Index j = 0; j < outer; ++j) {
      kernel({items(to, level, i, j), items(from, level, i, j), width, std::min(strip, inner - i)});
    }
  }
}

}  // namespace

void HostEngine::copy_patches(const Copy& copy, Index begin, Index end) const {
  const Op op = copy.write == Write::min ? Op::min : copy.write == Write::max ? Op::max : Op::sum;
  const host::LineKernel cached =
      copy.write >= Write::add ? kernels_.combining(op, real_part(copy.to.region->type).scalar)
                               : kernels_.copy;
  const host::LineKernel kernel = copy.write == Write::stream ? kernels_.stream
                                  : copy.write == Write::loop ? kernels_.copy_by_loops
                                                              : cached;
  while (begin < end) {
    Patch to = host::patch_at(copy.to, begin);
    Patch from = host::patch_at(copy.from, begin);
    begin += host::match(to, from, end - begin);
    copy_patch(to, from, kernel, cached);
  }
}

// Where one end is a matrix, its whole rows are transposed, and what lies around them is not.
void HostEngine::copy_range(const Copy& copy, Index begin, Index end) const {
  if (host::has_box_list(copy))
    return host::copy_boxes(copy, begin, end, [&](const Copy& one, Index from, Index to) {
      copy_range(one, from, to);
    });
  if (host::copy_in_blocks(copy, begin, end, kernels_)) return;
  if (const Index pitch = host::matrix_of(copy).pitch; pitch > 0) {
    const Index head = host::to_next_row(copy, begin);
    const Index first = std::min(begin + head, end);
    const Index rows = (end - first) / pitch;
    const Copy first_row{copy.from.after(first), copy.to.after(first), pitch, copy.write};
    if (rows > 1 && host::transpose_rows(first_row, {rows, pitch, pitch}, kernels_)) {
      copy_patches(copy, begin, first);
      begin = first + rows * pitch;
    }
  }
  copy_patches(copy, begin, end);
  if (copy.write == Write::stream) kernels_.drain();
}

void HostEngine::copy(const Copy& first_row, const Rows& rows) const {
  if (rows.count == 1) return copy(first_row);
  if (!host::transpose_rows(first_row, rows, kernels_)) {
    for (Index row = 0; row < rows.count; ++row) {
      const Copy one{first_row.from.after(row * rows.from_pitch),
                     first_row.to.after(row * rows.to_pitch), first_row.bytes, first_row.write};
      if (!host::copy_in_blocks(one, 0, one.bytes, kernels_)) copy_patches(one, 0, one.bytes);
    }
  }
  if (first_row.write == Write::stream) kernels_.drain();
}

void HostEngine::share_out(const Copy& copy) const {
  const bool in_order = copy.write > Write::stream;
  share(in_order ? 0 : copy.bytes, [&](int part, int parts) {
    std::byte* const to = copy.write == Write::store ? copy.to.flat_address() : nullptr;
    const std::byte* const from = copy.from.flat_address();
    if (parts > 1) {
      const Index size = round_up(divide_up(copy.bytes, parts), 64);
      copy_range(copy, std::min(part * size, copy.bytes), std::min((part + 1) * size, copy.bytes));
    } else if (to != nullptr && from != nullptr) {
      std::memcpy(to, from, copy.bytes);
    } else {
      copy_range(copy, 0, copy.bytes);
    }
  });
}

}  // namespace riffle::detail
