#pragma once

#include "comm/src/transport/native_buffers.hpp"
#include "comm/src/transport/wire.hpp"

namespace riffle::detail {

/// The arguments of one call of NCCL's, without its types.
struct NetworkCall {
  enum Kind : std::uint8_t {
    send,
    receive,
    all_gather,
    broadcast,
    reduce,
    all_reduce,
    reduce_scatter
  };

  Kind kind;
  std::byte* in;
  std::byte* out;
  Index bytes;                  ///< Of one rank's part.
  int peer = 0;                 ///< Or the root.
  bool point_to_point = false;  ///< Whether it serves a `send` or `recv`, and not a collective.
  ElementType type{Scalar::uint8, 1};
  Op op = Op::sum;
};

using NetworkCalls = RecycledVector<NetworkCall>;

void add_messages(NetworkCalls& calls, const Wire& out, const Wire& in, bool point_to_point);
void add_collective(NetworkCalls& calls, const Plan& plan, const NativeBuffers& buffers);

}  // namespace riffle::detail
