#include "comm/src/transport/nccl/ordered_keys.hpp"

#include "kernels/src/lists/steps.hpp"

namespace riffle::detail {

OrderedKeys::OrderedKeys(NetworkCalls& calls, int ranks, Pool& staging) {
  for (NetworkCall& call : calls) {
    const Scalar floats = call.type.scalar;
    if ((call.op != Op::min && call.op != Op::max) || is_integer(floats)) continue;
    // NCCL has no integers of 16 bits.
    const ElementType key =
        floats == Scalar::float64 ? ElementType{Scalar::uint64, 8} : ElementType{Scalar::uint32, 4};
    const Index results = call.bytes / call.type.size;
    const bool scatters = call.kind == NetworkCall::reduce_scatter;
    const Index terms = scatters ? results * ranks : results;
    std::byte* const in = staging_.emplace_back(staging.lease(terms * key.size)).data();
    std::byte* const out =
        scatters ? staging_.emplace_back(staging.lease(results * key.size)).data() : in;
    encodings_.push_back({{call.in, in, floats, call.op, true}, terms});
    if (call.out != nullptr) {
      decodings_.push_back({{std::exchange(call.out, out), out, floats, call.op, false}, results});
    }
    call.in = in;
    call.bytes = results * key.size;
    call.type = key;
  }
}

void OrderedKeys::launch(Span<Conversion> conversions, void* stream) {
  for (const auto& [step, count] : conversions) {
    gpu::launch_step(steps::number_of<steps::ConvertKeys>(), &step, count, stream);
  }
}

}  // namespace riffle::detail
