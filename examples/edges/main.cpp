// Two edges that no periodic grid has: the fold at the top of a tripolar ocean grid, and the sides
// of a shearing box. Each rank holds a strip of columns, and checks every ghost that it gets.
//
//     mpiexec -n 3 edges
#include <algorithm>
#include <vector>

#include <riffle/riffle.hpp>

using riffle::BoxCopy;
using riffle::BoxRoute;
using riffle::Group;
using riffle::Index;
using Field = Kokkos::View<double**>;

constexpr Index n = 6;  // The columns of a strip,
constexpr Index m = 5;  // and its rows, which have two rows of ghosts on each side.

double value_at(Index column, Index row) { return static_cast<double>(100 * column + row); }

Field numbered(const Group& group) {
  const Field u("u", n, m + 4);
  const auto host = Kokkos::create_mirror_view(u);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < m + 4; ++j) host(i, j) = value_at(group.rank() * n + i, j);
  }
  Kokkos::deep_copy(u, host);
  return u;
}

/// `expected` takes a column of the whole, and a row from `first_row` or the next.
template <class Expected>
bool has_ghosts(const Group& group, const Field& u, Index first_row, const Expected& expected) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), u);
  bool is_right = true;
  for (Index i = 0; i < n; ++i) {
    for (const Index j : {first_row, first_row + 1})
      is_right = is_right && host(i, j) == expected(group.rank() * n + i, j);
  }
  return is_right;
}

bool fold(const Group& group) {
  const Field height = numbered(group);
  const Field velocity = numbered(group);

  const int across = group.size() - 1 - group.rank();
  const riffle::Box top{{0, m}, {n, m + 2}};
  const riffle::Box ghosts{{0, m + 2}, {n, m + 4}};
  const auto route = BoxRoute::by_request(group, {{across, 0, top, 0, ghosts, {}, {1, 1}},
                                                  {across, 1, top, 1, ghosts, {}, {1, 1}, true}});
  riffle::copy_boxes(group, route, {height, velocity}, {height, velocity});

  const auto mirrored = [&](Index i, Index j) {
    return value_at(group.size() * n - 1 - i, 2 * m + 3 - j);
  };
  return has_ghosts(group, height, m + 2, mirrored) &&
         has_ghosts(group, velocity, m + 2, [&](Index i, Index j) { return -mirrored(i, j); });
}

bool shear(const Group& group, Index shift) {
  const Field u = numbered(group);
  const Index columns = group.size() * n;

  std::vector<BoxCopy> copies;
  for (Index i = 0, count = 0; i < n; i += count) {
    const Index source = (group.rank() * n + i + shift) % columns;
    const Index first = source % n;
    count = std::min(n - first, n - i);
    const riffle::Box rows{{first, m}, {first + count, m + 2}};
    copies.push_back({static_cast<int>(source / n), 0, rows, 0, {{i, 0}, {i + count, 2}}});
  }
  riffle::copy_boxes(group, BoxRoute::by_request(group, copies), u, u);

  return has_ghosts(group, u, 0,
                    [&](Index i, Index j) { return value_at((i + shift) % columns, j + m); });
}

int main(int argc, char** argv) {
  return riffle::launch(argc, argv, [](const Group& world) {
    int wrong = fold(world) ? 0 : 1;
    for (Index shift = 0; shift < 20; ++shift) wrong += shear(world, shift) ? 0 : 1;
    return wrong;
  });
}
