#include "comm/src/transport/mpi/mpi_transport.hpp"

#include <cstdlib>
#include <string_view>

#include "core/src/arithmetic.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace riffle::detail {
namespace {

[[maybe_unused]] bool is_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' && *value != '0';
}

/// The least `MPI_TAG_UB` that the standard allows.
constexpr int guaranteed_tag = 32767;

int highest_tag_of_mpi() {
  int* limit = nullptr;
  int found = 0;
  RIFFLE_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&limit), &found);
  return found != 0 ? *limit : guaranteed_tag;
}

}  // namespace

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
#elif defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
  return false;  // Its answer describes its own build only, and it crashes over a UCX without CUDA.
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

MpiTransport::MpiTransport(MPI_Comm comm)
    : tags(highest_tag_of_mpi() - Overflow::tags + 1), comm_(comm) {}

// Calls that differ almost always get different tags, so that their messages do not meet. Calls
// that share one by chance still match in order, which is why collectives and point-to-point calls,
// which have no order between them, never do.
int MpiTransport::tag_for(const Header& header) const {
  const std::uint64_t pairs = static_cast<std::uint64_t>(tags) / 2;
  const std::uint64_t hash = mix(mix(header.call, header.shape), header.sequence);
  return Overflow::tags + 2 * static_cast<int>(hash % pairs) + (header.sequence > 0 ? 1 : 0);
}

}  // namespace riffle::detail
