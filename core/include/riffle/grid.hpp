#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

#include <riffle/index_list.hpp>
#include <riffle/types.hpp>

namespace riffle {
namespace detail {
struct GridState;
}
class Group;

/// The cells from `begin` up to, but not including, `end` on each axis.
struct Box {
  std::vector<Index> begin;
  std::vector<Index> end;

  friend bool operator==(const Box& a, const Box& b) {
    return a.begin == b.begin && a.end == b.end;
  }
  friend bool operator!=(const Box& a, const Box& b) { return !(a == b); }
};

/// Which ghost cells a halo call covers.
enum class Stencil : std::uint8_t {
  box,  ///< All of them.
  star  ///< Those across a face of the rank's box, without the edges and corners.
};

/// On a staggered axis, two boxes that adjoin both hold the point between them.
enum class Shared : std::uint8_t {
  owned,  ///< It is the upper box's, and the lower box's copy is a ghost.
  kept    ///< Each copy is its box's own, and halo calls leave it alone.
};

/// Which rank holds which box of an index space with 1 to 8 axes. Immutable, cheap to copy, and
/// needs no MPI. A new grid has open edges and no halo.
class Grid {
 public:
  /// Cuts each axis as `Sharding::blocks` does. Ranks count with the last axis fastest, as they do
  /// in `MPI_Cart_create`.
  static Grid blocks(const IndexList& extents, const IndexList& ranks_per_axis);
  /// The `blocks` with the least surface. Of equals, it takes the one that cuts early axes most.
  static Grid compact(const IndexList& extents, int ranks);
  /// One box for each rank. Boxes may be empty and may leave holes, but may not overlap.
  static Grid from_boxes(const IndexList& extents, const std::vector<Box>& boxes);
  /// Any number of boxes on a rank: `boxes[i]` is on `owners[i]`. Axis 0 of a field counts the
  /// rank's boxes. The grid serves any group that has all the owners.
  static Grid from_boxes(const IndexList& extents, const std::vector<Box>& boxes,
                         const IndexList& owners);
  /// Collective: `from_boxes`, where each rank knows only its own box.
  static Grid gathered(const Group& group, const IndexList& extents, const Box& my_box);

  /// A copy that wraps round on each axis whose flag is 1.
  [[nodiscard]] Grid periodic(const IndexList& flags) const;
  /// The same for `true` and `false`.
  template <class Flag, std::enable_if_t<std::is_same_v<Flag, bool>, int> = 0>
  [[nodiscard]] Grid periodic(std::initializer_list<Flag> flags) const {
    return periodic(std::vector<int>(flags.begin(), flags.end()));
  }
  /// A copy with that many ghost cells on both sides of a box, on each axis.
  [[nodiscard]] Grid with_halo(const IndexList& widths) const;
  /// The same with a width for each side.
  [[nodiscard]] Grid with_halo(const IndexList& low, const IndexList& high) const;
  /// A copy with the same fields, whose halo calls move only the ghosts within that distance.
  [[nodiscard]] Grid with_depth(const IndexList& depths) const;
  /// The same with a depth for each side.
  [[nodiscard]] Grid with_depth(const IndexList& low, const IndexList& high) const;
  /// A copy for fields on faces, edges or nodes: on each axis whose flag is 1, a box of n cells has
  /// n + 1 points. Point i is the lower end of cell i.
  [[nodiscard]] Grid staggered(const IndexList& flags, Shared shared = Shared::owned) const;
  /// The same for `true` and `false`.
  template <class Flag, std::enable_if_t<std::is_same_v<Flag, bool>, int> = 0>
  [[nodiscard]] Grid staggered(std::initializer_list<Flag> flags,
                               Shared shared = Shared::owned) const {
    return staggered(std::vector<int>(flags.begin(), flags.end()), shared);
  }
  /// A copy whose fields have that many axes of components before the grid's.
  [[nodiscard]] Grid with_leading_axes(int count) const;
  /// A copy whose halo calls cross only that axis's faces, and take along the ghosts of earlier
  /// axes as they are. The boxes must line up, as blocks do. A call that a hole would leave without
  /// a
  /// corner is refused.
  [[nodiscard]] Grid along(int axis) const;
  /// The same, but it takes along the ghosts of the axes that `after` lists.
  [[nodiscard]] Grid along(int axis, const IndexList& after) const;

  int axes() const;
  int ranks() const;
  std::vector<Index> extents() const;
  /// The extents of the whole array of `gather` and `scatter`, which counts points.
  std::vector<Index> whole_extents() const;
  /// The widths of the halo. It is an `InvalidArgument` if the two sides differ.
  std::vector<Index> halo() const;
  bool is_periodic(int axis) const;
  /// It is an `InvalidArgument` for a rank that has several boxes.
  Box box(int rank) const;
  /// A rank's boxes, in the order of axis 0 of its fields.
  std::vector<Box> boxes(int rank) const;
  /// Where the own points of a rank's box lie in its fields, on the grid's axes. Where a hole
  /// adjoins only part of a staggered box's top face, the rest of that face is included, and is
  /// ghosts.
  Box interior(int rank) const;
  /// The same for one of `boxes(rank)`.
  Box interior(int rank, int box) const;
  /// The rank that holds a cell, which may be a periodic image. It is -1 for a cell in a hole.
  int owner(const IndexList& cell) const;
  /// The other ranks whose boxes adjoin a rank's box, if only at a corner, or reach into its halo.
  /// They ascend, and if a lists b then b lists a.
  std::vector<int> neighbours(int rank) const;
  /// The extents of a rank's fields on the grid's axes: its points, plus the halo on both sides. Of
  /// several boxes, the largest counts on each axis. An empty box has no points and no halo.
  std::vector<Index> local_extents(int rank) const;

  const detail::GridState& state() const { return *state_; }

 private:
  explicit Grid(const detail::GridState& state);

  std::shared_ptr<const detail::GridState> state_;
};

/// As a parameter: one grid for all the fields of a call, or a list with one for each field.
class Grids {
 public:
  Grids(const Grid& grid) : first_(&grid), size_(1), is_list_(false) {}
  Grids(const std::vector<Grid>& grids) : first_(grids.data()), size_(grids.size()) {}
  Grids(const std::initializer_list<Grid>& grids) : first_(std::data(grids)), size_(grids.size()) {}

  bool is_list() const { return is_list_; }
  std::size_t size() const { return size_; }
  /// The grid of a field.
  const Grid& operator[](std::size_t field) const { return first_[is_list_ ? field : 0]; }

 private:
  const Grid* first_;
  std::size_t size_;
  bool is_list_ = true;
};

}  // namespace riffle
