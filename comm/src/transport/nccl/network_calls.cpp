#include "comm/src/transport/nccl/network_calls.hpp"

#include "core/src/arithmetic.hpp"

namespace riffle::detail {
namespace {

void add_tensor(NetworkCalls& calls, const Plan& plan, const NativeBuffers::Item& item) {
  const Collective& collective = plan.collective;
  const auto add_reduction = [&](NetworkCall::Kind kind, std::byte* in, Index bytes, int root) {
    std::byte* const out = kind != NetworkCall::reduce || root == plan.me ? item.out : nullptr;
    if (bytes > 0) calls.push_back({kind, in, out, bytes, root, false, item.type, collective.op});
  };
  if (collective.kind == Collective::all_gather) {
    calls.push_back({NetworkCall::all_gather, item.in, item.out, item.in_bytes});
  } else if (collective.kind == Collective::broadcast) {
    std::byte* const data = item.in_bytes > 0 ? item.in : item.out;
    calls.push_back(
        {NetworkCall::broadcast, data, data, item.in_bytes + item.out_bytes, collective.root});
  } else if (collective.kind == Collective::reduce) {
    add_reduction(NetworkCall::reduce, item.in, item.in_bytes, collective.root);
  } else if (collective.kind == Collective::all_reduce) {
    add_reduction(NetworkCall::all_reduce, item.in, item.in_bytes, 0);
  } else if (item.parts.empty()) {
    add_reduction(NetworkCall::reduce_scatter, item.in, item.out_bytes, 0);
  } else {
    std::byte* part = item.in;
    for (int root = 0; root < plan.ranks; ++root) {
      add_reduction(NetworkCall::reduce, part, item.parts[root], root);
      part += round_up(item.parts[root], nccl_alignment);
    }
  }
}

}  // namespace

void add_messages(NetworkCalls& calls, const Wire& out, const Wire& in, bool point_to_point) {
  for (std::size_t i = 0; i < in.size(); ++i) {
    calls.push_back({NetworkCall::receive, nullptr, in[i].data.get(), in[i].bytes, in[i].leg->peer,
                     point_to_point});
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    calls.push_back({NetworkCall::send, out[i].data.get(), nullptr, out[i].bytes, out[i].leg->peer,
                     point_to_point});
  }
}

void add_collective(NetworkCalls& calls, const Plan& plan, const NativeBuffers& buffers) {
  for (const NativeBuffers::Item& item : buffers.items()) add_tensor(calls, plan, item);
}

}  // namespace riffle::detail
