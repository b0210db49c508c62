// Workloads whose baseline is a single call.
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

Workload reduction(const Group& group, Index bytes) {
  const int count = static_cast<int>(std::max<Index>(bytes / 4, 1));
  const Bytes in(Index{4} * count, 0);
  const Bytes out(in.size(), 0);
  // Whole numbers, whose sum does not depend on its order.
  for (int i = 0; i < count; ++i)
    reinterpret_cast<float*>(in.data())[i] = static_cast<float>(i % 1000 + group.rank());
  return on(
      out,
      {"riffle", [=, from = floats(in), to = floats(out)] { all_reduce(group, from, to).wait(); }},
      {"MPI_Allreduce",
       [=] { MPI_Allreduce(in.data(), out.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }});
}

Workload broadcasting(const Group& group, Index bytes) {
  const Bytes source(std::max<Index>(bytes / 4 * 4, 4), 1);
  const Bytes out = group.rank() == 0 ? source : Bytes(source.size(), 0);
  Workload workload = on(
      out, {"riffle", [=, tensor = floats(out)] { broadcast(group, tensor, 0).wait(); }},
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
