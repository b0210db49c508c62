// The large workloads in device memory, beside plain Kokkos pack kernels around NCCL.
#include <random>

#include <riffle/riffle.hpp>

#include "benchmarks/bare_nccl.hpp"
#include "benchmarks/bench.hpp"

namespace riffle::bench {

using Words = Kokkos::View<std::uint32_t**, Kokkos::LayoutRight>;
using Rows = Kokkos::View<int*>;
using Range = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;
using Counts = std::vector<Index>;

/// Row i of `to` becomes row `rows(i)` of `from`.
void gather_rows(const Words& to, const Words& from, const Rows& rows) {
  const auto width = static_cast<Index>(to.extent(1));
  Kokkos::parallel_for(
      "gather rows", Range(0, static_cast<Index>(to.size())),
      KOKKOS_LAMBDA(Index i) { to.data()[i] = from(rows(i / width), i % width); });
}

Words noise(Index rows, Index width, std::uint32_t seed) {
  const Words words("words", rows, width);
  Kokkos::parallel_for(
      "noise", Range(0, rows * width), KOKKOS_LAMBDA(Index i) {
        words.data()[i] = (static_cast<std::uint32_t>(i) + (seed << 27)) * 2654435761U;
      });
  return words;
}

namespace {

Rows upload(const std::vector<int>& values) {
  const Rows rows("rows", values.size());
  Kokkos::deep_copy(rows,
                    Kokkos::View<const int*, Kokkos::HostSpace>(values.data(), values.size()));
  return rows;
}

class Nccl : BareNccl {
 public:
  using BareNccl::BareNccl;

  void all_gather(const Words& in, const Words& out) const {
    RIFFLE_NCCL(ncclAllGather, in.data(), out.data(), in.size(), ncclUint32, comm(), stream());
  }

  void all_to_all(const Words& in, const Counts& sent, const Words& out,
                  const Counts& received) const {
    const std::size_t width = in.extent(1);
    const std::uint32_t* from = in.data();
    std::uint32_t* to = out.data();
    detail::check_nccl(ncclGroupStart(), "ncclGroupStart");
    for (int peer = 0; peer < static_cast<int>(sent.size()); ++peer) {
      RIFFLE_NCCL(ncclSend, from, sent[peer] * width, ncclUint32, peer, comm(), stream());
      RIFFLE_NCCL(ncclRecv, to, received[peer] * width, ncclUint32, peer, comm(), stream());
      from += sent[peer] * width;
      to += received[peer] * width;
    }
    detail::check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }

 private:
  static decltype(detail::native_stream(Kokkos::DefaultExecutionSpace())) stream() {
    return detail::native_stream(Kokkos::DefaultExecutionSpace());
  }
};

Workload on(const std::vector<Words>& outputs, std::function<void()> riffle,
            const std::function<void()>& baseline) {
  Workload workload;
  workload.on_host = false;
  for (const Words& out : outputs) workload.output_bytes += static_cast<Index>(4 * out.size());
  workload.riffle = {"riffle", std::move(riffle)};
  workload.baselines = {{"Kokkos + NCCL", [=] { baseline(), Kokkos::fence(); }}};
  const Words from("from", workload.output_bytes / 4, 1);
  const Words to("to", workload.output_bytes / 4, 1);
  workload.extras = {{"copy", [=] { Kokkos::deep_copy(to, from); }}};
  workload.reset = [=] {
    for (const Words& out : outputs) Kokkos::deep_copy(out, 0);
  };
  workload.digest = [=] {
    std::uint64_t digest = 0;
    for (const Words& out : outputs) {
      const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out);
      for (std::size_t i = 0; i < host.size(); ++i)
        digest = digest * 1099511628211U + host.data()[i];
    }
    return digest;
  };
  return workload;
}

Tensor as_three_axes(const Words& words, Index first, Index second) {
  const Index inner = static_cast<Index>(words.size()) / (first * second);
  return Tensor::wrap(words.data(), {first, second, inner}, {second * inner, inner, 1},
                      Memory::device);
}

}  // namespace

Workload device_workload(const Group& group, const std::string& name) {
  const auto nccl = std::make_shared<Nccl>(group);
  const int p = group.size();
  std::vector<int> order;
  if (name == "unshard") {
    const int local = 32768 / (2 * p) * 2;
    const Sharding zigzag = Sharding::zigzag(Index{local} * p, p);
    for (int i = 0; i < 2 * local * p; ++i) {
      const int position = i % (local * p);
      order.push_back((zigzag.owner(position) * 2 + i / (local * p)) * local +
                      static_cast<int>(zigzag.local_index(position)));
    }
    const Rows rows = upload(order);
    const Words in = noise(Index{2} * local, 1024, group.rank());
    const Words staging("staging", order.size(), 1024);
    const Words out("out", order.size(), 1024);
    return on(
        {out},
        [=] {
          unshard(group, zigzag, as_three_axes(in, 2, local),
                  as_three_axes(out, 2, zigzag.length()), 1);
        },
        [=] { nccl->all_gather(in, staging), gather_rows(out, staging, rows); });
  }
  if (name == "ulysses") {
    constexpr int sequence = 16384;
    for (int i = 0; i < sequence * p; ++i) order.push_back(i % sequence * p + i / sequence);
    const Rows rows = upload(order);
    const Index width = Index{64} * ((32 + p - 1) / p);
    const Words in = noise(Index{sequence} * p, width, group.rank());
    const Words staging("staging", order.size(), width);
    const Words out("out", order.size(), width);
    const Counts counts(p, sequence);
    return on(
        {out},
        [=] {
          all_to_all(group, as_three_axes(in, sequence, p),
                     as_three_axes(out, Index{sequence} * p, 1), 1, 0);
        },
        [=] { gather_rows(staging, in, rows), nccl->all_to_all(staging, counts, out, counts); });
  }
  std::mt19937 random(group.rank());
  std::vector<int> destinations(500000);
  for (int& rank : destinations)
    rank = static_cast<int>(random() % p), order.push_back(static_cast<int>(order.size()));
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return destinations[a] < destinations[b]; });
  const Rows rows = upload(order);
  const Route route = Route::by_destination(group, upload(destinations));
  std::vector<Words> in, staging, out;
  for (const int width : {3, 4, 3, 1, 48, 2}) {
    in.push_back(noise(route.rows_in(), width, group.rank()));
    staging.emplace_back("staging", route.rows_in(), width);
    out.emplace_back("out", route.rows_out(), width);
  }
  return on(
      out, [=] { exchange(group, route, in, out); },
      [=] {
        for (std::size_t i = 0; i < in.size(); ++i) {
          gather_rows(staging[i], in[i], rows);
          nccl->all_to_all(staging[i], route.send_counts(), out[i], route.recv_counts());
        }
      });
}

}  // namespace riffle::bench
