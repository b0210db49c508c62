#include "kernels/src/lists/sifting.hpp"

#include <atomic>
#include <numeric>

#include "kernels/src/host/particles.hpp"

namespace riffle::detail {
namespace {

using steps::Marked;
using steps::Tally;

/// The two passes of a rule. On the host, each thread takes a part of the rows, and has counters of
/// its own. A device is one part, whose threads share them.
template <class Rule>
class Sifting {
 public:
  /// Makes the first pass, and waits for its counts.
  Sifting(const ListEngine& lists, const Rule& rule, int ranks)
      : lists_(lists),
        engine_(lists.stream()),
        rule_(rule),
        rows_(rule.positions.rows),
        ranks_(ranks),
        parts_(is_on_host() ? host::parts_for(engine_, rule.positions) : 1),
        pitch_(round_up(Tally::first_rank + ranks, counters_in_a_cache_line)),
        marked_(lists.make<Marked>(rows_)),
        counters_(lists.filled(parts_ * pitch_, 0)) {
    if (is_on_host()) {
      tallies_ = counters_.data;
      mark_on_host();
    } else {
      lists.launch(rows_, steps::MarkParticles<Rule>{rule, marked_.data, counters_.data});
      downloaded_ = lists.download(counters_);
      tallies_ = downloaded_.data();
    }
  }

  /// Makes the second pass.
  Copies list() const {
    Copies copies;
    for (int part = 0; part < parts_; ++part) {
      if (const Index row = tally(part, Tally::lost_row); row > 0) return {row - 1, {}, {}, {}};
    }
    copies.counts.resize(ranks_);
    for (int part = 0; part < parts_; ++part) {
      for (int rank = 0; rank < ranks_; ++rank)
        copies.counts[rank] += tally(part, Tally::first_rank + rank);
    }
    const Index total = std::accumulate(copies.counts.begin(), copies.counts.end(), Index{0});
    copies.shifts = lists_.make<double>(checked_product(total, shift_axes()));
    copies.rows = MirroredRows::made_by(lists_, total, rows_, [&](void* rows, bool is_wide) {
      if (total == 0) return;
      is_on_host() ? place_on_host(rows, is_wide, copies.shifts.data)
                   : place_on_device(total, rows, is_wide, copies.shifts.data);
    });
    return copies;
  }

 private:
  static constexpr Index counters_in_a_cache_line = 8;

  bool is_on_host() const { return lists_.memory() == Memory::host; }
  int shift_axes() const { return Rule::has_shifts ? rule_.positions.axes : 0; }
  Index& tally(int part, Index which) const { return tallies_[part * pitch_ + which]; }

  // A part lists its particles from the place of its first row on.
  void mark_on_host() const {
    const host::Outliers outliers(engine_, rule_.positions, rule_.settled);
    host::in_parts(engine_, parts_, rows_, [&](int part, Index first, Index last) {
      Marked* const marked = marked_.data + first;
      Index* const tallies = &tally(part, 0);
      host::specialised(rule_.positions, [&](const Positions points) {
        Marked* end = marked;
        outliers.for_each(first, last, [&](Index row) {
          const steps::Mark mark = rule_.mark(points, row, DirectAccess());
          if (mark != 0) *end++ = {row, mark};
        });
        tallies[Tally::marked] = end - marked;
      });
      // In the same loop, each particle would wait for the counter that the last one has chosen.
      for (const auto [row, mark] : Span<Marked>(marked, tallies[Tally::marked])) {
        if (mark == steps::lost) return void(tallies[Tally::lost_row] = row + 1);
        rule_.visit(row, mark, DirectAccess(), [=](Index rank, const auto& /*shift*/) {
          ++tallies[Tally::first_rank + rank];
        });
      }
    });
  }

  // Each count becomes the place of the next copy from that part for that rank.
  void place_on_host(void* rows, bool is_wide, double* shifts) const {
    Index next = 0;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (int part = 0; part < parts_; ++part) {
        next += std::exchange(tally(part, Tally::first_rank + rank), next);
      }
    }
    host::in_parts(engine_, parts_, rows_, [&](int part, Index first, Index /*last*/) {
      Index* const places = &tally(part, Tally::first_rank);
      const Span<Marked> marked(marked_.data + first, tally(part, Tally::marked));
      host::specialised(rule_.positions, [&](const Positions points) {
        const int axes = Rule::has_shifts ? points.axes : 0;
        for (const auto [row, mark] : marked) {
          rule_.visit(row, mark, DirectAccess(), [=, row = row](Index rank, const auto& shift) {
            const Index place = places[rank]++;
            steps::write_row(rows, is_wide, place, row, DirectAccess());
            for (int axis = 0; axis < axes; ++axis) shifts[place * axes + axis] = shift(axis);
          });
        }
      });
    });
  }

  void place_on_device(Index total, void* rows, bool is_wide, double* shifts) const {
    const List<Index> keys = lists_.make(total);
    const List<double> unsorted = lists_.make<double>(total * shift_axes());
    lists_.launch(
        tally(0, Tally::marked),
        steps::ListCopies<Rule>{rule_, marked_.data, counters_.data, keys.data, unsorted.data});
    const ListEngine::Sorted sorted = lists_.sort_sparse(keys, checked_product(ranks_, rows_));
    lists_.launch(total, steps::PlaceCopies{sorted.keys.data, sorted.order.data, unsorted.data,
                                            rows_, rows, is_wide, shifts, shift_axes()});
  }

  const ListEngine& lists_;
  HostEngine engine_;
  const Rule& rule_;
  Index rows_;
  int ranks_;
  int parts_;
  Index pitch_;  ///< Between the counters of one part and the next.
  List<Marked> marked_;
  List<Index> counters_;
  std::vector<Index> downloaded_;
  Index* tallies_ = nullptr;  ///< The counters, on the host.
};

template <class Rule>
Copies find_copies(const ListEngine& lists, const DomainState& domain, Rule rule) {
  Copies copies;
  lists.batch([&](const ListEngine& batch) {
    List<Index> tree;
    List<double> edges;
    if (batch.memory() == Memory::device) {
      tree = batch.upload(domain.tree);
      edges = batch.upload(domain.edges);
      rule.geometry.tree = tree.data;
      rule.geometry.edges = edges.data;
    }
    copies = Sifting(batch, rule, domain.grid.ranks()).list();
  });
  return copies;
}

}  // namespace

Copies find_departures(const ListEngine& lists, const DomainState& domain, int rank,
                       const Positions& positions) {
  return find_copies(lists, domain,
                     steps::Departures{positions, domain.reach(rank), domain.geometry, rank});
}

Copies find_ghosts(const ListEngine& lists, const DomainState& domain, int rank,
                   const Positions& positions, double cutoff) {
  return find_copies(
      lists, domain,
      steps::Ghosts{positions, far_from_faces(domain, rank, cutoff), domain.geometry, rank, cutoff,
                    windows_of(domain, rank, cutoff, positions.is_float)});
}

bool has_any_outside(const ListEngine& lists, const Positions& positions, const Bounds& bounds) {
  std::atomic<bool> any{false};
  if (lists.memory() == Memory::host) {
    host::for_each_outlier(lists.stream(), positions, bounds,
                           [&](Index /*row*/) { any.store(true, std::memory_order_relaxed); });
    return any;
  }
  lists.batch([&](const ListEngine& batch) {
    const auto search = [&](steps::Finding found) {
      batch.launch(positions.rows, steps::FindOutside{positions, bounds, found});
    };
    any = batch.find(search).has_value();
  });
  return any;
}

}  // namespace riffle::detail
