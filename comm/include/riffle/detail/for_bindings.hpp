#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <riffle/box_route.hpp>
#include <riffle/grid.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/prepared.hpp>
#include <riffle/route.hpp>
#include <riffle/tensor_list.hpp>

// What a binding needs to fit Riffle into an interpreter, an autograd engine and another library's
// streams. None of this is part of the interface, and it is not installed.
namespace riffle::detail {

/// Long waits ask this about 20 times a second, and give up if it returns true.
void set_interruption(bool (*is_interrupted)());

/// What this thread's messages count axes and indices from, which is 0 unless it is changed here.
int& first_index_of_caller();
/// As in " (on rank 2 of MPI_COMM_WORLD)", once this process has made a group.
std::string rank_of_caller();
/// Whether its fields have an axis that counts a rank's boxes.
bool has_box_axis(const Grid& grid);
/// `device` for an address in the memory of a GPU.
Memory memory_of(const void* address);

/// A call whose arguments a binding has refused, so that it never reaches the library.
struct RefusedCall {
  enum Kind : std::uint8_t {
    collective,
    building,  ///< Of a route, a grid or a domain, whose errors all ranks always get.
    message
  };
  Kind kind;
  int to = no_rank;
  int from = no_rank;
};

/// Takes that call's place wherever the library would have told other ranks of its own refusal, so
/// that they throw `InvalidArgument` with this reason. It throws only if the group fails.
void share_refusal(const Group& group, const RefusedCall& call, const std::string& reason);

/// Whether this thread is in the body of a `prepare`.
bool is_recording_calls();

/// Whether a pending task writes any of its elements.
bool is_being_written(const ConstTensor& tensor);

/// Says that memory which has been through `migrate` has been freed.
void forget_migration_of(const void* field);

// Fortran's handle of a communicator, which mpi4py has too. MPI 5's standard ABI has other calls.
#ifdef MPI_ABI_VERSION
inline MPI_Comm comm_from_handle(int handle) { return MPI_Comm_fromint(handle); }
inline int handle_of(MPI_Comm comm) { return MPI_Comm_toint(comm); }
#else
inline MPI_Comm comm_from_handle(int handle) { return MPI_Comm_f2c(handle); }
inline int handle_of(MPI_Comm comm) { return static_cast<int>(MPI_Comm_c2f(comm)); }
#endif

/// The size of `MPI_COMM_WORLD`, or 0 while MPI is not running.
int world_size();
/// The timeout in seconds that the environment gives new groups.
double default_timeout();

/// "CUDA", "HIP", or another word in a build for neither.
const char* gpu_vendor();
void use_gpu(int device);
/// Whether work for that stream goes into a graph.
bool is_capturing(const Stream& stream, int device);
/// Riffle calls this when a GPU's memory has run out, before it tries once more.
void set_memory_reclaimer(void (*free_cached_memory)());

/// Collective over those ranks of `group` alone, which become a group in that order.
Group subgroup(const Group& group, const std::vector<int>& ranks);

/// The number of the group's last collective.
std::uint64_t last_call(const Group& group);
/// The numbers of the last message to one rank and of the last from another, or 0.
std::pair<std::uint64_t, std::uint64_t> last_messages(const Group& group, int to, int from);

/// The earlier call or message that one side of a call differentiates.
struct Origin {
  std::uint64_t number;
  std::vector<int> tensors;  ///< The places in its list of those that take part.
};
/// Calls on the result match only the same derivative of the same origin. A collective has only an
/// outgoing one.
Group for_derivative(const Group& group, const Origin& outgoing, const Origin& incoming,
                     bool of_message, bool is_tangent);
/// The adjoint of `reshard`, which adds the two copies of a point that `Shared::kept` makes. A
/// null grid stands for the whole array on `root`. `out` must start as zeros.
Task reshard_back(const Group& group, const Grids* from, const Grids* to, const In& in,
                  const Out& out, int root);
/// For a route from `by_buckets`: the route that takes a value of each entry, in row-major order,
/// to that entry's row of the output. It leaves the padding alone.
Route entries_of(const Route& route);
/// Its `bucket_offsets` and `bucket_counts`, on the host.
const std::pair<std::vector<Index>, std::vector<Index>>& bucket_layout(const Route& route);
/// The weighted `exchange_back`, for weights that have come along that route.
Task exchange_back_scaled(const Group& group, const Route& route, const In& in, const Out& out,
                          const ConstTensor& scales, int dim);
/// Of a list that a `BoxRoute` has been built from: the parts whose targets no later copy replaces.
std::vector<BoxCopy> visible_parts(const std::vector<BoxCopy>& copies);
/// The adjoint of a scan: the sum over the later ranks, and with `inclusive` over this one too.
Task reverse_scan(const Group& group, const In& in, const Out& out, bool inclusive);

/// Whether the group's calls on device data can be left to a stream. It is the same on all ranks.
bool can_queue(const Group& group);
/// From now on, the runs of its calls on device data follow that stream.
void follow(const Prepared& prepared, const Stream& stream);

}  // namespace riffle::detail
