#include "kernels/src/lists/sifting.hpp"

#include <atomic>
#include <numeric>

#include "kernels/src/host/particles.hpp"

namespace riffle::detail {
namespace {

using steps::Tally;

/// A particle that a rule sends somewhere.
struct Marked {
  Index row;
  steps::Mark mark;
};

template <class Rule, class Visitor>
[[gnu::noinline]] bool visit_unusual(const Rule& rule, Index row, Visitor visit) {
  return rule.visit(row, steps::unusual, DirectAccess(),
                    [&](Index rank, const auto& image) { visit(row, rank, image); });
}

/// Calls `visit(row, rank, image)` for each copy. It stops at a particle that is lost, and returns
/// its row. The search is kept out of line, since it would take the registers of this loop.
template <class Rule, class Visitor>
[[gnu::noinline, gnu::flatten]] std::optional<Index> for_each_copy(const Rule& rule,
                                                                   Span<Marked> marked,
                                                                   const Visitor visit) {
  for (const Marked particle : marked) {
    const auto send = [&](Index rank, const auto& image) { visit(particle.row, rank, image); };
    if (particle.mark != steps::unusual) {
      rule.visit(particle.row, particle.mark, DirectAccess(), send);
    } else if (!visit_unusual(rule, particle.row, visit)) {
      return particle.row;
    }
  }
  return std::nullopt;
}

/// The two passes of a rule. On the host, each thread takes a part of the rows, and has counters of
/// its own. A device's threads share a few sets of counters.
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
        pitch_(static_cast<int>(round_up(Tally::first_rank + ranks, counters_in_a_cache_line))),
        parts_(is_on_host() ? host::parts_for(engine_, rule.positions) : sets_on_device()),
        counters_(lists.filled(Index{parts_} * pitch_, 0)) {
    if (is_on_host()) {
      marked_ = lists.make<Marked>(rows_);
      tallies_ = counters_.data;
      mark_on_host();
    } else {
      marks_ = lists.make<steps::Mark>(rows_);
      lists.launch(rows_,
                   steps::MarkParticles<Rule>{rule, marks_.data, counters_.data, parts_, pitch_});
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
    copies.images = lists_.make<Image>(checked_product(total, image_axes()));
    copies.rows = MirroredRows::made_by(lists_, total, rows_, [&](void* rows, bool is_wide) {
      if (total == 0) return;
      is_on_host() ? place_on_host(rows, is_wide, copies.images.data)
                   : place_on_device(copies.counts, rows, is_wide, copies.images.data);
    });
    return copies;
  }

 private:
  static constexpr Index counters_in_a_cache_line = 16;
  /// A device's thread places the copies of at least so many rows.
  static constexpr Index shortest_stretch = 8;

  /// Enough for their atomics not to queue, and few enough for the host to read them quickly.
  int sets_on_device() const { return pitch_ <= 64 ? 16 : pitch_ <= 256 ? 4 : 1; }

  bool is_on_host() const { return lists_.memory() == Memory::host; }
  int image_axes() const { return Rule::has_images ? rule_.positions.axes : 0; }
  Index& tally(int part, Index which) const { return tallies_[Index{part} * pitch_ + which]; }

  // A part lists its particles from the place of its first row on.
  void mark_on_host() const {
    const host::Outliers outliers(engine_, rule_.positions, rule_.settled);
    host::in_parts(engine_, parts_, rows_, [&](int part, Index first, Index last) {
      Marked* const marked = marked_.data + first;
      Index* const tallies = &tally(part, 0);
      host::specialised(rule_.positions, [&](const Positions points) {
        Marked* end = marked;
        outliers.for_each(first, last, [&](Index row) {
          *end++ = {row, rule_.mark(points, row, DirectAccess())};
        });
        tallies[Tally::marked] = end - marked;
      });
      // In the same loop, each particle would wait for the counter that the last one has chosen.
      const auto count = [=](Index /*row*/, Index rank, const auto& /*image*/) {
        ++tallies[Tally::first_rank + rank];
      };
      const Span<Marked> all(marked, tallies[Tally::marked]);
      tallies[Tally::lost_row] = for_each_copy(rule_, all, count).value_or(-1) + 1;
    });
  }

  // Each count becomes the place of the next copy from that part for that rank.
  void place_on_host(void* rows, bool is_wide, Image* images) const {
    Index next = 0;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (int part = 0; part < parts_; ++part) {
        next += std::exchange(tally(part, Tally::first_rank + rank), next);
      }
    }
    host::in_parts(engine_, parts_, rows_, [&](int part, Index first, Index /*last*/) {
      Index* const places = &tally(part, Tally::first_rank);
      const Span<Marked> marked(marked_.data + first, tally(part, Tally::marked));
      const auto place = [&](auto axes, auto wide) {
        for_each_copy(rule_, marked, [=](Index row, Index rank, const auto& image) {
          const Index at = places[rank]++;
          steps::write_row(rows, wide, at, row, DirectAccess());
          for (int axis = 0; axis < axes; ++axis) images[at * axes + axis] = image(axis);
        });
      };
      const std::integral_constant<int, Rule::has_images ? 3 : 0> usual_axes;
      image_axes() == usual_axes && !is_wide ? place(usual_axes, std::false_type())
                                             : place(image_axes(), is_wide);
    });
  }

  // A stretch has a row for each partner, so there are no more counts than rows.
  void place_on_device(const std::vector<Index>& counts, void* rows, bool is_wide,
                       Image* images) const {
    std::vector<Index> partner_of_rank(ranks_);
    Index partners = 0;
    for (int rank = 0; rank < ranks_; ++rank)
      partner_of_rank[rank] = counts[rank] > 0 ? partners++ : -1;
    const Index length = std::max(shortest_stretch, partners);
    const Index stretches = divide_up(rows_, length);
    const List<Index> table = lists_.upload(partner_of_rank);
    const List<Index> places = lists_.make(partners * stretches);
    steps::PlaceCopies<Rule> step{rule_,      marks_.data, length,  stretches, partners,
                                  table.data, places.data, nullptr, is_wide,   images};
    lists_.launch(stretches, step);
    lists_.scan(places);
    step.rows = rows;
    lists_.launch(stretches, step);
  }

  const ListEngine& lists_;
  HostEngine engine_;
  const Rule& rule_;
  Index rows_;
  int ranks_;
  int pitch_;  ///< Between the counters of one part and the next.
  int parts_;
  List<Marked> marked_;      ///< On the host.
  List<steps::Mark> marks_;  ///< On a device, where each row has one.
  List<Index> counters_;
  std::vector<Index> downloaded_;
  Index* tallies_ = nullptr;  ///< The counters, on the host.
};

template <class Rule>
Copies find_copies(const ListEngine& lists, const DomainState& domain, int ranks, Rule rule) {
  Copies copies;
  lists.batch([&](const ListEngine& batch) {
    List<Index> tree;
    List<double> edges;
    if (batch.memory() == Memory::device) {
      tree = batch.upload(*domain.tree);
      edges = batch.upload(domain.edges);
      rule.geometry.tree = tree.data;
      rule.geometry.edges = edges.data;
    }
    copies = Sifting(batch, rule, ranks).list();
  });
  return copies;
}

}  // namespace

Untilted::Untilted(const ListEngine& lists, const Geometry& geometry, const Positions& positions)
    : points(positions) {
  if (!geometry.is_tilted) return;
  const Index axes = geometry.axes;
  scratch_ = lists.make<double>(checked_product(positions.rows, axes));
  points = {reinterpret_cast<std::byte*>(scratch_.data),
            positions.rows,
            {axes * Index{sizeof(double)}, 0, 0, 0},
            sizeof(double),
            geometry.axes,
            false};
  const steps::Untilt step{geometry, positions, scratch_.data};
  if (lists.memory() == Memory::device) {
    lists.launch(positions.rows, step);
    return;
  }
  const HostEngine engine(lists.stream());
  host::in_parts(engine, host::parts_for(engine, positions), positions.rows,
                 [&](int /*part*/, Index first, Index last) {
                   host::specialised(positions, [first, last, own = step](const Positions given) {
                     for (Index row = first; row < last; ++row)
                       own.write(given, row, DirectAccess());
                   });
                 });
}

Copies find_departures(const ListEngine& lists, const DomainState& domain, int rank, int ranks,
                       const Positions& points) {
  return find_copies(lists, domain, ranks,
                     steps::Departures{points, domain.home(rank), domain.geometry, rank});
}

Copies find_ghosts(const ListEngine& lists, const DomainState& domain, int rank, int ranks,
                   const Positions& points, const Cutoffs& cutoffs) {
  steps::Ghosts rule{points,
                     far_from_faces(domain, rank, cutoffs),
                     domain.geometry,
                     rank,
                     {},
                     windows_of(domain, rank, cutoffs, points.is_float)};
  std::copy(cutoffs.begin(), cutoffs.end(), rule.cutoffs);
  return find_copies(lists, domain, ranks, rule);
}

bool has_any_outside(const ListEngine& lists, const Positions& points, std::vector<Bounds> boxes) {
  if (boxes.empty()) return points.rows > 0;
  steps::FindOutside step{points, boxes.back(), boxes.data(), size_of(boxes) - 1, {}};
  std::atomic<bool> any{false};
  if (lists.memory() == Memory::host) {
    host::for_each_outlier(lists.stream(), points, step.first_box, [&](Index row) {
      if (!step.is_in_another(row, DirectAccess())) any.store(true, std::memory_order_relaxed);
    });
    return any;
  }
  boxes.pop_back();
  lists.batch([&](const ListEngine& batch) {
    const List<Bounds> others = batch.upload(boxes);
    step.other_boxes = others.data;
    const auto search = [&](steps::Finding found) {
      step.found = found;
      batch.launch(points.rows, step);
    };
    any = batch.find(search).has_value();
  });
  return any;
}

}  // namespace riffle::detail
