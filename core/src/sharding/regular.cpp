// Shardings in closed form: blocks and stripes.
#include <algorithm>

#include "core/src/arithmetic.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

class Blocks final : public ShardingRule {
 public:
  Blocks(Index length, int ranks)
      : ShardingRule(ShardingKind::blocks, length, ranks), cut_{length, ranks} {}

  Index local_size(int rank) const override { return cut_.begin(rank + 1) - cut_.begin(rank); }

  RecycledVector<Stretch> stretches(int rank) const override {
    if (local_size(rank) == 0) return {};
    return {{Progression::run(cut_.begin(rank), local_size(rank)), 0}};
  }

  Holder holder(Index position) const override {
    const Index rank = cut_.part_of(position);
    return {static_cast<int>(rank), cut_.begin(rank + 1)};
  }

 private:
  EvenCut cut_;
};

class Striped final : public ShardingRule {
 public:
  Striped(Index length, int ranks, Index block)
      : ShardingRule(ShardingKind::striped, length, ranks),
        block_(std::min(block, std::max<Index>(length, 1))),
        round_(checked_product(block_, ranks)) {
    identify(block_);
  }

  Index stripe() const override { return block_; }

  Index local_size(int rank) const override {
    const Index in_last_round = std::clamp<Index>(length() % round_ - rank * block_, 0, block_);
    return length() / round_ * block_ + in_last_round;
  }

  RecycledVector<Stretch> stretches(int rank) const override {
    if (local_size(rank) == 0) return {};
    return {{{rank * block_, local_size(rank), block_, round_}, 0}};
  }

  Holder holder(Index position) const override {
    const Index left = std::min(block_ - position % block_, length() - position);
    return {static_cast<int>(position % round_ / block_), position + left};
  }

 private:
  Index block_;
  Index round_;
};

}  // namespace

RulePointer blocks_rule(Index length, int ranks) { return std::make_shared<Blocks>(length, ranks); }

RulePointer striped_rule(Index length, int ranks, Index block) {
  return std::make_shared<Striped>(length, ranks, block);
}

}  // namespace riffle::detail
