#include "comm/src/transport/device_path.hpp"

#include <array>
#include <cstdlib>
#include <string_view>

#include "comm/src/group_state.hpp"
#include "kernels/src/gpu/jobs.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace riffle::detail {
namespace {

[[maybe_unused]] bool is_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' && *value != '0';
}

/// Only what MPI says of itself counts: a wrong guess is a crash, and staging always works.
bool mpi_takes_device_pointers() {
  [[maybe_unused]] const bool cuda = std::string_view(gpu::vendor()) == "CUDA";
#if defined(CRAY_MPICH_VERSION)
  return is_on("MPICH_GPU_SUPPORT_ENABLED");
#elif defined(I_MPI_VERSION)
  return cuda && is_on("I_MPI_OFFLOAD");
#elif defined(MVAPICH2_VERSION)
  return is_on(cuda ? "MV2_USE_CUDA" : "MV2_USE_ROCM");
#elif defined(MPIX_GPU_SUPPORT_CUDA) && defined(MPIX_GPU_SUPPORT_HIP)
  int supported = 0;
  RIFFLE_MPI(MPIX_GPU_query_support, cuda ? MPIX_GPU_SUPPORT_CUDA : MPIX_GPU_SUPPORT_HIP,
             &supported);
  return supported != 0;
#else
#ifdef OMPI_HAVE_MPI_EXT_CUDA
  if (cuda) return MPIX_Query_cuda_support() != 0;
#endif
#ifdef OMPI_HAVE_MPI_EXT_ROCM
  if (!cuda) return MPIX_Query_rocm_support() != 0;
#endif
  return false;
#endif
}

/// Collective. Names two ranks with the same GPU, if there are any.
std::string find_shared_gpu(const GroupState& group, MPI_Comm node, const std::vector<int>& members,
                            int ordinal) {
  const std::vector<std::string> buses = all_gather_text(node, gpu::bus_id(ordinal));
  const int me = rank_in(node);
  const auto first = std::find(buses.begin(), buses.end(), buses[me]) - buses.begin();
  const int second = smallest(group.control.get(), first < me ? group.rank : group.size);
  if (second == group.size) return {};
  return broadcast_text(
      group.control.get(),
      text("ranks ", members[first], " and ", group.rank, " share GPU ", buses[me],
           ", which NCCL refuses; run one rank per GPU, or set "
           "RIFFLE_TRANSPORT=messages"),
      second);
}

}  // namespace

DevicePath DevicePath::choose(const GroupState& group, MPI_Comm node,
                              const std::vector<int>& members, Seconds timeout) {
  const Transport wish = group.transport;
  const bool has_nccl = !nccl_description().empty();
  DevicePath path;
  if (group.host_only) {
    path.reason = "the group was made with host_only";
  } else if (!all_of(group.control.get(), gpu::device_count() > 0)) {
    path.reason = std::string_view(gpu::vendor()) == "none" ? "this build has no GPU back end"
                                                            : "not every rank has a GPU";
  } else {
    path.ordinal = gpu::current_device();
    gpu::preload_kernels();
    path.stream = gpu::make_stream();
    if (has_nccl && (wish == Transport::automatic || wish == Transport::nccl)) {
      path.reason = find_shared_gpu(group, node, members, path.ordinal);
      if (path.reason.empty()) {
        path.network = connect_nccl(group, timeout);
        path.kind = nccl;
        path.reason = "built with " + nccl_description();
      }
    } else if (wish == Transport::staged || wish == Transport::gpu_aware) {
      path.kind = wish == Transport::staged ? staged : gpu_aware;
      path.reason = text("the transport is set to ", name_of(wish));
    } else {
      path.kind = all_of(group.control.get(), mpi_takes_device_pointers()) ? gpu_aware : staged;
      path.reason = path.kind == gpu_aware ? "MPI says that it takes device pointers"
                                           : "MPI does not say that it takes device pointers";
    }
  }
  if (wish == Transport::nccl && path.kind != nccl && !group.host_only) {
    throw Unsupported("the transport is set to nccl, but " +
                      (has_nccl ? path.reason : "this build has neither NCCL nor RCCL"));
  }
  return path;
}

const char* DevicePath::name() const {
  static constexpr std::array names{"none", "nccl", "gpu-aware-mpi", "staged"};
  return names[kind];
}

void DevicePath::require_usable() const {
  if (kind == none) throw Unsupported("the device back end is \"none\", because " + reason);
}

const char* name_of(Transport transport) {
  static constexpr std::array names{"auto", "messages", "staged", "gpu-aware", "nccl"};
  return names.at(static_cast<std::size_t>(transport));
}

DeviceGuard::~DeviceGuard() {
  try {
    if (previous_ >= 0) gpu::set_device(previous_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next runtime call reports it.
  }
}

}  // namespace riffle::detail
