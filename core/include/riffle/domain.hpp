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
/// Positions in it are `[rows, axes]` of `float` or `double`, or `[rows]` of arrays of them.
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

  const Grid& grid() const;
  std::vector<double> low() const;
  std::vector<double> high() const;
  /// The corners of a rank's box.
  std::vector<double> low(int rank) const;
  std::vector<double> high(int rank) const;
  /// As `from_edges` takes them. Empty if the cells are equal.
  std::vector<std::vector<double>> edges() const;

  /// Brings positions into [low, high) on the periodic axes, and leaves alone those that are not
  /// finite. Returns when that is done.
  void wrap(const Tensor& positions) const;
  /// The same, after the work queued on `stream`, which is all that it waits for.
  void wrap(const Stream& stream, const Tensor& positions) const;

  const detail::DomainState& state() const { return *state_; }

 private:
  explicit Domain(std::shared_ptr<const detail::DomainState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::DomainState> state_;
};

}  // namespace riffle
