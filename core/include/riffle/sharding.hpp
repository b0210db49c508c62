#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <riffle/index_list.hpp>
#include <riffle/types.hpp>

namespace riffle {
namespace detail {
class ShardingRule;
}

/// How a zigzag cuts a length that its 2P chunks do not divide.
enum class Remainder : std::uint8_t {
  spread,  ///< The first `length % 2P` chunks get one more.
  tail,    ///< Chunks of ceil(length / 2P); the last ones are short or empty.
  pad,     ///< As `tail`, with padding slots that make all chunks equal.
  /// As `spread`, but each document's extra positions start at the chunk where the last one's
  /// ended.
  rotate
};

/// A run of consecutive positions.
struct Segment {
  Index begin = 0;
  Index size = 0;

  friend bool operator==(Segment a, Segment b) { return a.begin == b.begin && a.size == b.size; }
  friend bool operator!=(Segment a, Segment b) { return !(a == b); }
};

/// Which of P ranks holds which positions of an axis. Immutable, cheap to copy, and needs no MPI.
class Sharding {
 public:
  /// One run each; the first `length % ranks` ranks get one more.
  static Sharding blocks(Index length, int ranks);
  /// One run each, of the given size.
  static Sharding from_sizes(const IndexList& sizes);
  /// Rank r holds blocks r, r + P, r + 2P, ...
  static Sharding striped(Index length, int ranks, Index block = 1);
  /// Rank r holds chunks r and 2P - 1 - r of 2P, which balances causal attention.
  static Sharding zigzag(Index length, int ranks, Remainder remainder = Remainder::spread);
  /// A zigzag within each packed document. `cu_seqlens` starts at 0 and never decreases.
  static Sharding zigzag_documents(const IndexList& cu_seqlens, int ranks,
                                   Remainder remainder = Remainder::spread);
  /// Deals the markers as `blocks` does. A rank holds from its first marker up to the next rank's;
  /// rank 0 starts at 0, and a rank past the last marker is empty.
  static Sharding at_markers(Index length, const IndexList& markers, int ranks);
  /// The given runs of each rank, in the given order. Each position must have exactly one owner.
  static Sharding from_segments(Index length, const std::vector<std::vector<Segment>>& segments);
  /// Rank `o * inner_ranks + i` holds block i of the slots of `outer`'s rank o, as where Ulysses
  /// attention runs within ring attention. It keeps the documents, of which a rank may hold parts.
  static Sharding nested(const Sharding& outer, int inner_ranks);

  Index length() const;
  int ranks() const;
  /// The extent of a rank's part, padding slots included.
  Index local_size(int rank) const;
  /// How many of those are padding.
  Index padding(int rank) const;
  /// A rank's runs that are not empty, in the order in which it holds them.
  std::vector<Segment> segments(int rank) const;
  /// The position in each of a rank's slots; -1 for padding.
  std::vector<Index> indices(int rank) const;
  /// The rank that holds a position.
  int owner(Index position) const;
  /// The slot of a position in its owner's part.
  Index local_index(Index position) const;
  /// Where documents start in a rank's part, and where the last ends. Padding counts. Only
  /// `zigzag_documents`, nested or not, has more than one document.
  std::vector<Index> local_cu_seqlens(int rank) const;

  const detail::ShardingRule& rule() const { return *rule_; }

 private:
  explicit Sharding(std::shared_ptr<const detail::ShardingRule> rule);

  std::shared_ptr<const detail::ShardingRule> rule_;
};

}  // namespace riffle
