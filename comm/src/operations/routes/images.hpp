// The periodic images of ghosts: how they travel, and the shifts that they stand for in a cell.
#pragma once

#include "comm/src/operations/routes/builder.hpp"
#include "kernels/src/positions.hpp"

namespace riffle::detail {

/// Takes the images of ghosts along with their counts, in as few bytes as they allow.
class ImageRider final : public RouteBuilder::Rider {
 public:
  /// A rank whose list is on a device sends none.
  ImageRider(const List<Image>& leaving, int axes, int me)
      : leaving_(leaving), axes_(axes), me_(me) {}

  void write(int to, Index first, Index count, RecycledVector<std::byte>& note) const override;
  void read(Index count, Span<std::byte> written) override;

  /// Those that have arrived, if all ranks have sent theirs.
  List<Image> arrived(const ListEngine& lists) const;

 private:
  const List<Image>& leaving_;
  Index axes_;
  int me_;
  /// The number of images in each, and what was written.
  RecycledVector<std::pair<Index, RecycledVector<std::byte>>> notes_;
};

/// The job that shifts a route's ghosts. Checks that the tensor holds positions.
AddShifts shifts_for(const Route& route, const ConstTensor& positions, const ListEngine& lists);

}  // namespace riffle::detail
