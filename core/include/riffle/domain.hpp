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

/// A grid of equal cells, laid over the physical box from `low` up to `high`. It has the grid's
/// periodic axes, and takes no notice of its halo. Immutable, cheap to copy, and needs no MPI.
///
/// Positions in it are `[rows, axes]` of `float` or `double`, or `[rows]` of arrays of them.
class Domain {
 public:
  Domain(const Grid& grid, const std::vector<double>& low, const std::vector<double>& high);

  const Grid& grid() const;
  std::vector<double> low() const;
  std::vector<double> high() const;
  /// The corners of a rank's box.
  std::vector<double> low(int rank) const;
  std::vector<double> high(int rank) const;

  /// Brings positions into [low, high) on the periodic axes, and leaves alone those that are not
  /// finite. Returns when that is done.
  void wrap(const Tensor& positions) const;
  /// The same, after the work queued on `stream`, which is all that it waits for.
  void wrap(const Stream& stream, const Tensor& positions) const;

  const detail::DomainState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::DomainState> state_;
};

}  // namespace riffle
