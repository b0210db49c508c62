#include "comm/src/runtime/group/device_path.hpp"

#include <array>
#include <mutex>
#include <set>
#include <string_view>

#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "kernels/src/buckets.hpp"
#include "kernels/src/gpu/jobs.hpp"

namespace riffle::detail {
namespace {

/// Collective. Names two ranks that NCCL would refuse for having the same GPU, if there are any.
std::string find_shared_gpu(const SetupComm& ranks, const SetupComm& node, const NodeMap& nodes,
                            int ordinal) {
  const std::vector<std::string> gpus = node.all_gather(nccl_gpu_name(gpu::bus_id(ordinal)));
  const int me = nodes.local_rank();
  const auto first =
      gpus[me].empty() ? me : std::find(gpus.begin(), gpus.end(), gpus[me]) - gpus.begin();
  const auto second = static_cast<int>(ranks.smallest(first < me ? nodes.rank : nodes.size));
  if (second == nodes.size) return {};
  return ranks.broadcast(text("ranks ", nodes.members[first], " and ", nodes.rank, " share GPU ",
                              gpus[me], ", which NCCL refuses"),
                         second);
}

/// A kernel's first launch may wait for all that the GPU is running, which later may be an NCCL
/// kernel that waits for this very rank.
void preload_once(int device, void* stream) {
  static auto& mutex = *new std::mutex;
  static auto& loaded = *new std::set<int>;
  const std::lock_guard lock(mutex);
  if (loaded.count(device) > 0) return;
  gpu::preload_kernels();
  preload_sort(stream);
  loaded.insert(device);
}

}  // namespace

DevicePath DevicePath::choose(const SetupComm& ranks, const SetupComm& node, const NodeMap& nodes,
                              Transport wish, bool host_only, const Describe& describe) {
  const bool has_nccl = !nccl_description().empty();
  DevicePath path;
  if (host_only) {
    path.reason = "the group was made with host_only";
  } else if (!ranks.all(gpu::device_count() > 0)) {
    path.reason = std::string_view(gpu::vendor()) == "none" ? "this build has no GPU back end"
                                                            : "not every rank has a GPU";
  } else {
    path.ordinal = gpu::current_device();
    path.stream = gpu::make_stream();
    preload_once(path.ordinal, path.stream.get());
    const bool wants_nccl = has_nccl && (wish == Transport::automatic || wish == Transport::nccl);
    const std::string shared_gpu =
        wants_nccl ? find_shared_gpu(ranks, node, nodes, path.ordinal) : "";
    if (wants_nccl && shared_gpu.empty()) {
      path.network = std::make_unique<QueuedNetwork>(connect_nccl(ranks, describe));
      path.kind = DeviceKind::nccl;
      path.reason = "built with " + nccl_description();
    } else if (wish == Transport::nccl) {
      path.reason = shared_gpu;
    } else if (wish == Transport::staged || wish == Transport::gpu_aware) {
      path.kind = wish == Transport::staged ? DeviceKind::staged : DeviceKind::gpu_aware;
      path.reason = text("the transport is set to ", name_of(wish));
    } else {
      const bool is_aware = ranks.all(mpi_takes_device_pointers());
      path.kind = is_aware ? DeviceKind::gpu_aware : DeviceKind::staged;
      path.reason = text(shared_gpu, shared_gpu.empty() ? "" : "; ", "MPI ",
                         is_aware ? "says" : "does not say", " that it takes device pointers");
    }
  }
  if (wish == Transport::nccl && path.kind != DeviceKind::nccl && !host_only) {
    throw Unsupported("the transport is set to nccl, but " +
                      (has_nccl ? path.reason : "this build has neither NCCL nor RCCL"));
  }
  return path;
}

const char* DevicePath::name() const {
  static constexpr std::array names{"none", "nccl", "gpu-aware-mpi", "staged"};
  return names.at(static_cast<std::size_t>(kind));
}

void DevicePath::require_usable() const {
  if (kind == DeviceKind::none)
    throw Unsupported("the device back end is \"none\", because " + reason);
}

const char* name_of(Transport transport) {
  static constexpr std::array names{"auto", "messages", "staged", "gpu-aware", "nccl"};
  return names.at(static_cast<std::size_t>(transport));
}

}  // namespace riffle::detail
