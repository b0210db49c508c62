#include <algorithm>
#include <utility>

#include "core/src/arithmetic.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

/// One document, cut into 2P chunks.
class Chunks {
 public:
  Chunks(Index begin, Index end, int ranks, Remainder remainder)
      : begin_(begin),
        cut_{end - begin, Index{2} * ranks},
        full_(divide_up(cut_.length, cut_.parts)),
        remainder_(remainder) {}

  Index begin(Index chunk) const {
    if (remainder_ == Remainder::spread) return begin_ + cut_.begin(chunk);
    return begin_ + std::min(cut_.length, chunk * full_);
  }
  Index size(Index chunk) const { return begin(chunk + 1) - begin(chunk); }
  Index slots(Index chunk) const { return remainder_ == Remainder::pad ? full_ : size(chunk); }
  Index slots_of(int rank) const { return slots(rank) + slots(mirror(rank)); }
  Index mirror(Index chunk) const { return cut_.parts - 1 - chunk; }
  int owner(Index chunk) const { return static_cast<int>(std::min(chunk, mirror(chunk))); }

  Index chunk_of(Index position) const {
    const Index offset = position - begin_;
    return remainder_ == Remainder::spread ? cut_.part_of(offset) : offset / full_;
  }

 private:
  Index begin_;
  EvenCut cut_;
  Index full_;
  Remainder remainder_;
};

class Zigzag final : public ShardingRule {
 public:
  Zigzag(ShardingKind kind, std::vector<Index> cu_seqlens, int ranks, Remainder remainder)
      : ShardingRule(kind, cu_seqlens.back(), ranks),
        bounds_(std::move(cu_seqlens)),
        remainder_(remainder) {
    checked_sum(length(), checked_product(size_of(bounds_), Index{2} * ranks));
    identify(static_cast<Index>(remainder));
    for (const Index bound : bounds_) identify(bound);
  }

  RecycledVector<Stretch> stretches(int rank) const override {
    RecycledVector<Stretch> result;
    result.reserve(2 * documents());
    Index slot = 0;
    for (Index d = 0; d < documents(); ++d) {
      const Chunks chunks = document(d);
      for (const Index chunk : {Index{rank}, chunks.mirror(rank)}) {
        if (chunks.size(chunk) > 0) {
          result.push_back({Progression::run(chunks.begin(chunk), chunks.size(chunk)), slot});
        }
        slot += chunks.slots(chunk);
      }
    }
    return result;
  }

  Holder holder(Index position) const override {
    const auto next = std::upper_bound(bounds_.begin(), bounds_.end(), position);
    const Chunks chunks = document(next - bounds_.begin() - 1);
    const Index chunk = chunks.chunk_of(position);
    return {chunks.owner(chunk), chunks.begin(chunk + 1)};
  }

  Index local_size(int rank) const override {
    Index size = 0;
    for (Index d = 0; d < documents(); ++d) size += document(d).slots_of(rank);
    return size;
  }

  std::vector<Index> local_cu_seqlens(int rank) const override {
    std::vector<Index> result(bounds_.size());
    for (Index d = 0; d < documents(); ++d) {
      result[d + 1] = result[d] + document(d).slots_of(rank);
    }
    return result;
  }

  // Visits only chunks that are not empty: a short document has few, however many the ranks.
  RecycledVector<Selection> all_positions() const override {
    RecycledVector<Selection> all(ranks());
    for (Index d = 0; d < documents(); ++d) {
      const Chunks chunks = document(d);
      for (Index chunk = 0; chunks.begin(chunk) < bounds_[d + 1]; ++chunk) {
        all[chunks.owner(chunk)].append(Progression::run(chunks.begin(chunk), chunks.size(chunk)));
      }
    }
    return all;
  }

 private:
  Index documents() const { return size_of(bounds_) - 1; }
  Chunks document(Index d) const { return {bounds_[d], bounds_[d + 1], ranks(), remainder_}; }

  std::vector<Index> bounds_;
  Remainder remainder_;
};

}  // namespace

RulePointer zigzag_rule(ShardingKind kind, std::vector<Index> cu_seqlens, int ranks,
                        Remainder remainder) {
  return std::make_shared<Zigzag>(kind, std::move(cu_seqlens), ranks, remainder);
}

}  // namespace riffle::detail
