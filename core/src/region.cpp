#include "core/src/region.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace riffle::detail {
namespace {

using Places = std::array<int, max_rank + 2>;

bool is_nearer(const Region::Axis& a, const Region::Axis& b) {
  return std::abs(a.stride) < std::abs(b.stride);
}

Places nearest_first(const std::array<Region::Axis, max_rank + 2>& axes, int count) {
  Places places{};
  for (int next = 0; next < count; ++next) {
    int i = next;
    for (; i > 0 && is_nearer(axes[next], axes[places[i - 1]]); --i) places[i] = places[i - 1];
    places[i] = next;
  }
  return places;
}

}  // namespace

void Region::add_axes(const ConstTensor& tensor, Order order, Span<Cut> cuts) {
  if (tensor.size() == 0) return;
  Index elements = 1;
  for (int i = 0; i < tensor.rank(); ++i) {
    const int axis = order == Order::column ? i : tensor.rank() - 1 - i;
    const Index stride = tensor.extent(axis) > 1 ? tensor.stride(axis) * type.size : 0;
    const Cut* cut = cuts.begin();
    while (cut != cuts.end() && axis_of(tensor, cut->axis) != axis) ++cut;
    if (cut == cuts.end()) {
      add_axis(tensor.extent(axis), stride);
    } else if (cut->size() == 0) {
      rank = 0;
      return;
    } else if (cut->selection == nullptr) {
      base += cut->run_begin * stride;
      add_axis(cut->run_size, stride);
    } else {
      add_axis(*cut->selection, stride, tensor.rank() - 1 - i);
    }
    elements *= cut == cuts.end() ? tensor.extent(axis) : cut->size();
  }
  bytes = (tensor.is_partial() ? tensor.size() : elements) * type.size;
}

void Region::add_axis(Index extent, Index stride) {
  if (extent == 1) return;
  if (rank == 0 && stride == run) {
    run *= extent;
    return;
  }
  if (rank > 0) {
    Axis& inner = axes[rank - 1];
    if (inner.pick == nullptr && stride == inner.extent * inner.stride) {
      inner.extent *= extent;
      return;
    }
  }
  axes[rank++] = {extent, stride, nullptr};
}

void Region::add_axis(const Selection& selection, Index stride, int axes_to_come) {
  const Progression& first = selection.begin()->positions;
  const bool has_room = first.is_run() || rank + 2 + axes_to_come <= static_cast<int>(axes.size());
  if (!selection.rows() && first.size == selection.size() && first.size % first.block == 0 &&
      has_room) {
    base += first.begin * stride;
    add_axis(first.block, stride);
    add_axis(first.size / first.block, first.step * stride);
  } else {
    axes[rank++] = {selection.size(), stride, &selection};
  }
}

Region::Run Region::run_at(Index offset) const {
  if (rank == 0) return {base + skip + offset, bytes - offset};
  if (list != nullptr) return {nullptr, 0};
  offset += skip;
  Index rest = offset / run;
  Index available = run - offset % run;
  std::byte* address = base + offset % run;
  for (int i = 0; i < rank; ++i) {
    const Axis& axis = axes[i];
    Index position = rest % axis.extent;
    rest /= axis.extent;
    if (axis.pick != nullptr) {
      if (axis.pick->rows()) return {nullptr, 0};
      const auto& [first, positions] = axis.pick->entry_of(position);
      const Index within = position - first;
      const Index in_block = within % positions.block;
      if (i == 0 && axis.stride == run) {
        available += (std::min(positions.block - in_block, positions.size - within) - 1) * run;
      }
      position = positions.begin + within / positions.block * positions.step + in_block;
    }
    address += position * axis.stride;
  }
  return {address, available};
}

std::byte* Region::consecutive(Index offset, Index count) const {
  const Run found = run_at(offset);
  return count <= found.bytes ? found.address : nullptr;
}

void Region::follow_memory() {
  if (list != nullptr) return;
  const auto old = axes;
  const int count = std::exchange(rank, 0);
  const Places places = nearest_first(old, count);
  for (int i = 0; i < count; ++i) add_axis(old[places[i]].extent, old[places[i]].stride);
}

void put_in_memory_order(Region& a, Region& b) {
  const auto in_step = [](const Region::Axis& x, const Region::Axis& y) {
    return x.extent == y.extent && x.pick == nullptr && y.pick == nullptr;
  };
  const int rank = b.rank;
  if (std::is_sorted(b.axes.begin(), b.axes.begin() + rank, is_nearer) || a.rank != rank ||
      a.run != b.run || a.skip + b.skip != 0 ||
      !std::equal(a.axes.begin(), a.axes.begin() + rank, b.axes.begin(), in_step) ||
      nearest_first(a.axes, rank) != nearest_first(b.axes, rank)) {
    return;
  }
  Index bytes = a.run;
  for (int i = 0; i < rank; ++i) bytes *= a.axes[i].extent;
  if (bytes != a.bytes) return;  // It is `partial`.
  a.follow_memory();
  b.follow_memory();
}

bool same_bytes(const Region& a, const Region& b) {
  if (a.bytes != b.bytes) return false;
  if (a.bytes == 0) return true;
  if (const std::byte* start = a.consecutive()) return start == b.consecutive();
  const auto same = [](const Region::Axis& x, const Region::Axis& y) {
    return x.extent == y.extent && x.stride == y.stride && x.pick == y.pick;
  };
  return a.base == b.base && a.run == b.run && a.skip == b.skip && a.rank == b.rank &&
         std::equal(a.axes.begin(), a.axes.begin() + a.rank, b.axes.begin(), same);
}

}  // namespace riffle::detail
