// All ranks' stages, run in one process on random maps of nodes, against the flat plan.
#include <deque>
#include <map>

#include "comm/src/plan/planners.hpp"
#include "comm/src/plan/scan.hpp"
#include "comm/src/stages/itineraries.hpp"
#include "comm/src/stages/relay.hpp"
#include "comm/src/stages/stages.hpp"
#include "kernels/src/host/merge.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

using namespace detail;
using Packed = std::vector<std::byte>;

/// Equal or unequal nodes, filled in turn or dealt round.
Nodes random_nodes(Random& random) {
  const int ranks = static_cast<int>(random.between(2, random.one_in(6) ? 300 : 40));
  const int width = static_cast<int>(random.one_in(5)   ? 1
                                     : random.one_in(8) ? 128
                                                        : random.between(2, 17));
  const int count = (ranks + width - 1) / width;
  const int style = random.below(4);
  std::map<int, int> lowest_of_node;
  std::vector<int> lowest(ranks);
  for (int rank = 0, node = 0; rank < ranks; ++rank) {
    node = style == 0   ? rank / width
           : style == 1 ? rank % count
           : style == 2 ? random.below(count)
                        : node + (random.one_in(width) ? 1 : 0);
    lowest[rank] = lowest_of_node.emplace(node, rank).first->second;
  }
  return Nodes(lowest);
}

/// One rank's tensors and its flat plan.
struct Member {
  Member(int me, int ranks) : plan(me, ranks), builder(plan) {}

  std::vector<Array> inputs;
  std::vector<Array> outputs;
  Tensors in;
  Tensors out;
  Plan plan;
  PlanBuilder builder;
};

enum class Staged : std::uint8_t { unshard, broadcast, all_reduce, reduce, reduce_scatter, scan };

/// The same random call, made by every rank.
class Members {
 public:
  Members(Staged kind, int ranks, std::uint64_t seed, Pool& pool) {
    Random random(seed);
    const int root = random.below(ranks);
    const Op op = std::array{Op::sum, Op::min, Op::max}.at(random.below(3));
    const ScanOptions scan{op, random.one_in(2), random.one_in(2)};
    const bool is_cut = kind == Staged::unshard || kind == Staged::reduce_scatter;
    const Index length = random.below(is_cut ? 3 * ranks : random.one_in(2) ? 10 : 600);
    const Sharding sharding = random_sharding(random, length, ranks);
    for (int me = 0; me < ranks; ++me) all.emplace_back(me, ranks);
    for (int tensors = 1 + random.below(2); tensors > 0; --tensors) {
      const ElementType type = random_type_for(random, Combine::min);
      const Index width = random.between(1, 3);
      const Layout layout = random_layout(random);
      for (int me = 0; me < ranks; ++me) {
        const auto make = [&](bool is_part) {
          const Shape shape{is_part ? sharding.local_size(me) : length, width};
          return Array(small_numbers(Dense::noise(type, shape, random.bits())), layout, &random);
        };
        Member& member = all[me];
        member.in.push_back(member.inputs.emplace_back(make(kind == Staged::unshard)).tensor());
        member.out.push_back(
            member.outputs.emplace_back(make(kind == Staged::reduce_scatter)).tensor());
      }
    }
    for (Member& member : all) {
      PlanBuilder& plan = member.builder;
      plan.bind(&member.in, &member.out, Lead::both);
      switch (kind) {
        case Staged::unshard: plan_unshard(plan, {plan, &sharding, 0}); break;
        case Staged::broadcast:
          plan.bind(plan.me() == root ? &member.out : nullptr,
                    plan.me() == root ? nullptr : &member.out,
                    plan.me() == root ? Lead::inputs : Lead::outputs);
          plan_broadcast(plan, root);
          break;
        case Staged::all_reduce: plan_all_reduce(plan, op); break;
        case Staged::reduce: plan_reduce(plan, root, op); break;
        case Staged::reduce_scatter: plan_reduce_scatter(plan, {plan, &sharding, 0}, op); break;
        case Staged::scan:
          describe_scan(plan, member.in, member.out, scan);
          plan_scan(plan, member.in, member.out, scan, pool);
          break;
      }
      plan.finish();
    }
  }

  std::deque<Member> all;
};

/// Messages between each two ranks, in order.
class Mail {
 public:
  void send(const Plan& plan, const Leg& leg, int to) {
    Packed& message = boxes_[{plan.me, to}].emplace_back(leg.bytes);
    for (const Piece& piece : plan.pieces_of(leg)) {
      engine.copy({Place::in(piece.region), Place::at(&message[piece.offset]), piece.region.bytes});
    }
  }
  bool has(int from, int to) { return !boxes_[{from, to}].empty(); }
  Packed take(int from, int to) {
    std::deque<Packed>& box = boxes_[{from, to}];
    const Packed message = std::move(box.front());
    box.pop_front();
    return message;
  }
  void receive(const Plan& plan, const Leg& leg, int from) {
    const Packed message = take(from, plan.me);
    ASSERT_EQ(size_of(message), leg.bytes);
    for (const Piece& piece : plan.pieces_of(leg)) {
      engine.copy({Place::at(&message[piece.offset]), Place::in(piece.region), piece.region.bytes});
    }
  }
  bool is_empty() const {
    return std::all_of(boxes_.begin(), boxes_.end(),
                       [](const auto& box) { return box.second.empty(); });
  }

  Stream stream;
  const HostEngine engine{stream};

 private:
  std::map<std::pair<int, int>, std::deque<Packed>> boxes_;
};

/// Empty if there is none.
Leg leg_for(const Legs& legs, int peer) {
  for (const Leg& leg : legs) {
    if (peer >= leg.peer && peer < leg.peer + leg.peers) return leg;
  }
  return {};
}

/// What a rank's flat plan means: its legs are copies, or else terms in rank order.
void run_flat(std::deque<Member>& members, int me) {
  Mail mail;
  const Plan& plan = members[me].plan;
  std::vector<Merge> merges;
  for (const Piece& piece :
       plan.collective.reduces() ? plan.pieces_of(plan.own_to) : Span<Piece>()) {
    merges.push_back({piece.region, {}, plan.collective.op, true});
  }
  for (const Member& peer : members) {
    const Leg sent = peer.plan.me == me ? plan.own_from : leg_for(peer.plan.sends, me);
    for (std::size_t i = 0; i < merges.size(); ++i) {
      merges[i].terms.push_back(peer.plan.pieces_of(sent)[i].region);
    }
    if (plan.collective.reduces() || peer.plan.me == me) continue;
    mail.send(peer.plan, sent, me);
    mail.receive(plan, leg_for(plan.receives, peer.plan.me), peer.plan.me);
  }
  mail.engine.copy(plan.own);
  for (const Merge& merge : merges) host::merge(mail.engine, merge);
  for (const Merge& merge : plan.merges) host::merge(mail.engine, merge);
}

/// Each rank goes as far as it can in turn, and takes note of whom its peers have heard from.
void run_stages(std::deque<Member>& members, const Nodes& nodes, Pool& pool) {
  struct Walker {
    Stages stages;
    decltype(Stages::list)::iterator at;
    bool has_sent = false;
    std::vector<bool> heard;
  };
  const int ranks = nodes.ranks();
  Mail mail;
  std::map<std::pair<int, int>, std::deque<std::vector<bool>>> news;
  std::deque<Walker> walkers;
  for (Member& member : members) {
    Walker& walker = walkers.emplace_back();
    walker.stages = make_stages(member.plan, nodes, pool);
    walker.at = walker.stages.list.begin();
    walker.heard.resize(ranks);
    walker.heard[member.plan.me] = true;
    if (!member.plan.scan) mail.engine.copy(member.plan.own);
  }
  const auto step = [&](Walker& walker, int me) {
    const Stage& stage = *walker.at;
    const bool sends = !std::exchange(walker.has_sent, true);
    for (const int to : sends ? Span<int>(stage.to) : Span<int>()) {
      mail.send(stage.plan, leg_for(stage.plan.sends, to), to);
      news[{me, to}].push_back(walker.heard);
    }
    const auto has_sent = [&](int from) { return mail.has(from, me); };
    if (!std::all_of(stage.from.begin(), stage.from.end(), has_sent)) return sends;
    for (const int from : stage.from) {
      mail.receive(stage.plan, leg_for(stage.plan.receives, from), from);
      for (int rank = 0; rank < ranks; ++rank) {
        if (news[{from, me}].front()[rank]) walker.heard[rank] = true;
      }
      news[{from, me}].pop_front();
    }
    for (const Merge& merge : stage.plan.merges) host::merge(mail.engine, merge);
    ++walker.at;
    walker.has_sent = false;
    return true;
  };
  for (bool moved = true; std::exchange(moved, false);) {
    for (int me = 0; me < ranks; ++me) {
      while (walkers[me].at != walkers[me].stages.list.end() && step(walkers[me], me)) moved = true;
    }
  }
  EXPECT_TRUE(mail.is_empty());
  for (const Walker& walker : walkers) {
    ASSERT_TRUE(walker.at == walker.stages.list.end());
    ASSERT_EQ(walker.heard, std::vector<bool>(ranks, true));
  }
}

TEST(Stages, DoWhatTheFlatPlanDoes) {
  REQUIRE_RANKS(ranks == 1 && test_memory() == Memory::host);
  Pool pool(detail::Space::host);
  for (std::uint64_t n = seed(); n < seed() + cases() && !HasFailure(); ++n) {
    SCOPED_TRACE(text("--seed ", n, " --cases 1"));
    Random random(~n);
    const RandomTuning tuning(random);
    const Nodes nodes = random_nodes(random);
    const auto kind = static_cast<Staged>(n % 6);
    Members flat(kind, nodes.ranks(), n, pool);
    Members staged(kind, nodes.ranks(), n, pool);
    for (int me = 0; me < nodes.ranks(); ++me) run_flat(flat.all, me);
    run_stages(staged.all, nodes, pool);
    for (int me = 0; me < nodes.ranks(); ++me) {
      for (std::size_t i = 0; i < flat.all[me].outputs.size(); ++i) {
        ASSERT_EQ(staged.all[me].outputs[i].read().bytes, flat.all[me].outputs[i].read().bytes)
            << me;
      }
    }
  }
}

TEST(Stages, GiveEveryRankTheSameBitsOfASumThatRounds) {
  REQUIRE_RANKS(ranks == 1 && test_memory() == Memory::host);
  Pool pool(detail::Space::host);
  for (std::uint64_t n = seed(); n < seed() + cases() / 3; ++n) {
    Random random(~n);
    const Nodes nodes = random_nodes(random);
    const Index length = random.one_in(2) ? 8 : 2000;
    std::deque<Member> members;
    for (int me = 0; me < nodes.ranks(); ++me) {
      std::vector<float> terms(length);
      for (float& term : terms) term = 1 / static_cast<float>(random.between(1, 1000));
      Member& member = members.emplace_back(me, nodes.ranks());
      member.in.push_back(
          member.outputs.emplace_back(Dense::of({length}, terms), Layout::right).tensor());
      member.builder.bind(&member.in, &member.in, Lead::both);
      plan_all_reduce(member.builder, Op::sum);
      member.builder.finish();
    }
    run_stages(members, nodes, pool);
    for (const Member& member : members) {
      ASSERT_EQ(member.outputs[0].values<float>(), members[0].outputs[0].values<float>())
          << "--seed " << n;
    }
  }
}

TEST(Stages, BringEveryParcelToItsRank) {
  for (std::uint64_t n = seed(); n < seed() + cases() / 2 && !HasFailure(); ++n) {
    SCOPED_TRACE(text("--seed ", n, " --cases 1"));
    Random random(~n);
    const Nodes nodes = random_nodes(random);
    const int ranks = nodes.ranks();
    const Itinerary itinerary{random.one_in(2) ? Itinerary::node_first : Itinerary::lanes_first,
                              static_cast<int>(random.between(2, 20)),
                              static_cast<int>(random.between(2, 8))};
    const int rarity = 1 + random.below(ranks);
    const auto contents = [](int from, int to) {
      return Packed(1 + (from + 3 * to) % 20, static_cast<std::byte>(from * 7 + to));
    };
    std::deque<Packed> bundles;
    std::deque<Relay> relays;
    std::vector<Rounds> rounds;
    std::vector<std::vector<int>> sources(ranks);
    for (int me = 0; me < ranks; ++me) {
      rounds.push_back(backward_rounds(nodes, me, itinerary));
      Relay& relay = relays.emplace_back(nodes);
      for (int to = 0; to < ranks; ++to) {
        if (to == me || !random.one_in(rarity)) continue;
        const Packed data = contents(me, to);
        Packed& parcel = bundles.emplace_back(Relay::room_for(size_of(data)));
        std::copy(data.begin(), data.end(), Relay::label(parcel.data(), me, to, size_of(data)));
        relay.take(parcel);
        sources[to].push_back(me);
      }
    }
    std::map<std::pair<int, int>, std::deque<const Packed*>> mail;
    std::vector<std::size_t> sent(ranks);
    std::vector<std::size_t> done(ranks);
    for (bool moved = true; std::exchange(moved, false);) {
      for (int me = 0; me < ranks; ++me) {
        if (done[me] == rounds[me].size()) continue;
        const Round& round = rounds[me][done[me]];
        if (std::exchange(sent[me], done[me] + 1) == done[me]) {
          relays[me].sort_for(round);
          for (std::size_t hop = 0; hop < round.sends.size(); ++hop) {
            relays[me].write_bundle(hop, bundles.emplace_back(relays[me].bundle_bytes(hop)).data());
            mail[{me, round.sends[hop].peer}].push_back(&bundles.back());
          }
          moved = true;
        }
        const auto is_missing = [&](const Hop& hop) { return mail[{hop.peer, me}].empty(); };
        if (std::any_of(round.receives.begin(), round.receives.end(), is_missing)) continue;
        for (const Hop& hop : round.receives) {
          relays[me].take(*mail[{hop.peer, me}].front());
          mail[{hop.peer, me}].pop_front();
        }
        ++done[me];
        moved = true;
      }
    }
    for (int me = 0; me < ranks; ++me) {
      ASSERT_EQ(done[me], rounds[me].size());
      std::vector<int> found;
      for (const Relay::Parcel* parcel : relays[me].delivered()) {
        found.push_back(parcel->source());
        ASSERT_EQ(Packed(parcel->data().begin(), parcel->data().end()),
                  contents(parcel->source(), me));
      }
      ASSERT_EQ(found, sources[me]);
    }
  }
}

TEST(Stages, OfASmallCallAreFewAmongAMillionRanks) {
  std::vector<int> lowest(1 << 20);
  for (int rank = 0; rank < size_of(lowest); ++rank) lowest[rank] = rank / 128 * 128;
  const Nodes nodes(lowest);
  std::size_t messages = 0;
  for (const Round& round : forward_rounds(nodes, 54321, itinerary_for_tiny(nodes))) {
    messages += round.sends.size();
  }
  EXPECT_LT(messages, 50);
}

}  // namespace
}  // namespace riffle::test
