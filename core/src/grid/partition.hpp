#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <riffle/error.hpp>

#include "core/src/containers.hpp"
#include "core/src/grid/cells.hpp"

namespace riffle::detail {

/// One way of dealing boxes to ranks. Boxes are numbered in the order of their ranks, so where each
/// rank has one, its number is the rank.
class Partition {
 public:
  Partition() = default;
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  virtual ~Partition() = default;

  virtual int ranks() const = 0;
  virtual Cells box(int number) const = 0;
  virtual int owner(int number) const { return number; }
  /// The numbers of a rank's boxes, from the first up to the second.
  virtual std::pair<int, int> boxes_of(int rank) const { return {rank, rank + 1}; }
  /// Appends, in any order, the boxes that hold some of `cells`, which lie in the grid. The time
  /// grows with their number, and at most with the logarithm of the grid's.
  virtual void add_holders(const Cells& cells, RecycledVector<int>& boxes) const = 0;
  /// Throws `InvalidArgument` unless, on each axis, any two boxes have the same cells or none.
  virtual void require_lined_up() const {}
  /// For boxes that line up: whether there is one for every combination of the axes' cuts.
  virtual bool is_complete_lattice() const { return true; }
  /// Whether each rank has one box that is not empty, and those line up and fill `whole`.
  virtual bool is_lattice_of_ranks(const Cells& /*whole*/) const { return false; }
  /// False only if every cell of `whole` is in a box.
  virtual bool may_have_holes(const Cells& /*whole*/) const { return false; }
  /// A box's place in the list that the grid was made from.
  virtual int place_in_list(int number) const { return number; }
  /// A hash of those places, or 0 if each is the box's number.
  virtual std::uint64_t order_of_list() const { return 0; }
  /// A hash of how it was made.
  virtual std::uint64_t fingerprint() const = 0;

  // For kernels, which find holders by one or the other.

  /// All zero, unless it is a partition into blocks.
  virtual PerAxis ranks_per_axis() const { return {}; }
  /// Otherwise the nodes of a tree, each before those within it. A node is the beginning and end of
  /// a box, the rank that holds it or -1, and the number of the next node that is not within it.
  virtual std::vector<Index> tree() const { return {}; }
};

/// `whole` is all of the grid's cells. The arguments have been checked.
std::shared_ptr<const Partition> block_partition(const Cells& whole, const PerAxis& ranks_per_axis);
/// The ranks per axis that give blocks the least surface.
PerAxis most_compact(const Cells& whole, int ranks);
struct BoxesOverlap : InvalidArgument {
  BoxesOverlap(const std::string& message, int one, int other)
      : InvalidArgument(message), first(one), second(other) {}
  int first;
  int second;
};
/// Throws `BoxesOverlap` if two do. With no `owners`, each rank has one box.
std::shared_ptr<const Partition> listed_partition(std::vector<Cells> boxes,
                                                  const std::vector<int>& owners = {});

}  // namespace riffle::detail
