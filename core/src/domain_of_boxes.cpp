// Boxes with any real corners become boxes of a grid, whose edges are all of those corners.
#include <algorithm>
#include <iomanip>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "core/src/arithmetic.hpp"
#include "core/src/geometry.hpp"
#include "core/src/grid/state.hpp"

namespace riffle::detail {
namespace {

/// The corners of all ranks' boxes.
struct Corners {
  Index ranks() const { return size_of(numbers) / (2 * Index{axes}); }
  double low(Index rank, int axis) const { return numbers[2 * rank * axes + axis]; }
  double high(Index rank, int axis) const { return numbers[(2 * rank + 1) * axes + axis]; }
  bool is_empty(Index rank) const {
    for (int axis = 0; axis < axes; ++axis) {
      if (low(rank, axis) == high(rank, axis)) return true;
    }
    return false;
  }
  /// As in "rank 1, from (0, 0.5) to (1, 1)".
  std::string in_words(Index rank) const {
    std::array<std::string, 2> ends;
    for (int axis = 0; axis < axes; ++axis) {
      ends[0] += text(axis > 0 ? ", " : "", std::setprecision(15), low(rank, axis));
      ends[1] += text(axis > 0 ? ", " : "", std::setprecision(15), high(rank, axis));
    }
    return text("rank ", rank, ", from (", ends[0], ") to (", ends[1], ')');
  }

  const std::vector<double>& numbers;
  int axes;
};

bool fits_a_float(double x) {
  return std::abs(x) <= std::numeric_limits<float>::max() && static_cast<float>(x) == x;
}

/// The most by which rounding is taken to move a corner on one axis: a few last digits of a float,
/// or some thousands of a double, and never a visible part of a box. `sorted` has all of them.
double rounding_along(int axis, const Corners& corners, const std::vector<double>& sorted) {
  double thinnest = HUGE_VAL;
  for (Index rank = 0; rank < corners.ranks(); ++rank) {
    if (!corners.is_empty(rank))
      thinnest = std::min(thinnest, corners.high(rank, axis) - corners.low(rank, axis));
  }
  const double magnitude = std::max(std::abs(sorted.front()), std::abs(sorted.back()));
  const bool are_floats = std::all_of(sorted.begin(), sorted.end(), fits_a_float);
  return std::min(magnitude * (are_floats ? 0x1p-21 : 0x1p-40), thinnest / 1024);
}

/// The boxes on the grid whose edges are their corners.
struct Lattice {
  /// With `forgives_rounding`, any corner that lies within rounding of a lower one counts as that.
  Lattice(const Corners& corners, bool forgives_rounding)
      : edges(corners.axes), boxes(corners.ranks()) {
    for (int axis = 0; axis < corners.axes; ++axis) {
      std::vector<double> all;
      for (Index rank = 0; rank < corners.ranks(); ++rank) {
        if (!corners.is_empty(rank))
          all.insert(all.end(), {corners.low(rank, axis), corners.high(rank, axis)});
      }
      if (all.empty()) reject("the box of every rank is empty");
      std::sort(all.begin(), all.end());
      const double rounding = forgives_rounding ? rounding_along(axis, corners, all) : 0;
      std::vector<double>& own = edges[axis];
      for (const double x : all) {
        if (own.empty() || x - own.back() > rounding) own.push_back(x);
      }
      extents.push_back(size_of(own) - 1);
      const auto number_of = [&](double x) {
        return std::upper_bound(own.begin(), own.end(), x) - own.begin() - 1;
      };
      for (Index rank = 0; rank < corners.ranks(); ++rank) {
        if (corners.is_empty(rank)) continue;
        boxes[rank].begin.push_back(number_of(corners.low(rank, axis)));
        boxes[rank].end.push_back(number_of(corners.high(rank, axis)));
      }
    }
  }

  std::vector<std::vector<double>> edges;
  std::vector<Index> extents;
  std::vector<Box> boxes;
};

/// The faces of all boxes, by their places among the corners' numbers, in sets that count as one.
class Faces {
 public:
  explicit Faces(const Corners& corners)
      : axes_(corners.axes), places_(corners.numbers), leaders_(places_.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  Index low(Index rank, int axis) const { return 2 * rank * axes_ + axis; }
  Index high(Index rank, int axis) const { return (2 * rank + 1) * axes_ + axis; }
  double place_of(Index face) { return places_[leader_of(face)]; }

  /// Both sets move to the lower of their places, or with `upward` to the higher.
  void join(Index a, Index b, bool upward = false) {
    if ((place_of(a) > place_of(b)) != upward) std::swap(a, b);
    leaders_[leader_of(b)] = leader_of(a);
  }

  std::vector<double> places() {
    std::vector<double> all(places_.size());
    for (Index face = 0; face < size_of(all); ++face) all[face] = place_of(face);
    return all;
  }

 private:
  Index leader_of(Index face) {
    while (leaders_[face] != face) face = leaders_[face] = leaders_[leaders_[face]];
    return face;
  }

  int axes_;
  std::vector<double> places_;
  std::vector<Index> leaders_;
};

/// Two faces, the high one of a box and the low one of another, that lie within rounding.
using Contact = std::pair<Index, Index>;

/// Calls `visit(contacts)` for each two boxes that touch, with one for each axis on which they do.
template <class Visitor>
void for_each_touch(const GridState& rough, const Faces& faces, const Visitor& visit) {
  for (int rank = 0; rank < rough.partition->ranks(); ++rank) {
    const Cells box = rough.box(rank);
    RecycledVector<int> near;
    rough.add_near_boxes(rank, Stencil::box, near);
    for (const int other : near) {
      if (other <= rank) continue;
      const Cells others = rough.box(other);
      std::vector<Contact> contacts;
      for (int axis = 0; axis < box.axes; ++axis) {
        if (box.end[axis] == others.begin[axis])
          contacts.emplace_back(faces.high(rank, axis), faces.low(other, axis));
        if (others.end[axis] == box.begin[axis])
          contacts.emplace_back(faces.high(other, axis), faces.low(rank, axis));
      }
      visit(std::move(contacts));
    }
  }
}

void join_outer_faces(const GridState& rough, Faces& faces) {
  for (int axis = 0; axis < rough.axes(); ++axis) {
    std::optional<Index> lowest;
    std::optional<Index> highest;
    for (int rank = 0; rank < rough.partition->ranks(); ++rank) {
      const Cells box = rough.box(rank);
      const Index low = faces.low(rank, axis);
      const Index high = faces.high(rank, axis);
      if (box.empty()) continue;
      if (box.begin[axis] == 0) faces.join(low, std::exchange(lowest, low).value_or(low));
      if (box.end[axis] == rough.whole.end[axis])
        faces.join(high, std::exchange(highest, high).value_or(high), true);
    }
  }
}

/// The corners, once the faces that meet have been moved together. Two cuts that merely lie close,
/// in different columns of boxes, stay where they are. In `rough`, all that lie close are one.
std::vector<double> with_faces_joined(const Corners& corners, const GridState& rough) {
  Faces faces(corners);
  join_outer_faces(rough, faces);
  std::vector<std::vector<Contact>> at_edges;
  for_each_touch(rough, faces, [&](std::vector<Contact> contacts) {
    contacts.size() == 1 ? faces.join(contacts[0].first, contacts[0].second)
                         : at_edges.push_back(std::move(contacts));
  });

  // Boxes that touch at an edge or a corner are moved apart only if they overlap, by the least
  // move.
  const auto overlap = [&](const Contact& c) {
    return faces.place_of(c.first) - faces.place_of(c.second);
  };
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (const std::vector<Contact>& contacts : at_edges) {
      const Contact& least = *std::min_element(
          contacts.begin(), contacts.end(),
          [&](const Contact& a, const Contact& b) { return overlap(a) < overlap(b); });
      if (overlap(least) <= 0) continue;
      faces.join(least.first, least.second);
      has_moved = true;
    }
  }
  return faces.places();
}

}  // namespace

Domain domain_of_boxes(const std::vector<double>& numbers, int axes) {
  const Corners corners{numbers, axes};
  const Lattice rough(corners, true);
  try {
    const std::vector<double> joined =
        with_faces_joined(corners, state_for_boxes(rough.extents, rough.boxes));
    const Lattice exact({joined, axes}, false);
    return Domain::from_edges(Grid::from_boxes(exact.extents, exact.boxes), exact.edges);
  } catch (const BoxesOverlap& overlap) {
    reject("the box of ", corners.in_words(overlap.first), ", overlaps that of ",
           corners.in_words(overlap.second), ", by more than rounding explains");
  }
}

}  // namespace riffle::detail
