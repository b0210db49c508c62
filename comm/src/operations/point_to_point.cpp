#include <riffle/point_to_point.hpp>

#include "comm/src/executor/execute.hpp"
#include "core/src/arithmetic.hpp"

namespace riffle {

using namespace detail;

namespace {

Peers& talk_to(Call& call, int to, int from) {
  const auto list = [](int rank) {
    return rank == no_rank ? std::vector<int>() : std::vector{rank};
  };
  return *(call.peers =
               std::make_unique<Peers>(Peers{list(to), list(from), call.facts, call.facts}));
}

/// What one end says of its tensors. Their order is reported, and not compared.
Facts describe_end(const Call& call, const Tensors& tensors, bool sending) {
  Facts facts = call.facts;
  std::uint64_t columns = 0;
  facts.add(Field::tensors, size_of(tensors));
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    facts.add_form(i, tensors[i], {});
    if (i < 64 && call.plan.order(i, sending) == Order::column) columns |= std::uint64_t{1} << i;
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].size() > 0) {
      facts.add_extents(i, tensors[i]);
    } else {
      facts.add_extents(i, partial(tensors[i], 0, 0));  // All empty tensors are alike.
    }
  }
  facts.set_payload(columns);
  return facts;
}

// Receives are posted before the sender's layout is known. Where it turns out to differ, the right
// bytes have arrived in the wrong order, and are put right here.
void reorder_received(Call& call, const Signature& header) {
  const std::uint64_t mine = call.peers->incoming.signature().payload;
  const auto order = [](std::uint64_t bits, std::size_t i) {
    return (bits >> i & 1) != 0 ? Order::column : Order::row;
  };
  for (std::size_t i = 0; i < std::min<std::size_t>(call.out->size(), 64); ++i) {
    if (order(mine, i) == order(header.payload, i)) continue;
    const Region written((*call.out)[i], order(mine, i));
    const Region meant((*call.out)[i], order(header.payload, i));
    if (written.bytes == 0) continue;
    const Pool::Lease wire = call.group.host_pool.lease(written.bytes);
    HostEngine(call.stream)
        .copy({{Place::in(written), Place::at(wire.data()), written.bytes},
               {Place::at(wire.data()), Place::in(meant), written.bytes}});
  }
}

Task point_to_point(const Group& group, Operation operation, const In& in, int to, const Out& out,
                    int from) {
  return execute(group, operation, [&](Call& call) {
    if (to != no_rank) require_rank("destination", to, call.group.size);
    if (from != no_rank) require_rank("source", from, call.group.size);
    call.facts.add(Field::valid, 1);
    Peers& peers = talk_to(call, to, from);
    const Tensors* const inputs = to == no_rank ? nullptr : &in.list();
    const Tensors* const outputs = from == no_rank ? nullptr : &out.list();
    // A stream cannot wait for the header, so device data always travels in row order.
    const bool on_host = Arguments(inputs, outputs).memory() == Memory::host;
    call.use(inputs, outputs, on_host ? Lead::each_side : Lead::row_order).require_disjoint();
    if (!on_host && call.group.device.network &&
        (to == call.group.rank) != (from == call.group.rank)) {
      throw Unsupported("the nccl back end lets a rank send to itself only within one send_recv");
    }
    call.plan.loops_back = true;
    if (inputs != nullptr) {
      peers.outgoing = describe_end(call, *inputs, true);
      call.plan.send(to, Along::whole());
    }
    if (outputs != nullptr) {
      peers.incoming = describe_end(call, *outputs, false);
      call.plan.receive(from, Along::whole());
      call.after = reorder_received;
    }
  });
}

}  // namespace

Task send(const Group& group, const In& in, int to) {
  return point_to_point(group, Operation::send, in, to, {}, no_rank);
}

Task recv(const Group& group, const Out& out, int from) {
  return point_to_point(group, Operation::recv, {}, no_rank, out, from);
}

Task send_recv(const Group& group, const In& in, int to, const Out& out, int from) {
  return point_to_point(group, Operation::send_recv, in, to, out, from);
}

Task shift(const Group& group, const In& in, const Out& out, int by) {
  return execute(group, Operation::shift, [&](Call& call) {
    const int me = call.group.rank;
    const int ranks = call.group.size;
    const int distance = (by % ranks + ranks) % ranks;
    const int to = (me + distance) % ranks;
    const int from = (me - distance + ranks) % ranks;
    const Arguments arguments = call.use(&in.list(), &out.list());
    arguments.require_same_types();
    arguments.require_disjoint();
    call.facts.add(Field::shift, distance);
    call.add_forms(in.list());
    Peers& peers = talk_to(call, to, from);
    peers.outgoing = describe_end(call, in.list(), true);
    peers.incoming = describe_end(call, out.list(), false);
    if (distance == 0) {
      if (conflict(peers.outgoing.signature(), peers.incoming.signature())) {
        Arguments(&in.list(), &out.list()).require_same_shapes({});
        reject("a rank that shifts to itself needs outputs of its inputs' sizes");
      }
      peers.to = peers.from = {};
    }
    call.plan.send(to, Along::whole());
    call.plan.receive(from, Along::whole());
  });
}

}  // namespace riffle
