#include "comm/src/runtime/device_path.hpp"

#include <array>
#include <string_view>

#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "kernels/src/gpu/jobs.hpp"

namespace riffle::detail {
namespace {

/// Collective. Names two ranks that NCCL would refuse for having the same GPU, if there are any.
std::string find_shared_gpu(const Meeting& ranks, const NodeMap& nodes, int ordinal) {
  const std::vector<std::string> gpus =
      ranks.of(nodes.comm.get()).all_gather(nccl_gpu_name(gpu::bus_id(ordinal)));
  const int me = nodes.local_rank();
  const auto first =
      gpus[me].empty() ? me : std::find(gpus.begin(), gpus.end(), gpus[me]) - gpus.begin();
  const auto second = static_cast<int>(ranks.smallest(first < me ? nodes.rank : nodes.size));
  if (second == nodes.size) return {};
  return ranks.broadcast(
      text("ranks ", nodes.members[first], " and ", nodes.rank, " share GPU ", gpus[me],
           ", which NCCL refuses; run one rank per GPU, or set "
           "RIFFLE_TRANSPORT=messages"),
      second);
}

}  // namespace

DevicePath DevicePath::choose(const Meeting& ranks, const NodeMap& nodes, Transport wish,
                              bool host_only, const Describe& describe) {
  const bool has_nccl = !nccl_description().empty();
  DevicePath path;
  if (host_only) {
    path.reason = "the group was made with host_only";
  } else if (!ranks.all(gpu::device_count() > 0)) {
    path.reason = std::string_view(gpu::vendor()) == "none" ? "this build has no GPU back end"
                                                            : "not every rank has a GPU";
  } else {
    path.ordinal = gpu::current_device();
    gpu::preload_kernels();
    path.stream = gpu::make_stream();
    if (has_nccl && (wish == Transport::automatic || wish == Transport::nccl)) {
      path.reason = find_shared_gpu(ranks, nodes, path.ordinal);
      if (path.reason.empty()) {
        path.network = connect_nccl(ranks, describe);
        path.kind = DeviceKind::nccl;
        path.reason = "built with " + nccl_description();
      }
    } else if (wish == Transport::staged || wish == Transport::gpu_aware) {
      path.kind = wish == Transport::staged ? DeviceKind::staged : DeviceKind::gpu_aware;
      path.reason = text("the transport is set to ", name_of(wish));
    } else {
      path.kind =
          ranks.all(mpi_takes_device_pointers()) ? DeviceKind::gpu_aware : DeviceKind::staged;
      path.reason = path.kind == DeviceKind::gpu_aware
                        ? "MPI says that it takes device pointers"
                        : "MPI does not say that it takes device pointers";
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
