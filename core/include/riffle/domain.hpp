#pragma once

#include <memory>
#include <vector>

#include <riffle/grid.hpp>
#include <riffle/stream.hpp>
#include <riffle/tensor.hpp>

namespace riffle {
namespace detail {
struct DomainState;
}

/// A grid of cells, laid over the physical box from `low` up to `high`. It has the grid's periodic
/// axes, and takes no notice of its halo. Immutable and cheap to copy. Only `gathered` needs MPI.
///
/// Positions in it are `[rows, axes]` of `float` or `double`, or `[rows]` of arrays of them. They
/// may have up to 16 coordinates, and those past its axes are left alone.
class Domain {
 public:
  /// With equal cells.
  Domain(const Grid& grid, const std::vector<double>& low, const std::vector<double>& high);
  /// With cells of any widths. An axis of n cells has n + 1 edges, which ascend.
  static Domain from_edges(const Grid& grid, const std::vector<std::vector<double>>& edges);
  /// Equal boxes, which are numbered as `Grid::blocks` numbers them.
  static Domain blocks(const std::vector<double>& low, const std::vector<double>& high,
                       const IndexList& ranks_per_axis);
  /// Collective. Each rank gives the corners of its own box, and the domain is the least that holds
  /// them all. Faces that meet but for rounding count as one. Boxes that overlap by more are an
  /// `InvalidArgument` on every rank.
  static Domain gathered(const Group& group, const std::vector<double>& my_low,
                         const std::vector<double>& my_high);

  /// A copy that wraps round on each axis whose flag is 1.
  [[nodiscard]] Domain periodic(const IndexList& flags) const;
  /// The same for `true` and `false`.
  template <class Flag, std::enable_if_t<std::is_same_v<Flag, bool>, int> = 0>
  [[nodiscard]] Domain periodic(std::initializer_list<Flag> flags) const {
    return periodic(std::vector<int>(flags.begin(), flags.end()));
  }

  /// A copy whose cell has the edges (Lx, 0, 0), (xy, Ly, 0) and (xz, yz, Lz), from `{xy, xz, yz}`,
  /// or `{xy}` in two dimensions. Corners and boxes are those before tilting, and positions are
  /// Cartesian. A cutoff or a margin is measured at right angles to each face.
  [[nodiscard]] Domain tilted(const std::vector<double>& tilt) const;
  /// A copy with other corners, the same cuts in proportion, and the same tilt.
  [[nodiscard]] Domain stretched(const std::vector<double>& low,
                                 const std::vector<double>& high) const;

  const Grid& grid() const;
  std::vector<double> low() const;
  std::vector<double> high() const;
  /// As `tilted` takes it. Empty unless the domain has two or three axes.
  std::vector<double> tilt() const;
  /// The corners of a rank's box, or of the least that holds all of them.
  std::vector<double> low(int rank) const;
  std::vector<double> high(int rank) const;
  /// As `from_edges` takes them. Empty if the cells are equal.
  std::vector<std::vector<double>> edges() const;

  /// Brings positions into [low, high) on the periodic axes, and leaves alone those that are not
  /// finite. Returns when that is done.
  void wrap(const Tensor& positions) const;
  /// Also adds to `images` the periods that it takes off. They are like positions, but of 32-bit or
  /// 64-bit integers.
  void wrap(const Tensor& positions, const Tensor& images) const;
  /// The same, after the work queued on `stream`, which is all that they wait for.
  void wrap(const Stream& stream, const Tensor& positions) const;
  void wrap(const Stream& stream, const Tensor& positions, const Tensor& images) const;

  const detail::DomainState& state() const { return *state_; }

 private:
  explicit Domain(std::shared_ptr<const detail::DomainState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::DomainState> state_;
};

}  // namespace riffle
