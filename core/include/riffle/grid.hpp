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

  int axes() const;
  int ranks() const;
  std::vector<Index> extents() const;
  std::vector<Index> halo() const;
  bool is_periodic(int axis) const;
  Box box(int rank) const;
  /// The rank that holds a cell, which may be a periodic image. It is -1 for a cell in a hole.
  int owner(const IndexList& cell) const;
  /// The other ranks whose boxes adjoin a rank's box, if only at a corner, or reach into its halo.
  /// They ascend, and if a lists b then b lists a.
  std::vector<int> neighbours(int rank) const;
  /// The extents of a rank's tensors: its box, plus the halo on both sides. They are all zero for
  /// an empty box, which has no halo.
  std::vector<Index> local_extents(int rank) const;

  const detail::GridState& state() const { return *state_; }

 private:
  explicit Grid(const detail::GridState& state);

  std::shared_ptr<const detail::GridState> state_;
};

}  // namespace riffle
