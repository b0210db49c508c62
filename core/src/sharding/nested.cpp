// A sharding whose every part is cut again into blocks.
#include <algorithm>

#include "core/src/arithmetic.hpp"
#include "core/src/sharding/held_runs.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

class Nested final : public ShardingRule {
 public:
  Nested(RulePointer outer, int inner_ranks)
      : ShardingRule(ShardingKind::nested, outer->length(), outer->ranks() * inner_ranks),
        outer_(std::move(outer)),
        inner_(inner_ranks),
        runs_(held_runs(*outer_)) {
    for (int rank = 0; rank < outer_->ranks(); ++rank) {
      cuts_.push_back({outer_->local_size(rank), inner_});
    }
    identify(inner_);
    identify(static_cast<Index>(outer_->kind()));
    identify(static_cast<Index>(outer_->fingerprint()));
  }

  Source source() const override { return {{}, {}, outer_.get()}; }
  Index local_size(int rank) const override { return window_of(rank).size; }

  RecycledVector<Stretch> stretches(int rank) const override {
    const Segment window = window_of(rank);
    RecycledVector<Stretch> result;
    for (const auto& [held, slot] : outer_->stretches(rank / inner_)) {
      const Index end = std::min(window.begin + window.size - slot, held.size);
      // The window may start within a block, whose rest is then a stretch of its own.
      for (Index first = std::max<Index>(window.begin - slot, 0); first < end;) {
        const Index in_block = first % held.block;
        const Index size =
            in_block == 0 ? end - first : std::min(end - first, held.block - in_block);
        const Index begin = held.begin + first / held.block * held.step + in_block;
        result.push_back({{begin, size, held.block, held.step}, slot + first - window.begin});
        first += size;
      }
    }
    return result;
  }

  Holder holder(Index position) const override {
    const HeldRun run = find(position);
    const EvenCut& cut = cuts_[run.rank];
    const Index block = cut.part_of(run.slot);
    return {static_cast<int>(run.rank * inner_ + block),
            std::min(outer_->holder(position).end, position + cut.begin(block + 1) - run.slot)};
  }

  Index local_index(Index position) const override {
    const HeldRun run = find(position);
    const EvenCut& cut = cuts_[run.rank];
    return run.slot - cut.begin(cut.part_of(run.slot));
  }

  std::vector<Index> local_cu_seqlens(int rank) const override {
    const Segment window = window_of(rank);
    std::vector<Index> bounds = outer_->local_cu_seqlens(rank / inner_);
    for (Index& bound : bounds) bound = std::clamp<Index>(bound - window.begin, 0, window.size);
    return bounds;
  }

 private:
  /// A rank's slots among those of its outer rank.
  Segment window_of(int rank) const {
    const EvenCut& cut = cuts_[rank / inner_];
    const Index begin = cut.begin(rank % inner_);
    return {begin, cut.begin(rank % inner_ + 1) - begin};
  }

  HeldRun find(Index position) const {
    return SlotFinder{runs_.data(), size_of(runs_), outer_->stripe()}.find(position,
                                                                           DirectAccess());
  }

  RulePointer outer_;
  int inner_;
  std::vector<HeldRun> runs_;
  std::vector<EvenCut> cuts_;
};

}  // namespace

RulePointer nested_rule(RulePointer outer, int inner_ranks) {
  return std::make_shared<Nested>(std::move(outer), inner_ranks);
}

}  // namespace riffle::detail
