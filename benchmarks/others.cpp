// Workloads whose baseline is a single call.
#include <numeric>
#include <thread>

#include <riffle/collectives.hpp>
#include <riffle/int32.hpp>
#include <riffle/reductions.hpp>
#include <riffle/shard.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

Workload on(const Bytes& out, Contender riffle, Contender baseline) {
  return {out.size(), std::move(riffle),    {std::move(baseline)},
          {},         [=] { out.clear(); }, [=] { return out.digest(); }};
}

Tensor floats(const Bytes& bytes) {
  return Tensor::wrap(reinterpret_cast<float*>(bytes.data()), {bytes.size() / 4}, {1});
}

Tensor doubles(const Bytes& bytes) {
  return Tensor::wrap(reinterpret_cast<double*>(bytes.data()), {bytes.size() / 8}, {1});
}

constexpr int tiny_count = 4;

}  // namespace

Workload counts(const Group& group) {
  const Bytes out(Index{4} * group.size(), 0);
  auto* const all = reinterpret_cast<std::int32_t*>(out.data());
  const int mine = 7 + group.rank();
  const auto riffle = [=] {
    const std::vector<std::int32_t> result = all_gather_int32(group, mine);
    std::copy(result.begin(), result.end(), all);
  };
  return on(out, {"riffle", riffle},
            {"MPI_Allgather",
             [=] { MPI_Allgather(&mine, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD); }});
}

Workload tiny_gather(const Caller& caller) {
  const Bytes in(tiny_count * Index{sizeof(double)}, caller.group.rank() + 1);
  const Bytes out(in.size() * caller.group.size(), 0);
  const auto call = [from = doubles(in), to = doubles(out)](const Group& g) {
    return all_gather(g, from, to);
  };
  return on(out, caller.of(call), {"MPI_Allgather", [=] {
                                     MPI_Allgather(in.data(), tiny_count, MPI_DOUBLE, out.data(),
                                                   tiny_count, MPI_DOUBLE, MPI_COMM_WORLD);
                                   }});
}

Workload tiny_reduce(const Caller& caller) {
  const Bytes in(tiny_count * Index{sizeof(double)}, 0);
  const Bytes out(in.size(), 0);
  std::iota(reinterpret_cast<double*>(in.data()), reinterpret_cast<double*>(in.data()) + tiny_count,
            caller.group.rank());
  const auto call = [from = doubles(in), to = doubles(out)](const Group& g) {
    return all_reduce(g, from, to);
  };
  return on(out, caller.of(call), {"MPI_Allreduce", [=] {
                                     MPI_Allreduce(in.data(), out.data(), tiny_count, MPI_DOUBLE,
                                                   MPI_SUM, MPI_COMM_WORLD);
                                   }});
}

Workload reduction(const Caller& caller, Index bytes) {
  const Group& group = caller.group;
  const int count = static_cast<int>(std::max<Index>(bytes / 4, 1));
  const Bytes in(Index{4} * count, 0);
  const Bytes out(in.size(), 0);
  // Whole numbers, whose sum does not depend on its order.
  for (int i = 0; i < count; ++i)
    reinterpret_cast<float*>(in.data())[i] = static_cast<float>(i % 1000 + group.rank());
  return on(out, caller.of([from = floats(in), to = floats(out)](const Group& g) {
    return all_reduce(g, from, to);
  }),
            {"MPI_Allreduce", [=] {
               MPI_Allreduce(in.data(), out.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
             }});
}

Workload broadcasting(const Caller& caller, Index bytes) {
  const Group& group = caller.group;
  const Bytes source(std::max<Index>(bytes / 4 * 4, 4), 1);
  const Bytes out = group.rank() == 0 ? source : Bytes(source.size(), 0);
  Workload workload = on(
      out, caller.of([tensor = floats(out)](const Group& g) { return broadcast(g, tensor, 0); }),
      {"MPI_Bcast",
       [=] { MPI_Bcast(out.data(), static_cast<int>(out.size()), MPI_BYTE, 0, MPI_COMM_WORLD); }});
  if (group.rank() == 0) workload.reset = [] {};
  return workload;
}

// Only the main thread uses Kokkos's threads, so the same call from another runs alone.
Workload threaded_shard() {
  const Bytes in(Index{256} << 20, 1);
  const Bytes out(in.size() / 2, 0);
  const auto call = [=] { shard(Sharding::zigzag(in.size() / 4, 2), 0, floats(in), floats(out)); };
  return on(out, {"riffle", call}, {"one thread", [=] { std::thread(call).join(); }});
}

}  // namespace riffle::bench
