// The partition into regular blocks, all of whose answers are arithmetic.
#include <map>

#include "core/src/arithmetic.hpp"
#include "core/src/even_cut.hpp"
#include "core/src/grid/partition.hpp"

namespace riffle::detail {
namespace {

class BlockPartition final : public Partition {
 public:
  BlockPartition(const Cells& whole, const PerAxis& ranks_per_axis) : axes_(whole.axes) {
    for (int axis = 0; axis < axes_; ++axis) {
      cuts_[axis] = {whole.extent(axis), ranks_per_axis[axis]};
      ranks_ *= static_cast<int>(ranks_per_axis[axis]);
      fingerprint_ = mix(fingerprint_, ranks_per_axis[axis]);
    }
  }

  int ranks() const override { return ranks_; }
  std::uint64_t fingerprint() const override { return fingerprint_; }

  bool is_lattice_of_ranks(const Cells& /*whole*/) const override {
    return std::all_of(cuts_.begin(), cuts_.begin() + axes_,
                       [](const EvenCut& cut) { return cut.parts <= cut.length; });
  }

  PerAxis ranks_per_axis() const override {
    PerAxis parts{};
    for (int axis = 0; axis < axes_; ++axis) parts[axis] = cuts_[axis].parts;
    return parts;
  }

  Cells box(int rank) const override {
    Cells cells{axes_};
    Index rest = rank;
    for (int axis = axes_ - 1; axis >= 0; --axis) {
      const EvenCut& cut = cuts_[axis];
      cells.begin[axis] = cut.begin(rest % cut.parts);
      cells.end[axis] = cut.begin(rest % cut.parts + 1);
      rest /= cut.parts;
    }
    return cells;
  }

  void add_holders(const Cells& cells, RecycledVector<int>& ranks) const override {
    if (cells.empty()) return;
    Cells blocks{axes_};
    for (int axis = 0; axis < axes_; ++axis) {
      blocks.begin[axis] = cuts_[axis].part_of(cells.begin[axis]);
      blocks.end[axis] = cuts_[axis].part_of(cells.end[axis] - 1) + 1;
    }
    blocks.for_each([&](const PerAxis& block) {
      Index rank = 0;
      for (int axis = 0; axis < axes_; ++axis) rank = rank * cuts_[axis].parts + block[axis];
      ranks.push_back(static_cast<int>(rank));
    });
  }

 private:
  int axes_;
  int ranks_ = 1;
  std::array<EvenCut, max_rank> cuts_{};
  std::uint64_t fingerprint_ = 0;
};

/// A way to share some ranks among the axes from one on.
struct Sharing {
  double surface = 0;
  PerAxis ranks_per_axis{};
};

}  // namespace

std::shared_ptr<const Partition> block_partition(const Cells& whole,
                                                 const PerAxis& ranks_per_axis) {
  return std::make_shared<BlockPartition>(whole, ranks_per_axis);
}

// For a given volume, a block's surface is in proportion to the sum of ranks / extent over the
// axes. So the best sharing for some axes extends to the best for one more.
PerAxis most_compact(const Cells& whole, int ranks) {
  constexpr double rounding = 1 + 1e-12;
  std::vector<Index> divisors;
  for (Index d = 1; d * d <= ranks; ++d) {
    if (ranks % d == 0) divisors.insert(divisors.end(), {d, ranks / d});
  }
  std::sort(divisors.begin(), divisors.end());

  std::map<Index, Sharing> best{{1, {}}};
  for (int axis = whole.axes - 1; axis >= 0; --axis) {
    const auto extent = static_cast<double>(std::max<Index>(whole.extent(axis), 1));
    std::map<Index, Sharing> extended;
    for (const Index parts : divisors) {
      for (auto [count, sharing] : best) {
        if (ranks % (count * parts) != 0) continue;
        sharing.surface += static_cast<double>(parts) / extent;
        sharing.ranks_per_axis[axis] = parts;
        Sharing& known = extended.try_emplace(count * parts, sharing).first->second;
        if (sharing.surface <= known.surface * rounding) known = sharing;
      }
    }
    best = std::move(extended);
  }
  return best.at(ranks).ranks_per_axis;
}

}  // namespace riffle::detail
