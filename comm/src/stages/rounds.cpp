#include "comm/src/stages/rounds.hpp"

#include "core/src/even_cut.hpp"

namespace riffle::detail {
namespace {

/// A vertex of a tree over the numbers from 0 on, which stand for nodes or for local ranks. Its
/// children differ in size by one at most.
struct Vertex {
  Interval child(int index) const {
    const EvenCut cut{whole.size(), children};
    return {whole.begin + static_cast<int>(cut.begin(index)),
            whole.begin + static_cast<int>(cut.begin(index + 1))};
  }
  /// Calls `visit(to, from)` for each distance round the children. Ranks that send and receive in
  /// this order cannot deadlock, however few messages they keep under way.
  template <class Visitor>
  void for_each_shift(const Visitor& visit) const {
    for (int by = 1; by < children; ++by)
      visit((own + by) % children, (own + children - by) % children);
  }
  /// The member of a sibling from which `me` hears of it.
  int source(int sibling) const {
    const Interval members = child(sibling);
    return members.begin + (me - child(own).begin) % members.size();
  }
  /// Calls `visit(member)` for those of a sibling whose `source` is `me`.
  template <class Visitor>
  void for_each_target(int sibling, const Visitor& visit) const {
    const Interval mine = child(own);
    const Interval members = child(sibling);
    for (int at = members.begin + me - mine.begin; at < members.end; at += mine.size()) visit(at);
  }

  Interval whole;
  int children;
  int own;  ///< The child that has `me`.
  int me;
};

/// The fewest children with which a tree is no deeper than the radix makes it. If it can, it
/// divides `size`, so that no member has more messages than another.
int children_for(int size, int radix) {
  int depth = 1;
  for (Index reach = radix; reach < size; reach *= radix) ++depth;
  const auto reaches = [&](int children) {
    Index reach = 1;
    for (int level = 0; level < depth; ++level) reach *= children;
    return reach >= size;
  };
  int fewest = 2;
  while (!reaches(fewest)) ++fewest;
  for (int children = fewest; children <= radix; ++children) {
    if (size % children == 0) return children;
  }
  return fewest;
}

/// The vertices above `me`, from the lowest up.
SmallVector<Vertex, 8> ancestors(int size, int me, int radix) {
  SmallVector<Vertex, 8> path;
  for (Interval whole{0, size}; whole.size() > 1; whole = path.back().child(path.back().own)) {
    const int children = children_for(whole.size(), radix);
    const Index own = EvenCut{whole.size(), children}.part_of(me - whole.begin);
    path.push_back({whole, children, static_cast<int>(own), me});
  }
  std::reverse(path.begin(), path.end());
  return path;
}

Interval only(int number) { return {number, number + 1}; }

class RoundMaker {
 public:
  RoundMaker(const Nodes& nodes, int me, const Itinerary& itinerary)
      : nodes_(nodes),
        itinerary_(itinerary),
        node_(nodes.node_of(me)),
        local_(nodes.local_rank_of(me)),
        all_lanes_{0, nodes.widest()} {}

  Rounds make() {
    const SmallVector<Vertex, 8> levels = ancestors(nodes_.count(), node_, itinerary_.far_radix);
    if (itinerary_.kind == Itinerary::node_first) {
      gather_on_node(only(node_));
      for (const Vertex& level : levels) fetch_and_share(level);
    } else if (itinerary_.kind == Itinerary::lanes_first) {
      for (const Vertex& level : levels) gather_in_lanes(level);
      gather_on_node({0, nodes_.count()});
    } else {
      Interval known = only(node_);
      Interval passed_round;
      for (const Vertex& level : levels) {
        pass_round(gather_in_lanes(level), known, passed_round);
        passed_round = std::exchange(known, level.whole);
      }
      pass_round(rounds_.emplace_back(), known, passed_round);
    }
    return std::move(rounds_);
  }

 private:
  Round& open(const Vertex& level) {
    Round& round = rounds_.emplace_back();
    round.terms = level.children;
    round.own_term = level.own;
    return round;
  }

  Interval lanes_of(Interval local_ranks) const {
    return nodes_.served_by(node_, local_ranks, nodes_.widest());
  }

  /// Calls `add(hops, peer, child)` for each message about a child of a vertex on this node.
  template <class Adder>
  void meet_on_node(Round& round, const Vertex& level, const Adder& add) const {
    const Span<int> members = nodes_.members(node_);
    level.for_each_shift([&](int to, int from) {
      level.for_each_target(to, [&](int local) { add(round.sends, members[local], level.own); });
      add(round.receives, members[level.source(from)], from);
    });
  }

  void gather_on_node(Interval nodes) {
    for (const Vertex& level : ancestors(nodes_.width(node_), local_, itinerary_.near_radix)) {
      meet_on_node(open(level), level, [&](auto& hops, int peer, int child) {
        hops.push_back({peer, {nodes, lanes_of(level.child(child))}, only(child)});
      });
    }
  }

  Round& gather_in_lanes(const Vertex& level) {
    const Interval mine = lanes_of(only(local_));
    const auto add = [&](auto& hops, int node, int child) {
      for (int lane = mine.begin; lane < mine.end;) {
        const int local = nodes_.server_of(node, lane, nodes_.widest());
        const int end =
            std::min(mine.end, nodes_.served_by(node, only(local), nodes_.widest()).end);
        hops.push_back(
            {nodes_.members(node)[local], {level.child(child), {lane, end}}, only(child)});
        lane = end;
      }
    };
    Round& round = open(level);
    level.for_each_shift([&](int to, int from) {
      level.for_each_target(to, [&](int node) { add(round.sends, node, level.own); });
      add(round.receives, level.source(from), from);
    });
    return round;
  }

  void pass_round(Round& round, Interval nodes, Interval except) const {
    const int width = nodes_.width(node_);
    meet_on_node(round, {{0, width}, width, local_, local_}, [&](auto& hops, int peer, int local) {
      hops.push_back({peer, {nodes, lanes_of(only(local)), except}, {}});
    });
  }

  // On every node, the siblings are shared out among the local ranks.
  void fetch_and_share(const Vertex& level) {
    const auto siblings_of = [&](Interval local_ranks) {
      return nodes_.served_by(node_, local_ranks, level.children);
    };
    const auto add = [&](auto& hops, int node, int child) {
      const int peer = nodes_.members(node)[nodes_.server_of(node, level.own, level.children)];
      hops.push_back({peer, {level.child(child), all_lanes_}, only(child)});
    };
    Round& fetching = open(level);
    const Interval mine = siblings_of(only(local_));
    level.for_each_shift([&](int to, int from) {
      if (mine.contains(to)) {
        level.for_each_target(to, [&](int node) { add(fetching.sends, node, level.own); });
      }
      if (mine.contains(from)) add(fetching.receives, level.source(from), from);
    });
    for (const Vertex& near : ancestors(nodes_.width(node_), local_, itinerary_.near_radix)) {
      rounds_.back().ends_level = false;
      meet_on_node(open(level), near, [&](auto& hops, int peer, int child) {
        const Interval terms = siblings_of(near.child(child));
        if (terms.size() == (terms.contains(level.own) ? 1 : 0)) return;
        const Interval nodes{level.child(terms.begin).begin, level.child(terms.end - 1).end};
        hops.push_back({peer, {nodes, all_lanes_, level.child(level.own)}, terms});
      });
    }
  }

  const Nodes& nodes_;
  Itinerary itinerary_;
  int node_;
  int local_;
  Interval all_lanes_;
  Rounds rounds_;
};

}  // namespace

Rounds forward_rounds(const Nodes& nodes, int me, const Itinerary& itinerary) {
  return RoundMaker(nodes, me, itinerary).make();
}

Rounds backward_rounds(const Nodes& nodes, int me, const Itinerary& itinerary) {
  Rounds rounds = forward_rounds(nodes, me, itinerary);
  std::reverse(rounds.begin(), rounds.end());
  for (Round& round : rounds) std::swap(round.sends, round.receives);
  return rounds;
}

bool is_one_round(const Nodes& nodes, const Itinerary& itinerary) {
  if (nodes.count() > 1) return nodes.widest() == 1 && nodes.count() <= itinerary.far_radix;
  return itinerary.kind == Itinerary::overlapped || nodes.widest() <= itinerary.near_radix;
}

}  // namespace riffle::detail
