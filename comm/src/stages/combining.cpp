#include "comm/src/stages/combining.hpp"

#include <optional>

#include "core/src/arithmetic.hpp"
#include "core/src/scalars.hpp"

namespace riffle::detail {
namespace {

using Regions = RecycledVector<Region>;

/// An average is a sum until its last step.
Merge merge_into(const Region& to, Op op) { return {to, {}, op == Op::avg ? Op::sum : op, true}; }

void make_last(Merge& merge, const Region& result, Op op, int ranks) {
  merge.to = result;
  if (op == Op::avg) merge.divisor = ranks;
}

Index padded(const Region& region) { return round_up(region.bytes, piece_alignment); }

/// A region like another, in scratch at `at`, which moves on.
Region take_scratch(std::byte*& at, const Region& like) {
  return Region::flat(std::exchange(at, at + padded(like)), like.bytes, like.type);
}

/// Adds a stage that replaces the terms that are 16-bit floats with copies as `float`.
void widen(StageBuilder& stages, Span<Region*> terms) {
  const auto is_short = [](const Region* term) { return is_short_float(term->type.scalar); };
  Index bytes = 0;
  for (const Region* term : terms) bytes += is_short(term) ? 2 * padded(*term) : 0;
  if (bytes == 0) return;
  Plan& plan = stages.open();
  std::byte* at = stages.scratch(bytes);
  for (Region* term : terms) {
    if (!is_short(term)) continue;
    const Region wide =
        take_scratch(at, Region::flat(nullptr, 2 * term->bytes, element_type_of<float>()));
    plan.merges.emplace_back(merge_into(wide, Op::sum)).terms.push_back(std::exchange(*term, wide));
  }
}

/// The terms of one level of a reduction of whole tensors.
class LevelTerms {
 public:
  /// There is room for two more terms, into which results can go.
  LevelTerms(StageBuilder& stages, const Round& round, const Regions& own)
      : own_(own), own_term_(round.own_term) {
    for (const Region& region : own) {
      offsets_.push_back(pitch_);
      pitch_ += padded(region);
    }
    scratch_ = stages.scratch(checked_product(pitch_, round.terms + 2));
  }

  Region of(int term, std::size_t tensor) const {
    const Region& own = own_[tensor];
    if (term == own_term_) return own;
    return Region::flat(scratch_ + term * pitch_ + offsets_[tensor], own.bytes, own.type);
  }

  void add_legs(StageBuilder& stages, const Round& round) const {
    for (const bool sending : {true, false}) {
      for (const Hop& hop : sending ? round.sends : round.receives) {
        stages.start_leg(sending, hop.peer);
        for (int term = hop.terms.begin; term < hop.terms.end; ++term) {
          if (term == own_term_ && hop.ranks.except.size() > 0) continue;
          for (std::size_t i = 0; i < own_.size(); ++i) stages.add(Piece(of(term, i)));
        }
      }
    }
  }

  /// Combines some of the terms into another.
  Merge merge(std::size_t tensor, Interval terms, int into, Op op) const {
    Merge merge = merge_into(of(into, tensor), op);
    for (int term = terms.begin; term < terms.end; ++term) merge.terms.push_back(of(term, tensor));
    return merge;
  }

 private:
  Regions own_;
  int own_term_;
  RecycledVector<Index> offsets_;
  Index pitch_ = 0;
  std::byte* scratch_ = nullptr;
};

/// Adds the stages in which `totals` grow from a rank's own terms into the results, and returns the
/// last. At the end of each level, `note(plan, round, terms)` may add merges after those.
template <class Note>
Plan& climb(StageBuilder& stages, const Rounds& rounds, Regions totals, Span<Op> ops,
            const Note& note) {
  std::optional<LevelTerms> terms;
  Plan* plan = nullptr;
  for (const Round& round : rounds) {
    if (!terms) terms.emplace(stages, round, totals);
    plan = &stages.open();
    terms->add_legs(stages, round);
    if (!round.ends_level) continue;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i] =
          plan->merges.emplace_back(terms->merge(i, {0, round.terms}, round.terms, ops[i])).to;
    }
    note(*plan, round, *terms);
    terms.reset();
  }
  return *plan;
}

void widen_all(StageBuilder& stages, Regions& terms) {
  RecycledVector<Region*> all;
  for (Region& term : terms) all.push_back(&term);
  widen(stages, all);
}

}  // namespace

void reduce_to_parts(StageBuilder& stages, const Nodes& nodes, const Itinerary& itinerary,
                     const Parts& terms, Span<Piece> results, Op op) {
  // By piece of `terms`: the result so far, and the last merge that has added to it.
  Regions held;
  for (const Piece& piece : terms.all()) held.push_back(piece.region);
  RecycledVector<Merge*> merges(held.size());
  const auto for_each_piece = [&](const RankBox& ranks, const auto& visit) {
    nodes.for_each(ranks, [&](int rank) {
      for (const Piece& piece : terms.of(rank)) visit(&piece - terms.all().begin());
    });
  };
  if (!is_one_round(nodes, itinerary)) {
    RecycledVector<Region*> all;
    for_each_piece({{0, nodes.count()}, {0, nodes.widest()}},
                   [&](Index i) { all.push_back(&held[i]); });
    widen(stages, all);
  }

  const Index first_own = terms.of(stages.me()).begin() - terms.all().begin();

  for (const Round& round : backward_rounds(nodes, stages.me(), itinerary)) {
    Plan& plan = stages.open();
    for (const Hop& hop : round.sends) {
      stages.start_leg(true, hop.peer);
      for_each_piece(hop.ranks, [&](Index i) { stages.add(Piece(held[i])); });
    }
    Index bytes = 0;
    std::size_t arriving = 0;
    for (const Hop& hop : round.receives) {
      for_each_piece(hop.ranks, [&](Index i) {
        bytes += padded(held[i]);

        merges[i] = nullptr;
        ++arriving;
      });
    }
    plan.merges.reserve(arriving);  // So that they stay where they are.
    std::byte* at = stages.scratch(bytes);
    for (const Hop& hop : round.receives) {
      stages.start_leg(false, hop.peer);
      for_each_piece(hop.ranks, [&](Index i) {
        const Region arrived = take_scratch(at, held[i]);
        stages.add(Piece(arrived));
        if (merges[i] == nullptr) {
          merges[i] = &plan.merges.emplace_back(merge_into(arrived, op));
          merges[i]->terms.push_back(std::exchange(held[i], arrived));
        }
        merges[i]->terms.push_back(arrived);
      });
    }
  }
  for (Index i = 0; i < size_of(results); ++i) {
    make_last(*merges[first_own + i], results[i].region, op, nodes.ranks());
  }
}

void reduce_whole(StageBuilder& stages, const Nodes& nodes, const Itinerary& itinerary,
                  Span<Piece> terms, Span<Piece> results, Op op) {
  Regions own;
  for (const Piece& piece : terms) own.push_back(piece.region);
  if (!is_one_round(nodes, itinerary)) widen_all(stages, own);
  const RecycledVector<Op> ops(own.size(), op);
  Plan& last = climb(stages, forward_rounds(nodes, stages.me(), itinerary), std::move(own), ops,
                     [](Plan&, const Round&, const LevelTerms&) {});
  for (std::size_t i = 0; i < results.size(); ++i) {
    make_last(last.merges[i], results[i].region, op, nodes.ranks());
  }
}

void scan_whole(StageBuilder& stages, const Nodes& nodes, const Itinerary& itinerary,
                const Scan& scan) {
  Regions own = scan.terms;
  widen_all(stages, own);
  Regions so_far = scan.is_inclusive ? own : Regions();
  const auto keep_earlier_terms = [&](Plan& plan, const Round& round, const LevelTerms& terms) {
    const Interval earlier =
        scan.is_reverse ? Interval{round.own_term + 1, round.terms} : Interval{0, round.own_term};
    if (earlier.size() == 0) return;
    Regions longer;
    for (std::size_t i = 0; i < own.size(); ++i) {
      Merge& merge =
          plan.merges.emplace_back(terms.merge(i, earlier, round.terms + 1, scan.ops[i]));
      if (!so_far.empty()) merge.terms.push_back(so_far[i]);
      longer.push_back(merge.to);
    }
    so_far = std::move(longer);
  };
  Plan& last = climb(stages, forward_rounds(nodes, stages.me(), itinerary), own, scan.ops,
                     keep_earlier_terms);
  for (std::size_t i = 0; i < own.size(); ++i) {
    Merge& merge = last.merges.emplace_back(merge_into(scan.results[i], scan.ops[i]));
    if (!so_far.empty()) merge.terms.push_back(so_far[i]);
  }
}

}  // namespace riffle::detail
