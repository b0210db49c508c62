// A blob drifts across a periodic square. Blocks near it have a second, finer level, which follows
// it as the program runs. Every move of data between blocks is a list of boxes to copy.
//
//     mpiexec -n 4 refined
//
// Each rank also makes the whole run alone, and the program fails unless that gives the same bits.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <riffle/riffle.hpp>

using riffle::Box;
using riffle::BoxCopy;
using riffle::BoxRoute;
using riffle::Group;
using riffle::Index;
using Field = Kokkos::View<double**>;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

constexpr int blocks_per_side = 6;
constexpr int blocks = blocks_per_side * blocks_per_side;
constexpr Index side = 8;  // Of a block, in coarse cells.
constexpr int steps = 120;
constexpr int steps_per_regrid = 10;

/// Some of the blocks, dealt to the ranks in turn. Each has a field, with one ghost on each side.
struct Level {
  Level(const Group& group, const std::vector<int>& chosen, Index cells_per_side)
      : cells(cells_per_side), owner(blocks, riffle::no_rank), place(blocks) {
    for (int n = 0; n < static_cast<int>(chosen.size()); ++n) {
      owner[chosen[n]] = n % group.size();
      place[chosen[n]] = n / group.size();
      if (n % group.size() != group.rank()) continue;
      own.push_back(chosen[n]);
      fields.emplace_back("block", cells + 2, cells + 2);
    }
  }
  /// A copy from any rank's block of this level. If there is no such block, it is skipped.
  BoxCopy from(int block, const Box& source, int array, const Box& target) const {
    return {owner[block], place[block], source, array, target};
  }
  Box interior() const { return {{1, 1}, {cells + 1, cells + 1}}; }
  Box whole() const { return {{0, 0}, {cells + 2, cells + 2}}; }

  Index cells;
  std::vector<int> owner;
  std::vector<int> place;  // In its owner's list.
  std::vector<int> own;
  std::vector<Field> fields;
};

/// The flow goes up both axes, so a block needs the last cells of the two below it.
BoxRoute route_of_ghosts(const Group& group, const Level& level) {
  const Index n = level.cells;
  std::vector<BoxCopy> copies;
  for (const int block : level.own) {
    const int left = (block + blocks - blocks_per_side) % blocks;
    const int below = block % blocks_per_side == 0 ? block + blocks_per_side - 1 : block - 1;
    const int here = level.place[block];
    copies.push_back(level.from(left, {{n, 1}, {n + 1, n + 1}}, here, {{0, 1}, {1, n + 1}}));
    copies.push_back(level.from(below, {{1, n}, {n + 1, n + 1}}, here, {{1, 0}, {n + 1, 1}}));
  }
  return BoxRoute::by_request(group, copies);
}

/// The same box of each block that both levels have.
BoxRoute route_between(const Group& group, const Level& from, const Level& to, const Box& box) {
  std::vector<BoxCopy> copies;
  copies.reserve(to.own.size());
  for (const int block : to.own) copies.push_back(from.from(block, box, to.place[block], box));
  return BoxRoute::by_request(group, copies);
}

void advect(const Level& level, double courant) {
  const Field next("next", level.cells + 2, level.cells + 2);
  for (const Field& u : level.fields) {
    Kokkos::parallel_for(
        "advect", Cells({1, 1}, {level.cells + 1, level.cells + 1}),
        KOKKOS_LAMBDA(Index i, Index j) {
          next(i, j) = u(i, j) + courant * (u(i - 1, j) + u(i, j - 1) - 2 * u(i, j));
        });
    Kokkos::deep_copy(u, next);
  }
}

/// Gives fine cells the value of the coarse one that they lie in: all of them, or only ghosts.
void prolong(const Field& coarse, const Field& fine, bool only_ghosts) {
  Kokkos::parallel_for(
      "prolong", Cells({0, 0}, {2 * side + 1, 2 * side + 1}), KOKKOS_LAMBDA(Index i, Index j) {
        if (!only_ghosts || i == 0 || j == 0) fine(i, j) = coarse((i + 1) / 2, (j + 1) / 2);
      });
}

void average(const Field& fine, const Field& coarse) {
  Kokkos::parallel_for(
      "average", Cells({1, 1}, {side + 1, side + 1}), KOKKOS_LAMBDA(Index i, Index j) {
        coarse(i, j) = (fine(2 * i - 1, 2 * j - 1) + fine(2 * i - 1, 2 * j) +
                        fine(2 * i, 2 * j - 1) + fine(2 * i, 2 * j)) /
                       4;
      });
}

/// The fine level, and beside each of its blocks a copy of the coarse one under it.
struct Refinement {
  Refinement(const Group& group, const Level& coarse, const std::vector<int>& chosen)
      : fine(group, chosen, 2 * side),
        under(group, chosen, side),
        ghosts(route_of_ghosts(group, fine)),
        up(route_between(group, coarse, under, coarse.whole())),
        down(route_between(group, under, coarse, coarse.interior())) {}

  void interpolate(const Group& group, const Level& coarse, bool only_ghosts) const {
    riffle::copy_boxes(group, up, coarse.fields, under.fields);
    for (std::size_t i = 0; i < fine.own.size(); ++i)
      prolong(under.fields[i], fine.fields[i], only_ghosts);
  }

  Level fine;
  Level under;
  BoxRoute ghosts;
  BoxRoute up;
  BoxRoute down;
};

std::vector<int> blocks_to_refine(const Group& group, const Level& coarse) {
  std::vector<int> is_chosen(blocks);
  for (const int block : coarse.own) {
    const auto u = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(),
                                                       coarse.fields[coarse.place[block]]);
    is_chosen[block] = *std::max_element(u.data(), u.data() + u.span()) > 0.05 ? 1 : 0;
  }
  riffle::all_reduce(group, is_chosen, is_chosen, riffle::Op::max);
  std::vector<int> chosen;
  for (int block = 0; block < blocks; ++block) {
    if (is_chosen[block] != 0) chosen.push_back(block);
  }
  return chosen;
}

void set_blob(const Field& u, int block) {
  const Index row = block / blocks_per_side;
  const Index column = block % blocks_per_side;
  Kokkos::parallel_for(
      "blob", Cells({1, 1}, {side + 1, side + 1}), KOKKOS_LAMBDA(Index i, Index j) {
        const auto x = static_cast<double>(row * side + i - 14);
        const auto y = static_cast<double>(column * side + j - 18);
        u(i, j) = exp(-(x * x + y * y) / 20);
      });
}

/// Returns the sum over each block of the coarse level, whose bits do not depend on who holds it.
std::vector<double> simulate(const Group& group) {
  std::vector<int> all(blocks);
  for (int block = 0; block < blocks; ++block) all[block] = block;
  const Level coarse(group, all, side);
  for (const int block : coarse.own) set_blob(coarse.fields[coarse.place[block]], block);
  const BoxRoute ghosts = route_of_ghosts(group, coarse);
  Refinement refined(group, coarse, {});

  for (int step = 0; step < steps; ++step) {
    riffle::copy_boxes(group, ghosts, coarse.fields, coarse.fields);
    if (step % steps_per_regrid == 0) {
      const Refinement next(group, coarse, blocks_to_refine(group, coarse));
      next.interpolate(group, coarse, false);
      const BoxRoute kept = route_between(group, refined.fine, next.fine, next.fine.interior());
      riffle::copy_boxes(group, kept, refined.fine.fields, next.fine.fields);
      refined = next;
    }
    const Level& fine = refined.fine;
    refined.interpolate(group, coarse, true);
    riffle::copy_boxes(group, refined.ghosts, fine.fields, fine.fields);
    advect(coarse, 0.2);
    advect(fine, 0.4);
    for (std::size_t i = 0; i < fine.own.size(); ++i)
      average(fine.fields[i], refined.under.fields[i]);
    riffle::copy_boxes(group, refined.down, refined.under.fields, coarse.fields);
  }

  std::vector<Field> by_block(blocks);
  for (const int block : coarse.own) by_block[block] = coarse.fields[coarse.place[block]];
  return riffle::exact_sum(group, by_block);
}

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](const Group& world) {
    const std::vector<double> sums = simulate(world);
    const bool is_same = sums == simulate(world.split(world.rank(), 0));
    const auto fullest = std::max_element(sums.begin(), sums.end()) - sums.begin();
    if (world.rank() == 0) {
      std::printf("Block %td has the most, %.17g. One rank alone gets %s bits.\n", fullest,
                  sums[fullest], is_same ? "the same" : "other");
    }
    // The blob has drifted by three blocks on each axis.
    return is_same && fullest == 4 * blocks_per_side + 5 ? 0 : 1;
  });
}
