#include "unit_tests/support/random_grid.hpp"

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

RandomGrid::RandomGrid(Random& random, Shape whole, int ranks) : extents(std::move(whole)) {
  for (const Index extent : extents) {
    const bool is_wide = axes() < 4 && random.one_in(2 * axes() + 1);
    halo.push_back(random.between(0, is_wide ? extent + 2 : axes() < 4 ? 2 : 1));
    periodic.push_back(random.one_in(3) ? 0 : 1);
  }
  if (random.one_in(2)) {
    boxes = regular_boxes(extents, ranks_per_axis_.emplace(random_factors(random, ranks, axes())));
  } else {
    boxes = irregular_boxes(random, extents, ranks);
  }
}

Grid RandomGrid::grid() const {
  const Grid plain =
      ranks_per_axis_ ? Grid::blocks(extents, *ranks_per_axis_) : Grid::from_boxes(extents, boxes);
  return plain.periodic(periodic).with_halo(halo);
}

int RandomGrid::owner(const Shape& cell) const {
  for (std::size_t rank = 0; rank < boxes.size(); ++rank) {
    bool holds = true;
    for (int a = 0; a < axes(); ++a) {
      holds = holds && boxes[rank].begin[a] <= cell[a] && cell[a] < boxes[rank].end[a];
    }
    if (holds) return static_cast<int>(rank);
  }
  return -1;
}

Shape RandomGrid::local_extents(int rank) const {
  Shape local(axes());
  for (int a = 0; a < axes(); ++a) {
    if (boxes[rank].begin[a] == boxes[rank].end[a]) return Shape(local.size());
    local[a] = boxes[rank].end[a] - boxes[rank].begin[a] + 2 * halo[a];
  }
  return local;
}

std::vector<RandomGrid::Meaning> RandomGrid::meanings(int rank) const {
  const Shape local = local_extents(rank);
  const Box& box = boxes[rank];
  std::vector<Meaning> all;
  for (Index place = 0; place < product(local); ++place) {
    Meaning& meaning = all.emplace_back(Meaning{0, -1, Shape(axes())});
    Index rest = place;
    for (int a = axes() - 1; a >= 0; rest /= local[a--]) {
      Index& position = meaning.cell[a] = box.begin[a] - halo[a] + rest % local[a];
      if (position < box.begin[a] || position >= box.end[a]) ++meaning.ghost_axes;
      if (periodic[a] != 0) position = (position % extents[a] + extents[a]) % extents[a];
    }
    meaning.owner = owner(meaning.cell);
  }
  return all;
}

Index RandomGrid::local_place(const Shape& cell) const {
  const Box& box = boxes[owner(cell)];
  Index place = 0;
  for (int a = 0; a < axes(); ++a) {
    place = place * (box.end[a] - box.begin[a] + 2 * halo[a]) + cell[a] - box.begin[a] + halo[a];
  }
  return place;
}

Index RandomGrid::whole_place(const Shape& cell) const {
  Index place = 0;
  for (int a = 0; a < axes(); ++a) place = place * extents[a] + cell[a];
  return place;
}

}  // namespace riffle::test
