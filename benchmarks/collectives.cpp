// The workloads for a cluster, beside MPI's own collectives.
#include <cstring>

#include <riffle/collectives.hpp>
#include <riffle/reductions.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

/// An input and an output, of so many parts each. They are whole numbers as `double`, whose sum
/// does not depend on its order.
struct PartBuffers {
  PartBuffers(const Group& group, Index part_bytes, Index parts_in, Index parts_out)
      : count(static_cast<int>(part_bytes / 8)),
        ranks(group.size()),
        me(group.rank()),
        input(part_bytes * parts_in, 0),
        output(part_bytes * parts_out, 0),
        in(reinterpret_cast<double*>(input.data())),
        out(reinterpret_cast<double*>(output.data())) {
    for (Index i = 0; i < count * parts_in; ++i) in[i] = static_cast<double>(i * ranks + me);
  }

  template <class Call>
  Workload beside(const Caller& caller, const Call& call, std::vector<Contender> baselines) const {
    const Tensor from = Tensor::wrap(in, {input.size() / 8}, {1});
    const Tensor to = Tensor::wrap(out, {output.size() / 8}, {1});
    return {output.size(),
            caller.of([=, kept = input](const Group& g) { return call(g, from, to); }),
            std::move(baselines),
            {},
            [result = output] { result.clear(); },
            [result = output] { return result.digest(); }};
  }

  /// Copies between a whole that is cut zigzag, and the same with each rank's two halves together.
  void reorder(double* whole, double* by_rank, bool to_whole) const {
    const Index half = count / 2;
    for (Index chunk = 0; chunk < 2 * Index{ranks}; ++chunk) {
      double* const there =
          by_rank + (chunk < ranks ? 2 * chunk : 2 * (2 * ranks - 1 - chunk) + 1) * half;
      double* const here = whole + chunk * half;
      std::memcpy(to_whole ? here : there, to_whole ? there : here, half * 8);
    }
  }

  int count;  ///< In a part.
  int ranks;
  int me;
  Bytes input;
  Bytes output;
  double* in;
  double* out;
};

Workload gather_to_root(const Caller& caller, Index bytes) {
  const PartBuffers b(caller.group, bytes, 1, caller.group.size());
  return b.beside(
      caller,
      [](const Group& g, const Tensor& in, const Tensor& out) { return gather(g, in, out, 0); },
      {{"MPI_Gather", [b] {
          MPI_Gather(b.in, b.count, MPI_DOUBLE, b.out, b.count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        }}});
}

Workload equal_all_to_all(const Caller& caller, Index bytes) {
  const PartBuffers b(caller.group, bytes, caller.group.size(), caller.group.size());
  const auto straight = [b] {
    std::vector<MPI_Request> requests(2 * static_cast<std::size_t>(b.ranks));
    for (int step = 0; step < b.ranks; ++step) {
      const int from = (b.me + b.ranks - step) % b.ranks;
      MPI_Irecv(b.out + Index{from} * b.count, b.count, MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
                &requests[step]);
    }
    for (int step = 0; step < b.ranks; ++step) {
      const int to = (b.me + step) % b.ranks;
      MPI_Isend(b.in + Index{to} * b.count, b.count, MPI_DOUBLE, to, 0, MPI_COMM_WORLD,
                &requests[b.ranks + step]);
    }
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  return b.beside(
      caller,
      [](const Group& g, const Tensor& in, const Tensor& out) { return all_to_all(g, in, out); },
      {{"MPI_Alltoall",
        [b] {
          MPI_Alltoall(b.in, b.count, MPI_DOUBLE, b.out, b.count, MPI_DOUBLE, MPI_COMM_WORLD);
        }},
       {"messages", straight}});
}

Workload unshard_parts(const Caller& caller, Index bytes) {
  const PartBuffers b(caller.group, bytes, 1, caller.group.size());
  const Sharding zigzag = Sharding::zigzag(Index{b.count} * b.ranks, b.ranks);
  const auto baseline = [b, staging = Bytes(b.output.size(), 0)] {
    auto* const by_rank = reinterpret_cast<double*>(staging.data());
    MPI_Allgather(b.in, b.count, MPI_DOUBLE, by_rank, b.count, MPI_DOUBLE, MPI_COMM_WORLD);
    b.reorder(b.out, by_rank, true);
  };
  return b.beside(caller,
                  [zigzag](const Group& g, const Tensor& in, const Tensor& out) {
                    return unshard(g, zigzag, in, out);
                  },
                  {{"MPI_Allgather", baseline}});
}

Workload reduce_to_parts(const Caller& caller, Index bytes) {
  const PartBuffers b(caller.group, bytes, caller.group.size(), 1);
  const Sharding zigzag = Sharding::zigzag(Index{b.count} * b.ranks, b.ranks);
  const auto baseline = [b, staging = Bytes(b.input.size(), 0),
                         counts = std::vector<int>(b.ranks, b.count)] {
    auto* const by_rank = reinterpret_cast<double*>(staging.data());
    b.reorder(b.in, by_rank, false);
    MPI_Reduce_scatter(by_rank, b.out, counts.data(), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  };
  return b.beside(caller,
                  [zigzag](const Group& g, const Tensor& in, const Tensor& out) {
                    return reduce_scatter(g, zigzag, in, out);
                  },
                  {{"MPI_Reduce_scatter", baseline}});
}

}  // namespace

std::vector<Maker> cluster_workloads(const Caller& caller) {
  std::vector<Maker> makers{
      {"all_gather-32", [=] { return tiny_gather(caller); }},
      {"async-all_gather-32", [=] { return tiny_gather(caller.as(caller.prepared, true)); }}};
  const auto add = [&](const std::string& name, Workload (*make)(const Caller&, Index),
                       std::initializer_list<Index> sizes) {
    for (const Index bytes : sizes) {
      makers.emplace_back(name + '-' + std::to_string(bytes), [=] { return make(caller, bytes); });
    }
  };
  add("all_reduce", reduction, {32, 4096, 65536});
  add("broadcast", broadcasting, {32, 4096, 65536});
  add("gather", gather_to_root, {32, 2048});
  add("all_to_all", equal_all_to_all, {64, 512, 4096});
  add("unshard", unshard_parts, {2048, 65536});
  add("reduce_scatter", reduce_to_parts, {2048});
  return makers;
}

}  // namespace riffle::bench
