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
    if (is_even()) return begin_ + chunk * (cut_.length / cut_.parts) + extras_before(chunk);
    return begin_ + std::min(cut_.length, chunk * full_);
  }
  Index size(Index chunk) const { return begin(chunk + 1) - begin(chunk); }
  Index slots(Index chunk) const { return remainder_ == Remainder::pad ? full_ : size(chunk); }
  Index slots_of(int rank) const { return slots(rank) + slots(mirror(rank)); }
  Index mirror(Index chunk) const { return cut_.parts - 1 - chunk; }
  int owner(Index chunk) const { return static_cast<int>(std::min(chunk, mirror(chunk))); }

  Index chunk_of(Index position) const {
    const Index offset = position - begin_;
    if (!is_even()) return offset / full_;
    const Index turned_away = begin(turn()) - begin_;
    if (offset >= turned_away) return cut_.part_of(offset - turned_away) + turn();
    return cut_.part_of(cut_.length - turned_away + offset) + turn() - cut_.parts;
  }

 private:
  bool is_even() const {
    return remainder_ == Remainder::spread || remainder_ == Remainder::rotate;
  }
  /// The first chunk to get an extra position. Those of the earlier documents add up to the number
  /// of their positions, less whole rounds.
  Index turn() const { return remainder_ == Remainder::rotate ? begin_ % cut_.parts : 0; }
  Index extras_before(Index chunk) const {
    const Index extras = cut_.length % cut_.parts;
    const Index wrapped = std::max<Index>(turn() + extras - cut_.parts, 0);
    return std::min(chunk, wrapped) + std::clamp<Index>(chunk - turn(), 0, extras - wrapped);
  }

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
    if (remainder > Remainder::rotate) {
      reject(static_cast<int>(remainder), " is not a value of riffle::Remainder");
    }
    checked_sum(length(), checked_product(size_of(bounds_), Index{2} * ranks));
    identify(static_cast<Index>(remainder));
    for (const Index bound : bounds_) identify(bound);
  }

  Source source() const override { return {bounds_, remainder_, nullptr}; }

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
      for (Index position = bounds_[d]; position < bounds_[d + 1];) {
        const Index chunk = chunks.chunk_of(position);
        all[chunks.owner(chunk)].append(Progression::run(position, chunks.size(chunk)));
        position += chunks.size(chunk);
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
