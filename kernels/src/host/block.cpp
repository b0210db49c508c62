#include "kernels/src/host/block.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/src/scalars.hpp"

namespace riffle::detail::host {
namespace {

/// From this length on, a line is worth the kernels that prefetch and stream.
constexpr Index long_line_bytes = 2048;

/// Whether a region is walked in the order of its memory, so that plain loops suit the cache.
bool is_narrow_box(const Region& region) {
  if (region.rank < 2 || region.run > Block::widest) return false;
  if (region.run * region.axes[0].extent >= long_line_bytes) return false;
  Index last_stride = 0;
  for (int i = 0; i < region.rank; ++i) {
    const Region::Axis& axis = region.axes[i];
    if (axis.pick != nullptr || std::abs(axis.stride) < last_stride) return false;
    last_stride = std::abs(axis.stride);
  }
  return true;
}

Index start_of(const Place& place) { return place.region->skip + place.offset; }

/// Whether a place is consecutive bytes, or a box that is walked in step with `box`.
bool keeps_step(const Place& place, const Place& box) {
  if (&place == &box || place.flat_address() != nullptr) return true;
  const Region& a = *place.region;
  const Region& b = *box.region;
  const auto same = [](const auto& x, const auto& y) { return x.extent == y.extent; };
  return a.run == b.run && a.rank == b.rank && start_of(place) == start_of(box) &&
         is_narrow_box(a) &&
         std::equal(a.axes.begin(), a.axes.begin() + a.rank, b.axes.begin(), same);
}

BlockKernel kernel_for(const Copy& copy, const LineKernels& kernels) {
  if (copy.write != Write::add) return kernels.copy_block;
  const Scalar scalar = real_part(copy.to.region->type).scalar;
  if (scalar == Scalar::float32) return kernels.add_float_block;
  return scalar == Scalar::float64 ? kernels.add_double_block : nullptr;
}

/// A place in a box: the byte within its item, and then the item's index along each axis.
struct Position {
  Position(const Region& box, Index offset) : in_item(offset % box.run) {
    for (Index rest = offset / box.run, i = 0; rest > 0; rest /= box.axes[i++].extent) {
      along[i] = rest % box.axes[i].extent;
    }
  }

  Index in_item;
  std::array<Index, max_rank + 2> along{};
};

/// Shapes the largest block that starts at a position, of at most `limit` bytes. Returns its size.
Index shape(Block& block, const Region& box, const Position& at, Index limit) {
  Index bytes = block.width = std::min(box.run - at.in_item, limit);
  bool is_whole = bytes == box.run;
  for (int i = 0; i < Block::axes; ++i) {
    is_whole = is_whole && i < box.rank;
    block.counts[i] = is_whole ? std::min(box.axes[i].extent - at.along[i], limit / bytes) : 1;
    bytes *= block.counts[i];
    is_whole = is_whole && block.counts[i] == box.axes[i].extent;
  }
  return bytes;
}

Block::End end_of(const Place& place, Index offset, const Position& at, const Block& block) {
  if (std::byte* const flat = place.flat_address()) {
    const Index line = block.width * block.counts[0];
    return {flat + offset, {block.width, line, line * block.counts[1]}};
  }
  const Region& box = *place.region;
  Block::End end{box.base + at.in_item, {}};
  for (int i = 0; i < box.rank; ++i) {
    end.first += at.along[i] * box.axes[i].stride;
    if (i < Block::axes) end.strides[i] = box.axes[i].stride;
  }
  return end;
}

}  // namespace

bool copy_in_blocks(const Copy& copy, Index begin, Index end, const LineKernels& kernels) {
  const Place& box = copy.to.flat_address() == nullptr ? copy.to : copy.from;
  if (box.region == nullptr || !is_narrow_box(*box.region)) return false;
  const BlockKernel kernel = kernel_for(copy, kernels);
  if (kernel == nullptr || !keeps_step(copy.from, box)) return false;
  while (begin < end) {
    const Position at(*box.region, start_of(box) + begin);
    Block block;
    const Index bytes = shape(block, *box.region, at, end - begin);
    block.to = end_of(copy.to, begin, at, block);
    block.from = end_of(copy.from, begin, at, block);
    kernel(block);
    begin += bytes;
  }
  return true;
}

}  // namespace riffle::detail::host
