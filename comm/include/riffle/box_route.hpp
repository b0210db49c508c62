#pragma once

#include <memory>
#include <vector>

#include <riffle/grid.hpp>
#include <riffle/group.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

namespace riffle {
namespace detail {
struct BoxRouteState;
}

/// A box that a rank wants. Boxes cover an array's first axes, and its other axes move whole.
struct BoxCopy {
  int rank;          ///< Whose array it comes from. `no_rank` skips the copy.
  int source_array;  ///< Its place in that rank's inputs.
  Box source;
  int target_array;  ///< Its place in this rank's outputs.
  Box target;
  // NOLINTBEGIN(readability-redundant-member-init): a braced list may leave these out.
  std::vector<int> axes = {};      ///< The target's axis i runs along the source's axis `axes[i]`.
  std::vector<int> reversed = {};  ///< A flag for each of the target's axes.
  // NOLINTEND(readability-redundant-member-init)
  bool negated = false;
};

/// Which boxes of which arrays are copies of which. Cheap to copy.
class BoxRoute {
 public:
  /// Collective, and it blocks. Each rank lists what it wants.
  static BoxRoute by_request(const Group& group, const std::vector<BoxCopy>& copies);

 private:
  friend detail::Access;
  explicit BoxRoute(std::shared_ptr<const detail::BoxRouteState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::BoxRouteState> state_;
};

/// Makes the copies. `in` and `out` may be the same arrays, since all sources are read before any
/// target is written. Targets that overlap are written, or combined, in the order of the list.
/// Every rank makes the call, but talks only to those that it has copies with.
Task copy_boxes(const Group& group, const BoxRoute& route, const In& in, const Out& out,
                Combine combine = Combine::replace);

/// The adjoint: `in` has the targets, and `out` the sources, into which they are combined in order
/// of rank and then of that rank's list.
Task copy_boxes_back(const Group& group, const BoxRoute& route, const In& in, const Out& out,
                     Combine combine = Combine::add);

}  // namespace riffle
