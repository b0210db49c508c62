// The periodic images of ghosts: how they travel, and the shifts that they stand for in a cell.
#pragma once

#include <mutex>

#include "comm/src/operations/routes/builder.hpp"

namespace riffle::detail {

/// Takes the images of ghosts along with their counts, in as few bytes as they allow.
class ImageRider final : public RouteBuilder::Rider {
 public:
  /// A rank whose list is on a device sends none.
  ImageRider(const List<Image>& leaving, int axes) : leaving_(leaving), axes_(axes) {}

  void write(int to, Index first, Index count, RecycledVector<std::byte>& note) const override;
  void read(Index count, Span<std::byte> written) override;

  /// Those that have arrived, if all ranks have sent theirs.
  List<Image> arrived(const ListEngine& lists) const;

 private:
  const List<Image>& leaving_;
  Index axes_;
  RecycledVector<std::pair<Index, RecycledVector<std::byte>>> notes_;
};

/// What to add to the coordinates of a route's ghosts in one cell. The list is made on first use.
class Shifts : public Subject {
 public:
  explicit Shifts(Domain domain) : domain_(std::move(domain)) {}

  const Domain& domain() const { return domain_; }
  const double* list(const RouteState& route, const ListEngine& lists) const;
  /// Checks that the tensor holds positions.
  AddShifts job_for(const ConstTensor& positions, const RouteState& route,
                    const ListEngine& lists) const;

 private:
  Domain domain_;
  mutable std::mutex mutex_;
  mutable Mirrored<double> list_;
};

}  // namespace riffle::detail
