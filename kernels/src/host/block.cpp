#include "kernels/src/host/block.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/src/scalars.hpp"

namespace riffle::detail::host {
namespace {

/// Past this length, a line is worth the kernels that prefetch and stream.
constexpr Index long_line_bytes = 2048;
/// Unless it has no more items than this, as the face of a small box has.
constexpr Index few_items = 32;
/// An axis that is shorter than this is no side of a matrix to transpose.
constexpr Index thin = 16;

/// Whether plain loops suit it, once they follow the order of its memory.
bool is_narrow_box(const Region& region) {
  if (region.rank < 2 || region.run > Block::widest) return false;
  const Region::Axis* nearest = region.axes.data();
  bool is_in_order = true;
  for (int i = 0; i < region.rank; ++i) {
    const Region::Axis& axis = region.axes[i];
    if (axis.pick != nullptr) return false;
    is_in_order =
        is_in_order && (i == 0 || std::abs(axis.stride) >= std::abs(region.axes[i - 1].stride));
    if (std::abs(axis.stride) < std::abs(nearest->stride)) nearest = &axis;
  }
  if (!is_in_order) return nearest->extent < thin;
  return nearest->extent <= few_items || region.run * nearest->extent <= long_line_bytes;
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
  if (copy.write != Write::add) return copy.write < Write::add ? kernels.copy_block : nullptr;
  const Scalar scalar = real_part(copy.to.region->type).scalar;
  if (scalar == Scalar::float32) return kernels.add_float_block;
  return scalar == Scalar::float64 ? kernels.add_double_block : nullptr;
}

/// A place in a box: the byte within its item, and then the item's index along each axis.
struct Position {
  Position() = default;
  Position(const Region& box, Index offset) {
    if (offset == 0) return;
    in_item = offset % box.run;
    for (Index rest = offset / box.run, i = 0; rest > 0; rest /= box.axes[i++].extent) {
      along[i] = rest % box.axes[i].extent;
    }
  }

  Index in_item = 0;
  std::array<Index, max_rank + 2> along{};
};

/// Shapes the largest block that starts at a position, of at most `limit` bytes. Returns its size.
Index shape(Block& block, const Region& box, const Position& at, Index limit) {
  Index bytes = block.width = std::min(box.run - at.in_item, limit);
  bool is_whole = bytes == box.run;
  for (int i = 0; i < Block::axes; ++i) {
    is_whole = is_whole && i < box.rank;
    const Index left = is_whole ? box.axes[i].extent - at.along[i] : 1;
    block.counts[i] = bytes * left <= limit ? left : limit / bytes;
    bytes *= block.counts[i];
    is_whole = is_whole && block.counts[i] == box.axes[i].extent;
  }
  return bytes;
}

Block::End end_of(const Place& place, Index offset, const Position& at, const Block& block) {
  if (std::byte* const flat = place.flat_address()) {
    Block::End end{flat + offset, {block.width}};
    for (int i = 1; i < Block::axes; ++i) end.strides[i] = end.strides[i - 1] * block.counts[i - 1];
    return end;
  }
  const Region& box = *place.region;
  Block::End end{box.base + at.in_item, {}};
  for (int i = 0; i < box.rank; ++i) {
    end.first += at.along[i] * box.axes[i].stride;
    if (i < Block::axes) end.strides[i] = box.axes[i].stride;
  }
  return end;
}

/// Makes the loops follow the memory of one end.
void sort_axes(Block& block, const Block::End& end) {
  const auto goes_inside = [&](int i) {
    return block.counts[i] > 1 &&
           (block.counts[i - 1] == 1 || std::abs(end.strides[i]) < std::abs(end.strides[i - 1]));
  };
  for (int next = 1; next < Block::axes; ++next) {
    for (int i = next; i > 0 && goes_inside(i); --i) {
      for (Index* const values : {block.counts, block.to.strides, block.from.strides})
        std::swap(values[i], values[i - 1]);
    }
  }
}

/// A few slabs that lie far apart, such as the variables of a box, are best copied side by side. A
/// core then fetches the lines of all at once.
void interleave_slabs(Block& block) {
  constexpr Index most_slabs = 8;
  constexpr Index page = 4096;
  int last = Block::axes - 1;
  while (last > 0 && block.counts[last] == 1) --last;
  if (last < 2 || block.counts[last] > most_slabs || block.to.strides[last] < page) return;
  for (Index* const values : {block.counts, block.to.strides, block.from.strides}) {
    std::rotate(values, values + last, values + last + 1);
  }
}

/// For a whole box that is one narrow item, or a short line of them, as corners and edges are.
std::optional<Block> as_short_line(const Copy& copy) {
  Block line{{}, {}, copy.bytes, {1, 1, 1, 1}};
  for (const Place* const place : {&copy.from, &copy.to}) {
    if (place->flat_address() != nullptr) continue;
    const Region& box = *place->region;
    if (box.rank > 1 || box.list != nullptr || box.axes[0].pick != nullptr ||
        start_of(*place) != 0 || box.run * box.axes[0].extent != copy.bytes ||
        (line.counts[0] > 1 && box.run != line.width))
      return std::nullopt;
    line.width = box.run;
    line.counts[0] = box.axes[0].extent;
  }
  if (line.width > Block::widest || copy.bytes > long_line_bytes || copy.bytes == 0)
    return std::nullopt;
  line.from = end_of(copy.from, 0, {}, line);
  line.to = end_of(copy.to, 0, {}, line);
  return line;
}

/// A copy, if plain loops suit it.
class Blocks {
 public:
  Blocks(const Copy& copy, const LineKernels& kernels)
      : copy_(copy), box_(copy.to.flat_address() == nullptr ? copy.to : copy.from) {
    if (box_.region != nullptr && is_narrow_box(*box_.region) && keeps_step(copy.from, box_)) {
      kernel = kernel_for(copy, kernels);
    }
  }

  /// Finds the largest block from `begin` on, and returns its size.
  Index find(Block& block, Index begin, Index end) const {
    const Position at(*box_.region, start_of(box_) + begin);
    const Index bytes = shape(block, *box_.region, at, end - begin);
    block.to = end_of(copy_.to, begin, at, block);
    block.from = end_of(copy_.from, begin, at, block);
    sort_axes(block, &box_ == &copy_.to ? block.to : block.from);
    return bytes;
  }

  BlockKernel kernel = nullptr;

 private:
  const Copy& copy_;
  const Place& box_;
};

}  // namespace

bool copy_in_blocks(const Copy& copy, Index begin, Index end, const LineKernels& kernels) {
  const Blocks blocks(copy, kernels);
  if (blocks.kernel == nullptr) return false;
  for (Block block; begin < end; blocks.kernel(block)) begin += blocks.find(block, begin, end);
  return true;
}

WholeBlock whole_block(const Copy& copy, const LineKernels& kernels) {
  if (const std::optional<Block> line = as_short_line(copy))
    return {kernel_for(copy, kernels), copy.bytes, *line};
  const Blocks blocks(copy, kernels);
  WholeBlock whole{blocks.kernel, copy.bytes, {}};
  if (blocks.kernel == nullptr || blocks.find(whole.block, 0, copy.bytes) < copy.bytes) return {};
  interleave_slabs(whole.block);
  return whole;
}

}  // namespace riffle::detail::host
