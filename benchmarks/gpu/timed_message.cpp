#include <numeric>

#include <riffle/point_to_point.hpp>

#include "benchmarks/bare_nccl.hpp"
#include "benchmarks/gpu/repeat.hpp"
#include "core/src/pool.hpp"

namespace riffle::bench {

Workload small_message(const Group& group, bool in_graph) {
  using namespace detail;
  constexpr Index bytes = 256;
  const std::shared_ptr<void> stream = gpu::make_stream();
  const auto memory = std::make_shared<Buffer>(Space::device, 2 * bytes);
  char* const in = reinterpret_cast<char*>(memory->data());
  char* const out = in + bytes;
  const auto tensor = [](char* data) { return Tensor::wrap(data, {bytes}, {1}, Memory::device); };
  const Stream exec(stream.get());
  const Prepared step =
      prepare(group.on(exec), [&](const Group& g) { send_recv(g, tensor(in), 0, tensor(out), 0); });
  const auto nccl = std::make_shared<BareNccl>(group);

  Workload workload;
  workload.on_host = false;
  workload.riffle = repeated("riffle", stream, in_graph, [=] { step.enqueue(exec); });
  workload.baselines = {repeated("bare NCCL", stream, in_graph, [=] {
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    RIFFLE_NCCL(ncclRecv, out, bytes, ncclUint8, 0, nccl->comm(), gpu::as_stream(stream.get()));
    RIFFLE_NCCL(ncclSend, in, bytes, ncclUint8, 0, nccl->comm(), gpu::as_stream(stream.get()));
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  })};
  if (!in_graph) {
    workload.extras = {repeated("start()", stream, false, [=] { step.start().wait(exec); })};
  }
  workload.reset = [=] {
    std::string contents(2 * bytes, 0);
    std::iota(contents.begin(), contents.begin() + 100, 1);
    gpu::copy(memory->data(), contents.data(), contents.size(), stream.get());
    gpu::synchronize(stream.get());
  };
  workload.digest = [=] {
    std::string contents(bytes, 0);
    gpu::copy(contents.data(), out, bytes, stream.get());
    gpu::synchronize(stream.get());
    return std::hash<std::string>()(contents);
  };
  return workload;
}

}  // namespace riffle::bench
