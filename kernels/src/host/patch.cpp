#include "kernels/src/host/patch.hpp"

#include <algorithm>
#include <limits>

namespace riffle::detail::host {
namespace {

/// Collects levels from the inside out, for as long as each one so far is whole.
class Builder {
 public:
  explicit Builder(Patch& patch) : patch_(patch) {}

  void add(Index count, Index stride, bool whole, RowList rows = {}) {
    if (open_ && count > 1) {
      Patch::Level& top = patch_.levels[top_];
      if (!rows && !top.rows && stride == top.count * top.stride) {
        top.count *= count;
      } else if (top_ < 2) {
        patch_.levels[++top_] = {count, stride, rows};
      } else {
        open_ = false;
      }
    }
    open_ = open_ && whole;
  }

  /// Adds an axis from its i-th item on, and returns that item's position.
  Index add(const Region::Axis& axis, Index i) {
    if (axis.pick == nullptr) {
      add(axis.extent - i, axis.stride, i == 0);
      return i;
    }
    if (const RowList rows = axis.pick->rows()) {
      add(axis.extent - i, axis.stride, i == 0, rows.from(i));
      return rows[i];
    }
    const auto& [first, span] = axis.pick->entry_of(i);
    const Index within = i - first;
    const Index in_block = within % span.block;
    const Index left = span.size - within;
    add(std::min(span.block - in_block, left), axis.stride, in_block == 0 && left >= span.block);
    add(left / span.block, span.step * axis.stride, false);
    return span.begin + within / span.block * span.step + in_block;
  }

 private:
  Patch& patch_;
  int top_ = 0;
  bool open_ = true;
};

/// Shortens a level to `count`. What is cut off becomes the next level, where it can.
void narrow(Patch& patch, int level, Index count) {
  const Patch::Level old = patch.levels[level];
  if (old.count == count) return;
  patch.levels[level].count = count;
  if (level == 2) return;
  const bool divides = !old.rows && old.count % count == 0;
  if (level == 0) patch.levels[2] = divides ? patch.levels[1] : Patch::Level{};
  patch.levels[level + 1] = {old.rows ? 1 : old.count / count, old.stride * count, {}};
}

}  // namespace

Patch patch_at(const Place& place, Index offset) {
  Patch patch;
  if (place.region == nullptr || place.region->rank == 0) {
    patch.first = place.region == nullptr ? place.flat : place.region->base + place.region->skip;
    patch.first += place.offset + offset;
    patch.levels[0] = {std::numeric_limits<Index>::max(), 1, {}};
    return patch;
  }
  const Region& region = *place.region;
  offset += place.offset + region.skip;
  const Index in_run = offset % region.run;
  patch.first = region.base + in_run;
  patch.levels[0] = {1, 1, {}};
  Builder builder(patch);
  builder.add(region.run - in_run, 1, in_run == 0);
  Index rest = offset / region.run;
  for (int i = 0; i < region.rank; ++i) {
    const Region::Axis& axis = region.axes[i];
    patch.first += builder.add(axis, rest % axis.extent) * axis.stride;
    rest /= axis.extent;
  }
  return patch;
}

Index match(Patch& a, Patch& b, Index limit) {
  Index bytes = 1;
  for (int level = 0; level < 3; ++level) {
    const Index count = std::min({a.levels[level].count, b.levels[level].count, limit / bytes});
    narrow(a, level, count);
    narrow(b, level, count);
    bytes *= count;
  }
  return bytes;
}

}  // namespace riffle::detail::host
