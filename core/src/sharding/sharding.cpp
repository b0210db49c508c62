#include <riffle/sharding.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/src/arguments.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle {

using namespace detail;

namespace {

template <class Body>
auto named(const char* name, const Body& body) try {
  return body();
} catch (...) {
  rethrow_from(text("riffle::Sharding::", name));
}

void require_domain(Index length, Index ranks) {
  if (length < 0) reject("length ", length, " is negative");
  if (ranks < 1) reject("there must be at least one rank, not ", ranks);
}

void require_sorted(const char* name, const std::vector<Index>& values) {
  const auto next = std::is_sorted_until(values.begin(), values.end());
  if (next == values.end()) return;
  reject(name, " must not decrease, but entry ", counted(next - values.begin()), " is ",
         counted(*next), " after ", counted(*(next - 1)));
}

void require_position(Index position, Index length) {
  if (position < 0 || position >= length) {
    reject("position ", counted(position), " is outside length ", length);
  }
}

RulePointer runs_between(ShardingKind kind, const std::vector<Index>& bounds) {
  std::vector<std::vector<Segment>> segments(bounds.size() - 1);
  for (std::size_t r = 0; r < segments.size(); ++r) {
    segments[r] = {{bounds[r], bounds[r + 1] - bounds[r]}};
  }
  return table_rule(kind, bounds.back(), segments);
}

template <class Visitor>
void for_each_run(const ShardingRule& rule, int rank, const Visitor& visitor) {
  for (const auto& [held, slot] : rule.stretches(rank)) {
    for (Index done = 0; done < held.size; done += held.block) {
      const Index begin = held.begin + done / held.block * held.step;
      visitor(Segment{begin, std::min(held.block, held.size - done)}, slot + done);
    }
  }
}

}  // namespace

Sharding::Sharding(RulePointer rule) : rule_(std::move(rule)) {}

Sharding Sharding::blocks(Index length, int ranks) {
  return named("blocks", [&] {
    require_domain(length, ranks);
    return Sharding(blocks_rule(length, ranks));
  });
}

Sharding Sharding::from_sizes(const IndexList& sizes) {
  return named("from_sizes", [&] {
    require_domain(0, sizes.size());
    std::vector<Index> bounds{0};
    for (const Index size : sizes.values()) {
      if (size < 0) reject("rank ", bounds.size() - 1, " has negative size ", size);
      bounds.push_back(checked_sum(bounds.back(), size));
    }
    return Sharding(runs_between(ShardingKind::from_sizes, bounds));
  });
}

Sharding Sharding::striped(Index length, int ranks, Index block) {
  return named("striped", [&] {
    require_domain(length, ranks);
    if (block < 1) reject("block ", block, " is not positive");
    return Sharding(striped_rule(length, ranks, block));
  });
}

Sharding Sharding::zigzag(Index length, int ranks, Remainder remainder) {
  return named("zigzag", [&] {
    require_domain(length, ranks);
    return Sharding(zigzag_rule(ShardingKind::zigzag, {0, length}, ranks, remainder));
  });
}

Sharding Sharding::zigzag_documents(const IndexList& cu_seqlens, int ranks, Remainder remainder) {
  return named("zigzag_documents", [&] {
    std::vector<Index> bounds = cu_seqlens.values();
    if (bounds.empty()) reject("cu_seqlens must start with ", counted(0), ", but is empty");
    if (bounds[0] != 0)
      reject("cu_seqlens must start with ", counted(0), ", not ", counted(bounds[0]));
    require_sorted("cu_seqlens", bounds);
    require_domain(bounds.back(), ranks);
    return Sharding(
        zigzag_rule(ShardingKind::zigzag_documents, std::move(bounds), ranks, remainder));
  });
}

Sharding Sharding::at_markers(Index length, const IndexList& markers, int ranks) {
  return named("at_markers", [&] {
    require_domain(length, ranks);
    const std::vector<Index> at = markers.values();
    require_sorted("markers", at);
    if (!at.empty() && (at.front() < 0 || at.back() > length)) {
      reject("marker ", counted(at.front() < 0 ? at.front() : at.back()), " is outside length ",
             length);
    }
    const EvenCut deal{size_of(at), ranks};
    std::vector<Index> bounds{0};
    for (Index rank = 1; rank <= ranks; ++rank) {
      bounds.push_back(deal.begin(rank) < size_of(at) ? at[deal.begin(rank)] : length);
    }
    return Sharding(runs_between(ShardingKind::at_markers, bounds));
  });
}

Sharding Sharding::from_segments(Index length, const std::vector<std::vector<Segment>>& segments) {
  return named("from_segments", [&] {
    require_domain(length, size_of(segments));
    return Sharding(table_rule(ShardingKind::from_segments, length, segments));
  });
}

Sharding Sharding::nested(const Sharding& outer, int inner_ranks) {
  return named("nested", [&] {
    require_domain(0, inner_ranks);
    if (Index{outer.ranks()} * inner_ranks > std::numeric_limits<int>::max()) {
      reject(outer.ranks(), " x ", inner_ranks, " ranks are more than MPI can have");
    }
    return Sharding(nested_rule(outer.rule_, inner_ranks));
  });
}

Index Sharding::length() const { return rule_->length(); }

int Sharding::ranks() const { return rule_->ranks(); }

Index Sharding::local_size(int rank) const {
  named("local_size", [&] { require_rank("rank", rank, ranks()); });
  return rule_->local_size(rank);
}

Index Sharding::padding(int rank) const { return local_size(rank) - rule_->slots(rank).size(); }

std::vector<Segment> Sharding::segments(int rank) const {
  return named("segments", [&] {
    require_rank("rank", rank, ranks());
    // Room for them all first, so that too many are an error at once.
    Index count = 0;
    for (const auto& [first, positions] : rule_->positions(rank)) {
      if (positions.size > 0)
        count += positions.is_run() ? 1 : divide_up(positions.size, positions.block);
    }
    std::vector<Segment> result;
    result.reserve(count);
    for_each_run(*rule_, rank, [&](Segment run, Index /*slot*/) { result.push_back(run); });
    return result;
  });
}

std::vector<Index> Sharding::indices(int rank) const {
  return named("indices", [&] {
    require_rank("rank", rank, ranks());
    std::vector<Index> result(rule_->local_size(rank), -1);
    for_each_run(*rule_, rank, [&](Segment run, Index slot) {
      for (Index i = 0; i < run.size; ++i) result[slot + i] = run.begin + i;
    });
    return result;
  });
}

int Sharding::owner(Index position) const {
  named("owner", [&] { require_position(position, length()); });
  return rule_->holder(position).rank;
}

Index Sharding::local_index(Index position) const {
  named("local_index", [&] { require_position(position, length()); });
  return rule_->local_index(position);
}

std::vector<Index> Sharding::local_cu_seqlens(int rank) const {
  named("local_cu_seqlens", [&] { require_rank("rank", rank, ranks()); });
  return rule_->local_cu_seqlens(rank);
}

}  // namespace riffle
