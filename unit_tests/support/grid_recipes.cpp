#include "core/src/scalars.hpp"
#include "unit_tests/support/random_grid.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

/// The element type and component axes of one field.
struct Field {
  Field(Scenario& s, bool numbers_only)
      : type(random_type(s.random, numbers_only)),
        components(s.random.one_in(2) ? s.random.below(3) : 0) {
    for (Index& extent : components) extent = s.random.one_in(30) ? 0 : s.random.between(1, 3);
  }

  Shape shape(Shape cells) const {
    cells.insert(cells.end(), components.begin(), components.end());
    return cells;
  }
  /// What each rank holds.
  std::vector<Dense> on(const Scenario& s, const RandomGrid& grid) const {
    std::vector<Dense> all(s.ranks);
    for (int r = 0; r < s.ranks; ++r) all[r] = s.data(r, type, shape(grid.local_extents(r)));
    return all;
  }
  void copy_cell(Dense& to, Index to_place, const Dense& from, Index from_place) const {
    const Index bytes = product(components) * type.size;
    std::copy_n(from.bytes.begin() + from_place * bytes, bytes,
                to.bytes.begin() + to_place * bytes);
  }

  ElementType type;
  Shape components;
};

/// Calls `visit(place, meaning)` for the places of a rank's tensors that stand for a cell, and have
/// between `least` and `most` axes outside its box.
template <class Visitor>
void for_each_place(const RandomGrid& grid, int rank, int least, int most, const Visitor& visit) {
  Index place = 0;
  for (const RandomGrid::Meaning& meaning : grid.meanings(rank)) {
    if (meaning.owner >= 0 && meaning.ghost_axes >= least && meaning.ghost_axes <= most) {
      visit(place, meaning);
    }
    ++place;
  }
}

RandomGrid any_grid(Scenario& s) {
  return {s.random, RandomGrid::random_extents(s.random), s.ranks};
}

Stencil any_stencil(Scenario& s) { return s.random.one_in(3) ? Stencil::star : Stencil::box; }
int most_ghost_axes(Stencil stencil) { return stencil == Stencil::star ? 1 : max_rank; }

}  // namespace

void make_fill_halo(Scenario& s, const Group& /*group*/) {
  const RandomGrid grid = any_grid(s);
  const Stencil stencil = any_stencil(s);
  for (int t = 0; t < s.tensors; ++t) {
    const Field field(s, false);
    const std::vector<Dense> all = field.on(s, grid);
    Dense after = all[s.me];
    for_each_place(grid, s.me, 1, most_ghost_axes(stencil), [&](Index place, const auto& ghost) {
      field.copy_cell(after, place, all[ghost.owner], grid.local_place(ghost.cell));
    });
    s.add(all[s.me], all[s.me], after);
  }
  const Grid made = grid.grid();
  CALL(fill_halo(g, made, out, stencil));
}

// Among one rank's ghosts the order is fixed but not specified. So sums are exact, and for
// `replace` all of a rank's ghosts of one cell are equal.
void make_fold_halo(Scenario& s, const Group& /*group*/) {
  const RandomGrid grid = any_grid(s);
  const Stencil stencil = any_stencil(s);
  const Combine how = random_combine(s.random);
  const bool combines = how != Combine::replace;
  for (int t = 0; t < s.tensors; ++t) {
    Field field(s, combines);
    field.type = random_type_for(s.random, how);
    std::vector<Dense> all = field.on(s, grid);
    for (int r = 0; r < s.ranks; ++r) {
      if (combines) {
        all[r] = small_numbers(all[r]);
        continue;
      }
      const Dense by_cell = s.data(r + 32, field.type, field.shape(grid.extents));
      for_each_place(grid, r, 1, max_rank, [&](Index place, const auto& ghost) {
        field.copy_cell(all[r], place, by_cell, grid.whole_place(ghost.cell));
      });
    }
    Dense after = all[s.me];
    const Index width = product(field.components) * (detail::is_complex(field.type.scalar) ? 2 : 1);
    std::vector<double> sums(combines ? after.numbers() : 0);
    for (Index i = 0; combines && i < after.numbers(); ++i) sums[i] = after.number(i);
    for (int r = 0; r < s.ranks; ++r) {
      for_each_place(grid, r, 1, most_ghost_axes(stencil), [&](Index place, const auto& ghost) {
        if (ghost.owner != s.me) return;
        const Index cell = grid.local_place(ghost.cell);
        if (!combines) return field.copy_cell(after, cell, all[r], place);
        for (Index i = 0; i < width; ++i) {
          double& sum = sums[cell * width + i];
          sum = combined(how, sum, all[r].number(place * width + i));
        }
      });
    }
    for (Index i = 0; combines && i < after.numbers(); ++i) after.set_number(i, sums[i]);
    s.add(all[s.me], all[s.me], after);
  }
  const Grid made = grid.grid();
  CALL(fold_halo(g, made, out, how, stencil));
}

void make_reshard_grid(Scenario& s, const Group& /*group*/) {
  const RandomGrid from = any_grid(s);
  const RandomGrid to(s.random, from.extents, s.ranks);
  for (int t = 0; t < s.tensors; ++t) {
    const Field field(s, false);
    const std::vector<Dense> all = field.on(s, from);
    const Dense before = s.poison(field.type, field.shape(to.local_extents(s.me)));
    Dense after = before;
    for_each_place(to, s.me, 0, 0, [&](Index place, const auto& own) {
      const int source = from.owner(own.cell);
      if (source >= 0) field.copy_cell(after, place, all[source], from.local_place(own.cell));
    });
    s.add(all[s.me], before, after);
  }
  const std::array grids{from.grid(), to.grid()};
  CALL(reshard(g, grids[0], grids[1], in, out));
}

void make_gather_grid(Scenario& s, const Group& /*group*/) {
  const RandomGrid grid = any_grid(s);
  const int root = s.random.below(s.ranks);
  for (int t = 0; t < s.tensors; ++t) {
    const Field field(s, false);
    const std::vector<Dense> all = field.on(s, grid);
    const Dense before = s.poison(field.type, field.shape(grid.extents));
    Dense after = before;
    for (int r = 0; r < s.ranks && s.me == root; ++r) {
      for_each_place(grid, r, 0, 0, [&](Index place, const auto& own) {
        field.copy_cell(after, grid.whole_place(own.cell), all[r], place);
      });
    }
    s.add(all[s.me], before, after);
  }
  const Grid made = grid.grid();
  CALL(gather(g, made, in, out, root));
}

void make_scatter_grid(Scenario& s, const Group& /*group*/) {
  const RandomGrid grid = any_grid(s);
  const int root = s.random.below(s.ranks);
  for (int t = 0; t < s.tensors; ++t) {
    const Field field(s, false);
    const Dense whole = s.data(root, field.type, field.shape(grid.extents));
    const Dense before = s.poison(field.type, field.shape(grid.local_extents(s.me)));
    Dense after = before;
    for_each_place(grid, s.me, 0, 0, [&](Index place, const auto& own) {
      field.copy_cell(after, place, whole, grid.whole_place(own.cell));
    });
    s.add(s.data(s.me, field.type, whole.shape), before, after);
  }
  const Grid made = grid.grid();
  CALL(scatter(g, made, in, out, root));
}

}  // namespace riffle::test
