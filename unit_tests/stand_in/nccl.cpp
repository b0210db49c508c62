// NCCL's operations, as what goes to and comes from each peer.
#include <cmath>
#include <cstring>

#include "kernels/src/operators.hpp"
#include "unit_tests/stand_in/nccl_group.hpp"

namespace {

using stand_in::Work;

riffle::ElementType type_of(ncclDataType_t type) {
  using S = riffle::Scalar;
  constexpr std::array<riffle::ElementType, 10> types{{{S::int8, 1},
                                                       {S::uint8, 1},
                                                       {S::int32, 4},
                                                       {S::uint32, 4},
                                                       {S::int64, 8},
                                                       {S::uint64, 8},
                                                       {S::half, 2},
                                                       {S::float32, 4},
                                                       {S::float64, 8},
                                                       {S::bfloat16, 2}}};
  return types.at(type);
}

template <class T>
T combine(T a, T b, ncclRedOp_t op) {
  if constexpr (std::is_class_v<T>) {
    return T(combine(static_cast<float>(a), static_cast<float>(b), op));
  } else {
    if (op == ncclMin || op == ncclMax)
      return std::isnan(static_cast<double>(a)) || (op == ncclMin ? b < a : b > a) ? b : a;
    return op == ncclProd ? static_cast<T>(a * b) : riffle::detail::combine<riffle::Op::sum>(a, b);
  }
}

/// One call, as what goes to and comes from each peer. It is a group of its own if none is open.
class Exchange {
 public:
  Exchange(ncclComm_t comm, cudaStream_t stream, std::size_t count, ncclDataType_t type,
           bool is_collective = true)
      : bytes(count * type_of(type).size),
        ranks(comm->ranks),
        type_(type_of(type)),
        algorithm_(!is_collective ? Work::point_to_point
                   : bytes < 1024 ? Work::tree
                                  : Work::ring),
        work_(stand_in::join_group(comm, stream)) {
    if (count == 0) stand_in::fail("NCCL was called with a count of 0");
  }

  void send(const void* from, int peer, int part = 0) const {
    require_fit(from);
    work_.sends.push_back({static_cast<const char*>(from) + part * bytes, bytes, peer, algorithm_});
  }

  /// Reduces what `count` peers from `first` on send, and writes that.
  void receive(void* to, int first, int count = 1, ncclRedOp_t op = ncclSum, int part = 0) const {
    require_fit(to);
    to = static_cast<char*>(to) + part * bytes;
    const std::size_t at = work_.receives.size();
    for (int peer = first; peer < first + count; ++peer)
      work_.receives.push_back({bytes, peer, algorithm_, {}});
    work_.deliveries.emplace_back([=, size = bytes,
                                   scalar = type_.scalar](const std::vector<Work::Receive>& all) {
      riffle::detail::visit_real(scalar, [&](auto value) {
        using T = decltype(value);
        T* const out = stand_in::access(static_cast<T*>(to), size, sizeof value);
        std::memcpy(out, all[at].data.data(), size);
        for (std::size_t i = 0; i < size / sizeof value && count > 1; ++i) {
          for (int k = 1; k < count; ++k)
            out[i] = combine(out[i], reinterpret_cast<const T*>(all[at + k].data.data())[i], op);
          using Real = std::conditional_t<std::is_class_v<T>, float, T>;
          if (op == ncclAvg)
            out[i] = static_cast<T>(static_cast<Real>(out[i]) / static_cast<Real>(count));
        }
      });
    });
  }

  std::size_t bytes;
  int ranks;

 private:
  static void require_fit(const void* buffer) {
    if (!stand_in::is_device(buffer)) stand_in::fail("NCCL was given host memory");
    if (reinterpret_cast<std::uintptr_t>(buffer) % 16 != 0) {
      stand_in::fail("NCCL was given a buffer that it would copy byte by byte");
    }
  }

  riffle::ElementType type_;
  Work::Algorithm algorithm_;
  Work& work_;
};

}  // namespace

ncclResult_t ncclSend(const void* data, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  return Exchange(comm, stream, count, type, false).send(data, peer), ncclGroupEnd();
}

ncclResult_t ncclRecv(void* data, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  STAND_IN_CALL;
  return Exchange(comm, stream, count, type, false).receive(data, peer), ncclGroupEnd();
}

ncclResult_t ncclAllGather(const void* in, void* out, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks; ++peer)
    call.send(in, peer), call.receive(out, peer, 1, ncclSum, peer);
  return ncclGroupEnd();
}

ncclResult_t ncclBroadcast(const void* in, void* out, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks && comm->rank == root; ++peer) call.send(in, peer);
  return call.receive(out, root), ncclGroupEnd();
}

ncclResult_t ncclReduce(const void* in, void* out, std::size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  if (comm->rank == root) call.receive(out, 0, call.ranks, op);
  return call.send(in, root), ncclGroupEnd();
}

ncclResult_t ncclAllReduce(const void* in, void* out, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks; ++peer) call.send(in, peer);
  return call.receive(out, 0, call.ranks, op), ncclGroupEnd();
}

ncclResult_t ncclReduceScatter(const void* in, void* out, std::size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks; ++peer) call.send(in, peer, peer);
  return call.receive(out, 0, call.ranks, op), ncclGroupEnd();
}
