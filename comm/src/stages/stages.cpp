#include "comm/src/stages/stages.hpp"

#include "comm/src/stages/combining.hpp"
#include "comm/src/stages/itineraries.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

constexpr int nobody = -1;
/// A long reduction goes in up to so many stretches, which share their scratch.
constexpr Index most_stretches = 16;

/// The one leg that a side of a broadcast or a reduction has for all its peers.
Leg whole_leg(const Leg& own, const Legs& legs) { return legs.empty() ? own : legs.front(); }

class Stager {
 public:
  Stager(const Plan& plan, const Nodes& nodes, Pool& pool)
      : plan_(plan), collective_(plan.collective), nodes_(nodes), stages_(plan, pool) {}

  Stages make() {
    if (plan_.scan) {
      scan(*plan_.scan);
      return stages_.finish();
    }
    switch (collective_.kind) {
      case Collective::all_gather: all_gather(); break;
      case Collective::broadcast: broadcast(); break;
      case Collective::reduce_scatter: reduce_scatter(); break;

      default: reduce(); break;
    }
    return stages_.finish();
  }

 private:
  /// A node that meets in one round has few lanes to share the parts among.
  bool is_tiny() const {
    const int factor = nodes_.widest() <= tuning().stage_radix ? 2 : 1;
    return collective_.bytes <= factor * tuning().whole_term_bytes;
  }
  bool is_root() const { return plan_.me == collective_.root; }
  Span<int> beside_root() const { return nodes_.members(nodes_.node_of(collective_.root)); }

  /// All ranks, in an order of which any evenly spaced choice covers the lanes and the nodes.
  RecycledVector<int> spread_ranks() const {
    RecycledVector<int> ranks;
    for (int local = 0; local < nodes_.widest(); ++local) {
      for (int step = 0; step < nodes_.count(); ++step) {
        const int node = (local + step) % nodes_.count();
        if (local < nodes_.width(node)) ranks.push_back(nodes_.members(node)[local]);
      }
    }
    return ranks;
  }

  /// Every rank gets every part, except for one that may have them all already.
  void gather_parts(const Itinerary& itinerary, const Parts& parts, int has_all = nobody) {
    for (const Round& round : forward_rounds(nodes_, plan_.me, itinerary)) {
      stages_.open();
      for (const bool sending : {true, false}) {
        const RankBox* last_sent = nullptr;
        for (const Hop& hop : sending ? round.sends : round.receives) {
          const bool is_needed = (sending ? hop.peer : plan_.me) != has_all;
          if (is_needed && last_sent != nullptr && *last_sent == hop.ranks) {
            stages_.send_again(hop.peer);
            continue;
          }
          stages_.start_leg(sending, hop.peer);
          last_sent = sending && is_needed ? &hop.ranks : nullptr;
          if (is_needed) nodes_.for_each(hop.ranks, [&](int rank) { add(parts.of(rank)); });
        }
      }
    }
  }

  /// A stage in which the root sends each rank of its node that rank's part, or receives it. `own`
  /// is where a rank other than the root has its part.
  void meet_root(bool root_sends, const Parts& parts, Span<Piece> own) {
    stages_.open();
    if (!is_root() && !own.empty()) {
      stages_.start_leg(!root_sends, collective_.root);
      add(own);
    }
    for (const int rank : is_root() ? beside_root() : Span<int>()) {
      if (rank == plan_.me || parts.of(rank).empty()) continue;
      stages_.start_leg(root_sends, rank);
      add(parts.of(rank));
    }
  }

  void add(Span<Piece> pieces) {
    for (const Piece& piece : pieces) stages_.add(piece);
  }

  void all_gather() {
    gather_parts(itinerary_for_parts(nodes_, collective_.bytes),
                 {plan_, plan_.receives, plan_.own_from});
  }

  // A long one is first cut up among the root's node, so that all its lanes carry some.
  void broadcast() {
    const Leg leg = whole_leg({}, is_root() ? plan_.sends : plan_.receives);
    const Parts parts(plan_, leg, 0, leg.bytes,
                      is_tiny() ? Span<int>(&collective_.root, 1) : beside_root());
    if (!is_tiny()) meet_root(true, parts, parts.of(plan_.me));
    gather_parts(is_tiny() ? itinerary_for_tiny(nodes_) : itinerary_for_root(nodes_, leg.bytes),
                 parts, collective_.root);
  }

  void reduce_scatter() {
    reduce_to_parts(stages_, nodes_, itinerary_for_parts(nodes_, collective_.bytes),
                    {plan_, plan_.sends, plan_.own_from}, plan_.pieces_of(plan_.own_to),
                    collective_.op);
  }

  void reduce() {
    const Leg terms = whole_leg(plan_.own_from, plan_.sends);
    if (is_tiny()) {
      return reduce_whole(stages_, nodes_, itinerary_for_tiny(nodes_), plan_.pieces_of(terms),
                          plan_.pieces_of(plan_.own_to), collective_.op);
    }
    const bool is_for_all = collective_.kind == Collective::all_reduce;
    const RecycledVector<int> everybody = is_for_all ? spread_ranks() : RecycledVector<int>();
    const Span<int> holders = is_for_all ? Span<int>(everybody) : beside_root();
    const Index stretch =
        round_up(std::max(tuning().stretch_bytes * size_of(holders), terms.bytes / most_stretches),
                 piece_alignment);
    for (Index begin = 0; begin < terms.bytes; begin += stretch) {
      const Index bytes = std::min(stretch, terms.bytes - begin);
      const Parts parts(plan_, terms, begin, bytes, holders);
      const Parts results(plan_, plan_.own_to.count > 0 ? plan_.own_to : terms, begin, bytes,
                          holders);
      stages_.reuse_scratch();
      is_for_all ? all_reduce(parts, results, bytes) : reduce_to_root(parts, results, bytes);
    }
  }

  void all_reduce(const Parts& terms, const Parts& results, Index bytes) {
    const Itinerary itinerary = itinerary_for_parts(nodes_, bytes);
    reduce_to_parts(stages_, nodes_, itinerary, terms, results.of(plan_.me), collective_.op);
    gather_parts(itinerary, results);
  }

  // The reverse of a broadcast. The ranks beside the root have no output, and so use scratch.
  void reduce_to_root(const Parts& terms, const Parts& results, Index bytes) {
    RecycledVector<Piece> own(results.of(plan_.me).begin(), results.of(plan_.me).end());
    if (!is_root()) {
      Leg layout;
      for (Piece& piece : own) layout.append(piece);
      std::byte* const scratch = stages_.scratch(layout.bytes);
      for (Piece& piece : own) {
        piece.region = Region::flat(scratch + piece.offset, piece.region.bytes, piece.region.type);
      }
    }
    reduce_to_parts(stages_, nodes_, itinerary_for_root(nodes_, bytes), terms, own, collective_.op);
    meet_root(false, results, own);
  }

  // The levels must follow the order of the ranks.
  void scan(const Scan& what) {
    Index bytes = 0;
    for (const Region& term : what.terms) bytes += term.bytes;
    const bool is_short = bytes <= tuning().whole_term_bytes;
    if (is_short && nodes_.follow_ranks()) {
      Itinerary itinerary = itinerary_for_tiny(nodes_);
      itinerary.kind = Itinerary::node_first;
      return scan_whole(stages_, nodes_, itinerary, what);
    }
    const int radix = is_short ? tuning().stage_radix : 2;
    scan_whole(stages_, Nodes::apart(plan_.ranks), {Itinerary::node_first, radix, radix}, what);
  }

  const Plan& plan_;
  const Collective& collective_;
  const Nodes& nodes_;
  StageBuilder stages_;
};

}  // namespace

Stages make_stages(const Plan& plan, const Nodes& nodes, Pool& pool) {
  return Stager(plan, nodes, pool).make();
}

}  // namespace riffle::detail
