#include "unit_tests/support/random_grid.hpp"

#include <algorithm>
#include <array>

namespace riffle::test {
namespace {

Shape random_factors(Random& random, int ranks, int axes) {
  Shape factors(axes, 1);
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) factors[random.below(axes)] *= factor;
  }
  return factors;
}

std::vector<Box> regular_boxes(const Shape& extents, const Shape& ranks_per_axis) {
  std::vector<Box> boxes(1);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Index parts = ranks_per_axis[axis];
    std::vector<Box> finer;
    for (const Box& box : boxes) {
      for (Index part = 0, at = 0; part < parts; ++part) {
        Box& next = finer.emplace_back(box);
        next.begin.push_back(at);
        at += extents[axis] / parts + (part < extents[axis] % parts ? 1 : 0);
        next.end.push_back(at);
      }
    }
    boxes = finer;
  }
  return boxes;
}

/// Splits boxes at random until there are enough, and leaves any extra ones out as holes.
std::vector<Box> irregular_boxes(Random& random, const Shape& extents, int ranks) {
  std::vector<Box> boxes{{Shape(extents.size(), 0), extents}};
  for (Index count = ranks + (random.one_in(3) ? 2 : 0), n = 1; n < count; ++n) {
    Box& old = boxes[random.below(n)];
    Box half = old;
    const int axis = random.below(static_cast<Index>(extents.size()));
    const Index margin = old.end[axis] - old.begin[axis] > 1 && !random.one_in(8) ? 1 : 0;
    old.end[axis] = half.begin[axis] =
        random.between(old.begin[axis] + margin, old.end[axis] - margin);
    boxes.insert(boxes.begin() + random.below(n + 1), half);
  }
  boxes.resize(ranks);
  return boxes;
}

}  // namespace

Shape RandomGrid::random_extents(Random& random) {
  Shape whole(1 + random.below(4));
  const std::array<Index, 4> longest{40, 14, 7, 4};
  for (Index& extent : whole) {
    extent = random.one_in(60) ? 0 : random.between(1, longest.at(whole.size() - 1));
  }
  return whole;
}

RandomGrid::RandomGrid(Random& random, Shape whole, int ranks, bool plain)
    : extents(std::move(whole)) {
  has_box_axis = !plain && random.one_in(3);
  const int count = has_box_axis ? 1 + random.below(Index{3} * ranks + 5) : ranks;
  lines_up_ = random.one_in(2);
  if (lines_up_) {
    boxes = regular_boxes(extents, ranks_per_axis_.emplace(random_factors(random, count, axes())));
  } else {
    boxes = irregular_boxes(random, extents, count);
  }
  for (int box = 0; box < count; ++box) owners.push_back(has_box_axis ? random.below(ranks) : box);
  choose_fields(random, plain || random.one_in(5));
}

void RandomGrid::choose_fields(Random& random, bool plain) {
  const auto for_each_axis = [&](const auto& choose) {
    Shape values;
    for (const Index extent : extents) values.push_back(choose(extent));
    return values;
  };
  const auto width = [&](Index extent) {
    const bool is_wide = axes() < 4 && random.one_in((has_box_axis ? 8 : 2) * axes() + 1);
    return random.between(0, is_wide ? extent + 2 : axes() < 4 ? 2 : 1);
  };
  const auto sometimes = [&](int n) { return !plain && random.one_in(n); };
  below = for_each_axis(width);
  above = sometimes(3) ? for_each_axis(width) : below;
  depth.reset();
  if (sometimes(4)) depth = {for_each_axis(width), for_each_axis(width)};
  periodic = for_each_axis([&](Index) { return random.one_in(3) ? 0 : 1; });
  const bool staggers = sometimes(2);
  staggered = for_each_axis([&](Index) { return staggers && !random.one_in(3) ? 1 : 0; });
  kept = staggered != Shape(axes(), 0) && random.one_in(2);
  leading = sometimes(3) ? 1 + random.below(axes() < 4 ? 2 : 1) : 0;
  along = lines_up_ && sometimes(4) ? random.below(axes()) : -1;
  after.reset();
  if (along < 0 || random.one_in(2)) return;
  after.emplace();
  for (int a = 0; a < axes(); ++a) {
    if (a != along && random.one_in(2)) after->push_back(a);
  }
}

RandomGrid RandomGrid::with_other_fields(Random& random) const {
  RandomGrid other = *this;
  other.choose_fields(random, random.one_in(5));
  return other;
}

void RandomGrid::match(const RandomGrid& other) {
  staggered = other.staggered;
  kept = other.kept;
  leading = other.leading;
  for (int a = 0; a < axes(); ++a) {
    if (staggered[a] != 0 && !kept) periodic[a] = other.periodic[a];
  }
}

Grid RandomGrid::grid() const {
  Grid made = has_box_axis      ? Grid::from_boxes(extents, boxes, owners)
              : ranks_per_axis_ ? Grid::blocks(extents, *ranks_per_axis_)
                                : Grid::from_boxes(extents, boxes);
  if (depth) made = made.with_depth((*depth)[0], (*depth)[1]);
  if (along >= 0) made = after ? made.along(along, *after) : made.along(along);
  return made.periodic(periodic)
      .with_halo(below, above)
      .staggered(staggered, kept ? Shared::kept : Shared::owned)
      .with_leading_axes(leading);
}

int RandomGrid::box_of(const Shape& cell) const {
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    bool holds = true;
    for (int a = 0; a < axes(); ++a) {
      holds = holds && boxes[box].begin[a] <= cell[a] && cell[a] < boxes[box].end[a];
    }
    if (holds) return static_cast<int>(box);
  }
  return -1;
}

std::vector<int> RandomGrid::boxes_of(int rank) const {
  std::vector<int> found;
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    if (owners[box] == rank) found.push_back(static_cast<int>(box));
  }
  return found;
}

Shape RandomGrid::local_extents(int rank) const {
  Shape local(axes());
  for (const Point& point : points(rank)) {
    for (int a = 0; a < axes(); ++a) {
      local[a] = std::max(local[a], point.at[a] - boxes[point.box].begin[a] + below[a] + 1);
    }
  }
  return local;
}

Shape RandomGrid::whole_extents() const {
  Shape whole = extents;
  if (product(extents) == 0) return whole;
  for (int a = 0; a < axes(); ++a) whole[a] += kept || periodic[a] == 0 ? staggered[a] : 0;
  return whole;
}

std::vector<RandomGrid::Point> RandomGrid::points(int rank) const {
  std::vector<Point> all;
  for (const int number : boxes_of(rank)) {
    const std::vector<Point> more = points_of_box(number);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

std::vector<RandomGrid::Point> RandomGrid::points_of_box(int number) const {
  std::vector<Point> all;
  const Box& box = boxes[number];
  Shape stored(axes());
  for (int a = 0; a < axes(); ++a) {
    const Index cells = box.end[a] - box.begin[a];
    stored[a] = cells == 0 ? 0 : below[a] + cells + staggered[a] + above[a];
  }
  for (Index place = 0; place < product(stored); ++place) {
    Point& point = all.emplace_back(Point{number, Shape(axes())});
    Index rest = place;
    for (int a = axes() - 1; a >= 0; rest /= stored[a--])
      point.at[a] = box.begin[a] - below[a] + rest % stored[a];
  }
  return all;
}

std::optional<RandomGrid::Point> RandomGrid::owner_of(const Shape& at, unsigned prefers_below,
                                                      bool wraps) const {
  for (unsigned attempt = 0; attempt < 1U << axes(); ++attempt) {
    Shape cell = at;
    Shape point = at;
    for (int a = 0; a < axes(); ++a) {
      const Index lower = staggered[a] * ((attempt ^ prefers_below) >> a & 1);
      cell[a] -= lower;
      if (wraps && periodic[a] != 0) cell[a] = (cell[a] % extents[a] + extents[a]) % extents[a];
      point[a] = cell[a] + lower;
    }
    if (const int box = box_of(cell); box >= 0) return Point{box, point};
  }
  return std::nullopt;
}

bool RandomGrid::is_own(const Point& point) const {
  const Box& box = boxes[point.box];
  for (int a = 0; a < axes(); ++a) {
    if (point.at[a] < box.begin[a] || point.at[a] >= box.end[a] + staggered[a]) return false;
  }
  const Point owner = owner_of(point.at).value_or(Point{-1, {}});
  return kept || (owner.box == point.box && owner.at == point.at);
}

std::optional<RandomGrid::Point> RandomGrid::original_of(const Point& ghost,
                                                         Stencil stencil) const {
  const Box& box = boxes[ghost.box];
  const auto is_carried = [&](int a) { return along >= 0 && a != along; };
  Shape at = ghost.at;
  int outside = 0;
  for (int a = 0; a < axes(); ++a) {
    const Index distance =
        std::max({box.begin[a] - at[a], at[a] - box.end[a] - staggered[a] + 1, Index{0}});
    if (depth && distance > (*depth)[at[a] < box.begin[a] ? 0 : 1][a]) return std::nullopt;
    const bool is_swept = after ? std::count(after->begin(), after->end(), a) > 0 : a < along;
    if (is_carried(a) && distance > 0 && (!is_swept || stencil == Stencil::star))
      return std::nullopt;
    if (is_carried(a)) at[a] = box.begin[a];
    outside += !is_carried(a) && distance > 0 ? 1 : 0;
  }
  std::optional<Point> original = owner_of(at);
  if (!original || (kept && outside == 0) || (stencil == Stencil::star && outside > 1))
    return std::nullopt;
  for (int a = 0; a < axes(); ++a) {
    if (is_carried(a)) original->at[a] = ghost.at[a];
  }
  return original->box == ghost.box && original->at == ghost.at ? std::nullopt : original;
}

std::optional<RandomGrid::Point> RandomGrid::source_of(const Shape& at, const Box& box) const {
  unsigned tops = 0;
  for (int a = 0; a < axes() && kept; ++a) tops |= at[a] == box.end[a] ? 1U << a : 0;
  return owner_of(at, tops, !kept);
}

Shape RandomGrid::index_of(const Point& point) const {
  Shape index;
  if (has_box_axis)
    index.push_back(std::count(owners.begin(), owners.begin() + point.box, owners[point.box]));
  for (int a = 0; a < axes(); ++a)
    index.push_back(point.at[a] - boxes[point.box].begin[a] + below[a]);
  return index;
}

}  // namespace riffle::test
