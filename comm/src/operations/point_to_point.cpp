#include <riffle/point_to_point.hpp>

#include "comm/src/runtime/execute.hpp"
#include "core/src/arithmetic.hpp"

namespace riffle {

using namespace detail;

namespace {

void require_peer(const char* role, int peer, int ranks) {
  if (peer == no_rank) return;
  if (peer >= 0) return require_rank(role, peer, ranks);
  reject(
      "the ", role, " is ", peer, ", which is neither a rank nor riffle::no_rank",
      peer == MPI_ANY_SOURCE ? "; a call must name its peer, and cannot take MPI_ANY_SOURCE" : "");
}

Identity::Ends& talk_to(Call& call, int to, int from) {
  Identity& identity = call.identity;
  if (to != no_rank) identity.to.push_back(to);
  if (from != no_rank) identity.from.push_back(from);
  identity.ends = std::make_unique<Identity::Ends>(identity.facts);
  return *identity.ends;
}

void add_shapes(Facts& facts, const Tensors& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i) facts.add_shape(i, tensors[i]);
}

/// What one end says of its tensors. Their order is reported, and not compared.
void describe_end(Facts& facts, const Tensors& tensors, Memory memory) {
  facts.add(Field::memory, static_cast<Index>(memory));
  facts.add(Field::tensors, size_of(tensors));
  for (std::size_t i = 0; i < tensors.size(); ++i) facts.add_form(i, tensors[i], {});
  add_shapes(facts, tensors);
  if (memory == Memory::host) facts.report_orders(TensorOrders::of(tensors).bits);
}

Task point_to_point(const Group& group, Operation operation, const In& in, int to, const Out& out,
                    int from) {
  return execute(group, {operation, &in.list(), &out.list(), {to, from}}, [&](Call& call) {
    require_peer("destination", to, call.ranks());
    require_peer("source", from, call.ranks());
    Identity::Ends& ends = talk_to(call, to, from);
    ends.outgoing.add_derivative(Access::derivative(group)[0]);
    ends.incoming.add_derivative(Access::derivative(group)[1]);
    const Tensors* const inputs = to == no_rank ? nullptr : &in.list();
    const Tensors* const outputs = from == no_rank ? nullptr : &out.list();
    // A stream cannot wait for the header, so device data always travels in row order.
    const bool on_host = Arguments(inputs, outputs).memory() == Memory::host;
    call.use(inputs, outputs, on_host ? Lead::each_side : Lead::row_order).require_disjoint();
    if (call.uses_nccl() && (to == call.rank()) != (from == call.rank())) {
      throw Unsupported("the nccl back end lets a rank send to itself only within one send_recv");
    }
    call.builder.send_to_self_too();
    if (inputs != nullptr) {
      describe_end(ends.outgoing, *inputs, call.memory);
      call.builder.send(to);
    }
    if (outputs != nullptr) {
      describe_end(ends.incoming, *outputs, call.memory);
      call.builder.receive(from);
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
  return execute(group, {Operation::shift, &in.list(), &out.list(), {by}}, [&](Call& call) {
    const int me = call.rank();
    const int ranks = call.ranks();
    const int distance = (by % ranks + ranks) % ranks;
    const int to = (me + distance) % ranks;
    const int from = (me - distance + ranks) % ranks;
    const Arguments arguments = call.use(&in.list(), &out.list());
    arguments.require_same_types();
    arguments.require_disjoint();
    call.identity.facts.add(Field::shift, distance);
    call.add_forms(in.list());
    Identity::Ends& ends =
        distance == 0 ? talk_to(call, no_rank, no_rank) : talk_to(call, to, from);
    add_shapes(ends.outgoing, in.list());
    add_shapes(ends.incoming, out.list());
    if (distance == 0 &&
        conflict(ends.outgoing.signature().header, ends.incoming.signature().header)) {
      arguments.require_same_shapes({});
      reject("a rank that shifts to itself needs outputs of its inputs' sizes");
    }
    call.builder.send(to);
    call.builder.receive(from);
  });
}

}  // namespace riffle
