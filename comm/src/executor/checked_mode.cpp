#include "comm/src/executor/checked_mode.hpp"

#include <cstring>

namespace riffle::detail {
namespace {

/// An error as text that can be broadcast: a letter for its type, then its message.
std::string encode(const std::exception_ptr& error) {
  if (!error) return {};
  try {
    std::rethrow_exception(error);
  } catch (const Unsupported& unsupported) {
    return text('U', unsupported.what());
  } catch (const TransportError& failure) {
    return text('T', failure.what());
  } catch (const Error& invalid) {
    return text('I', invalid.what());
  }
}

/// Collective: every rank throws the problem of the lowest rank that has one.
void share(const GroupState& group, const std::string& problem) {
  const int first = smallest(group.control.get(), problem.empty() ? group.size : group.rank);
  if (first == group.size) return;
  const std::string shared = broadcast_text(group.control.get(), problem, first);
  switch (shared[0]) {
    case 'U': throw Unsupported(shared.substr(1));
    case 'T': throw TransportError(shared.substr(1));
    case 'I': throw InvalidArgument(shared.substr(1));
    default: throw Mismatch(shared.substr(1));
  }
}

std::string mismatch(const Call& call, const std::string& difference) {
  if (difference.empty()) return {};
  return text("Mriffle::", name_of(call.operation), " (call ", call.sequence, ") in a group of ",
              call.group.size, ": ", difference);
}

const Tensors* labels(const Call& call) { return call.in != nullptr ? call.in : call.out; }

/// Collective. One of the two ranks that differ gets the other's whole account, and explains.
std::string explain(const Call& call, const ReducedAgreement::Extremes& extremes) {
  if (!conflict(extremes[0], extremes[1])) return {};
  const std::vector<Fact> mine = call.facts.all();
  const std::string bytes = broadcast_text(
      call.group.control.get(),
      {reinterpret_cast<const char*>(mine.data()), mine.size() * sizeof(Fact)}, extremes[0].rank);
  if (call.group.rank != extremes[1].rank) return {};
  Account theirs{extremes[0].rank, std::vector<Fact>(bytes.size() / sizeof(Fact))};
  std::memcpy(theirs.facts.data(), bytes.data(), bytes.size());
  return describe_difference(theirs, {call.group.rank, mine}, labels(call));
}

void compare_in_group(Flight& flight, const std::exception_ptr& refusal) {
  Call& call = flight.call;
  flight.count();
  auto& all = flight.begin<ReducedAgreement>(call.group, call.facts.signature());
  flight.wait_for(all);
  // An unchecked rank has moved data already, and will not take part in what follows.
  if (!all.extremes()[0].checked()) flight.fail_with(all.difference(nullptr));
  share(call.group, encode(refusal));
  share(call.group, mismatch(call, explain(call, all.extremes())));
  if (call.peers && call.whole_group) {
    const Peers& peers = *call.peers;
    auto& pair = flight.begin<PeerAgreement>(
        call.group, neighbour_tag, PeerAgreement::Side{peers.to, &peers.outgoing.signature()},
        PeerAgreement::Side{peers.from, &peers.incoming.signature()});
    flight.wait_for(pair);
    share(call.group, mismatch(call, pair.difference(call.out)));
  }
  call.whole_group = false;
  flight.agreed_already();
}

std::exception_ptr compare_in_pairs(Flight& flight, const std::exception_ptr& refusal) {
  Call& call = flight.call;
  if (!call.peers) std::rethrow_exception(refusal);
  Peers& peers = *call.peers;
  if (refusal) {
    peers.outgoing = peers.incoming = Facts(call.group.rank, true);
    for (Facts* facts : {&peers.outgoing, &peers.incoming}) facts->add(Field::valid, 0);
  }
  // A rank's messages to itself meet in separate calls, so they cannot wait for each other here.
  const auto side = [&](const std::vector<int>& ranks, const Facts& facts) {
    const bool skip = ranks.empty() || ranks[0] == call.group.rank;
    return PeerAgreement::Side{skip ? std::vector<int>() : ranks, &facts.signature()};
  };
  const auto to = side(peers.to, peers.outgoing);
  const auto from = side(peers.from, peers.incoming);
  auto& receiving = flight.begin<PeerAgreement>(call.group, header_tag, to, from);
  auto& sending = flight.begin<PeerAgreement>(call.group, reply_tag, from, to);

  std::exception_ptr error;
  for (PeerAgreement* pair : {&receiving, &sending}) {
    flight.wait_for(*pair);
    const std::string difference = pair->difference(nullptr);
    if (difference.empty()) continue;
    if (!pair->heard().checked()) flight.fail_with(difference);
    const std::string message = "riffle::send and recv: " + difference;
    const bool peer_refused = pair->heard().facts[1].value == 0;
    error = peer_refused ? std::make_exception_ptr(InvalidArgument(message))
                         : std::make_exception_ptr(Mismatch(message));
    (pair == &sending ? peers.to : peers.from).clear();
    (pair == &sending ? call.plan.sends : call.plan.receives).clear();
  }
  if (refusal) std::rethrow_exception(refusal);
  return error;
}

}  // namespace

std::exception_ptr compare_first(Flight& flight, const std::exception_ptr& refusal) {
  if (!is_collective(flight.call.operation)) return compare_in_pairs(flight, refusal);
  compare_in_group(flight, refusal);
  return nullptr;
}

}  // namespace riffle::detail
