#include "kernels/src/lists/windows.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/src/containers.hpp"
#include "core/src/sharding/held_runs.hpp"

namespace riffle::detail {
namespace {

struct Window {
  int rank;
  std::array<Index, max_rank> periods;
  Bounds bounds;
};

/// Lists the windows of one rank's box, until there are too many.
class WindowSearch {
 public:
  WindowSearch(const DomainState& domain, int rank, const Cutoffs& cutoffs)
      : domain_(domain), rank_(rank), cutoffs_(cutoffs), home_(domain.reach(rank)) {
    search(0, false);
  }

  bool has_overflowed() const { return found.size() > Windows::most || images_ > most_images; }

  RecycledVector<Window> found;

 private:
  /// Images that are near no box, as in a hole, also take time.
  static constexpr int most_images = 1024;

  void search(int axis, bool is_shifted) {
    const Geometry& geometry = domain_.geometry;
    if (axis == geometry.axes) return add_holders(is_shifted);
    const Ruler& ruler = geometry.rulers[axis];
    const double reach = ruler.is_periodic ? std::ceil(cutoffs_[axis] / ruler.period()) + 1 : 0;
    if (reach > Windows::most_periods) return void(images_ = most_images + 1);
    const auto most = static_cast<Index>(reach);
    for (Index periods = -most; periods <= most && !has_overflowed(); ++periods) {
      const double shift = ruler.shift_by(periods_[axis] = periods);
      const double low = home_.low[axis] + shift - cutoffs_[axis];
      const double high = home_.high[axis] + shift + cutoffs_[axis];
      if (ruler.is_periodic && (high < ruler.low || low >= ruler.high)) continue;
      near_.first[axis] = geometry.cell_of(axis, low, DirectAccess());
      near_.last[axis] = geometry.cell_of(axis, high, DirectAccess());
      search(axis + 1, is_shifted || periods != 0);
    }
  }

  void add_holders(bool is_shifted) {
    ++images_;
    domain_.geometry.for_each_holder(near_, DirectAccess(), [&](Index holder) {
      const auto rank = static_cast<int>(holder);
      if ((rank == rank_ && !is_shifted) || has_overflowed()) return;
      Bounds& bounds = found.emplace_back(Window{rank, periods_, domain_.reach(rank)}).bounds;
      for (int axis = 0; axis < domain_.geometry.axes; ++axis) {
        const double shift = domain_.geometry.rulers[axis].shift_by(periods_[axis]);
        bounds.low[axis] = bounds.low[axis] - cutoffs_[axis] - shift;
        bounds.high[axis] = bounds.high[axis] + cutoffs_[axis] - shift;
      }
    });
  }

  const DomainState& domain_;
  int rank_;
  Cutoffs cutoffs_;
  Bounds home_;
  std::array<Index, max_rank> periods_{};
  CellRange near_{};
  int images_ = 0;
};

/// Cuts the part of an axis from `low` up to `high` at the faces of the windows, if they are few.
bool cut_axis(Windows::Axis& cut, int axis, double low, double high, Span<Window> windows) {
  RecycledVector<double> cuts{low, std::max(low, high)};
  for (const Window& window : windows) {
    for (const double face : {window.bounds.low[axis], window.bounds.high[axis]}) {
      if (face <= low || face >= high) continue;
      const auto next = std::lower_bound(cuts.begin(), cuts.end(), face);
      if (*next != face) cuts.insert(next, face);
    }
  }
  if (cuts.size() > Windows::most_cuts) return false;
  cut.count = static_cast<int>(cuts.size());
  std::copy(cuts.begin(), cuts.end(), cut.cuts);
  std::uint64_t below = 0;
  for (int at = 0; at < cut.count; ++at) {
    const double x = cuts[at];
    std::uint64_t above = x < high ? Windows::known : 0;
    for (std::size_t i = 0; x < high && i < windows.size(); ++i) {
      const Bounds& bounds = windows[i].bounds;
      if (x >= bounds.low[axis] && x < bounds.high[axis]) above |= std::uint64_t{1} << i;
    }
    cut.changes[at] = above ^ std::exchange(below, above);
  }
  return true;
}

}  // namespace

Windows windows_of(const DomainState& domain, int rank, const Cutoffs& cutoffs, bool is_float) {
  if (domain.geometry.has_box_axis) return {};
  const WindowSearch search(domain, rank, cutoffs);
  if (search.has_overflowed()) return {};
  const Bounds home = domain.reach(rank);
  Windows windows{};
  for (int axis = 0; axis < domain.geometry.axes; ++axis) {
    const Ruler& ruler = domain.geometry.rulers[axis];
    double low = home.low[axis];
    double high = home.high[axis];
    if (ruler.is_periodic) {
      // Right at the edge, `Ruler::image_of` may nudge the image.
      low = std::max(low, ruler.low + 8 * ruler.last_digit(is_float));
      high = std::min(high, ruler.high - 8 * ruler.last_digit(is_float));
    }
    if (!cut_axis(windows.axes[axis], axis, low, high, search.found)) return {};

    for (std::size_t i = 0; i < search.found.size(); ++i) {
      windows.ranks[i] = search.found[i].rank;
      windows.periods[i][axis] = static_cast<std::int16_t>(search.found[i].periods[axis]);
    }
  }
  return windows;
}

Bounds far_from_faces(const DomainState& domain, int rank, const Cutoffs& cutoffs) {
  Bounds inner = domain.home(rank);
  for (int axis = 0; axis < domain.geometry.axes; ++axis) {
    const double cutoff = cutoffs[axis];
    const double margin =
        cutoff + 16 * (domain.geometry.rulers[axis].last_digit(false) + cutoff * 0x1p-52);
    if (std::isfinite(inner.low[axis])) inner.low[axis] += margin;
    if (std::isfinite(inner.high[axis])) inner.high[axis] -= margin;
  }
  return inner;
}

}  // namespace riffle::detail
