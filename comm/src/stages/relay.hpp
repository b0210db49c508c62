#pragma once

#include "comm/src/stages/lattice.hpp"

namespace riffle::detail {

/// Hands on short legs, as parcels, through the backward rounds or those of a lattice. All that a
/// rank has for a peer in one round travels as one bundle.
///
/// A parcel's label says where it is from, where it goes and how long it is. So a rank can hand on
/// what it knows nothing of, as it must when its own tensors are empty, and it spends nothing on
/// pairs of ranks that have no data.
class Relay {
 public:
  static constexpr Index longest_parcel = (1 << 16) - 1;

  struct Parcel {
    int source() const { return static_cast<int>(source_rank); }
    int destination() const { return static_cast<int>(destination_rank); }
    /// Aligned for any type of number.
    Span<std::byte> data() const { return {reinterpret_cast<const std::byte*>(this + 1), bytes}; }

    std::uint64_t source_rank : 24;
    std::uint64_t destination_rank : 24;
    std::uint64_t bytes : 16;
  };

  /// What a parcel with that much data takes in a bundle.
  static Index room_for(Index bytes) { return Index{sizeof(Parcel)} + (bytes + 7) / 8 * 8; }
  /// Writes a label, and returns where the data goes.
  static std::byte* label(std::byte* place, int source, int destination, Index bytes);

  explicit Relay(const Nodes& nodes, const Lattice* lattice = nullptr)
      : nodes_(nodes), lattice_(lattice) {}

  void clear() { held_.clear(); }
  /// Takes the parcels of a bundle, which must stay where it is until the last round is over.
  void take(Span<std::byte> bundle);

  /// Sorts out the parcels that leave in a round.
  void sort_for(const Round& round);
  /// The bundle for one of that round's sends.
  Index bundle_bytes(std::size_t hop) const { return bundles_[hop].bytes; }
  void write_bundle(std::size_t hop, std::byte* to) const;

  /// After the last round: the parcels for this rank, by ascending source, and then in the order
  /// sent.
  Span<const Parcel*> delivered();

 private:
  struct Bundle {
    Index bytes = 0;
    RecycledVector<const Parcel*> parcels;
  };

  const Nodes& nodes_;
  const Lattice* lattice_;
  RecycledVector<const Parcel*> held_;
  RecycledVector<Bundle> bundles_;
};

}  // namespace riffle::detail
