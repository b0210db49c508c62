#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <riffle/sharding.hpp>

#include "core/src/even_cut.hpp"
#include "core/src/selection.hpp"
#include "core/src/subject.hpp"

namespace riffle::detail {

enum class ShardingKind : std::uint8_t {
  blocks,
  from_sizes,
  striped,
  zigzag,
  zigzag_documents,
  at_markers,
  from_segments,
  nested
};

const char* name_of(ShardingKind kind);

/// Positions that a rank holds in consecutive slots.
struct Stretch {
  Progression positions;
  Index slot;
};

/// The owner of a position, and the end of the run of its positions that goes on from there.
struct Holder {
  int rank;
  Index end;
};

/// One way of dealing positions to ranks. Arguments have been checked.
class ShardingRule : public Subject {
 public:
  ShardingRule(ShardingKind kind, Index length, int ranks)
      : kind_(kind), length_(length), ranks_(ranks) {}
  virtual ~ShardingRule() = default;

  ShardingKind kind() const { return kind_; }
  Index length() const { return length_; }
  int ranks() const { return ranks_; }
  /// A hash of the parameters other than kind, length and ranks.
  std::uint64_t fingerprint() const { return fingerprint_; }

  /// What a rank holds, in slot order. No stretch is empty.
  virtual RecycledVector<Stretch> stretches(int rank) const = 0;
  virtual Holder holder(Index position) const = 0;
  virtual Index local_size(int rank) const;
  virtual Index local_index(Index position) const;
  virtual std::vector<Index> local_cu_seqlens(int rank) const { return {0, local_size(rank)}; }
  /// The block size if the rule is `striped`, else 0.
  virtual Index stripe() const { return 0; }
  /// What it was made from that no query shows: a zigzag's documents and remainder, or the rule
  /// that a nested one cuts.
  struct Source {
    std::vector<Index> cu_seqlens;
    Remainder remainder = Remainder::spread;
    const ShardingRule* outer = nullptr;
  };
  virtual Source source() const { return {}; }

  /// A rank's positions in the whole, and the slots that they take in its part.
  Selection positions(int rank) const;
  Selection slots(int rank) const;
  /// `positions` of every rank, in time proportional to the result.
  virtual RecycledVector<Selection> all_positions() const;

 protected:
  void identify(Index parameter);

 private:
  ShardingKind kind_;
  Index length_;
  int ranks_;
  std::uint64_t fingerprint_ = 0;
};

using RulePointer = std::shared_ptr<const ShardingRule>;

RulePointer blocks_rule(Index length, int ranks);
RulePointer striped_rule(Index length, int ranks, Index block);
RulePointer zigzag_rule(ShardingKind kind, std::vector<Index> cu_seqlens, int ranks,
                        Remainder remainder);
RulePointer nested_rule(RulePointer outer, int inner_ranks);
/// Throws `InvalidArgument` unless each position has one owner.
RulePointer table_rule(ShardingKind kind, Index length,
                       const std::vector<std::vector<Segment>>& segments);

}  // namespace riffle::detail
