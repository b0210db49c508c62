#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace riffle::detail {

[[noreturn]] void throw_mpi_error(int code, const char* function);

inline void check_mpi(int code, const char* function) {
  if (code != MPI_SUCCESS) throw_mpi_error(code, function);
}

/// Calls an MPI function, and throws `TransportError` if it fails.
#define RIFFLE_MPI(function, ...) ::riffle::detail::check_mpi(function(__VA_ARGS__), #function)

/// False in a forked child, which may not use its parent's MPI.
bool mpi_is_running();
/// Throws `InvalidArgument` in a forked child.
void require_own_process(const char* call);
/// Lets `mpi_is_running` answer without asking MPI, which would show in the time of a small call.
void watch_for_finalize();

/// Owns an MPI handle. It may outlive `MPI_Finalize`, which frees everything itself.
template <class Handle, int (*Free)(Handle*)>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle), owns_(true) {}
  Owned(Owned&& other) noexcept
      : handle_(other.handle_), owns_(std::exchange(other.owns_, false)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(owns_, other.owns_);
    return *this;
  }
  ~Owned() {
    if (owns_ && mpi_is_running()) Free(&handle_);  // A destructor has nobody to tell.
  }

  Handle get() const { return handle_; }
  explicit operator bool() const { return owns_; }
  /// Never frees the handle, for requests that were given up on may still use it.
  void abandon() { owns_ = false; }

 private:
  Handle handle_{};
  bool owns_ = false;
};

using Communicator = Owned<MPI_Comm, MPI_Comm_free>;
using Datatype = Owned<MPI_Datatype, MPI_Type_free>;
using Operator = Owned<MPI_Op, MPI_Op_free>;

Operator make_operator(MPI_User_function* function);
/// That many bytes as one element, which MPI never divides.
Datatype make_opaque_type(int bytes);

/// Frees a communicator that has carried point-to-point messages. MPI would give any that were
/// never received to the next communicator that gets its number. So this waits for a few more to be
/// retired, by when those have arrived, and keeps it for good if there are any.
void retire(Communicator comm) noexcept;

int rank_in(MPI_Comm comm);
int size_of_comm(MPI_Comm comm);

/// Whether a request is complete. A null one is.
bool test(MPI_Request& request);
/// The bytes that a receive has taken, once it is complete.
std::optional<int> test_receive(MPI_Request& request);
/// Lets MPI move every request along, the application's too.
void nudge_mpi(MPI_Comm comm);
/// The source of a message with that tag which has arrived, and which no receive has taken.
std::optional<int> find_sender(MPI_Comm comm, int tag);
/// Takes a short message that has arrived with that tag, and returns its source.
std::optional<int> receive_if_any(MPI_Comm comm, int tag, void* data, int bytes);
/// Withdraws a receive that has not been matched. Errors are ignored: the call has failed already.
void cancel_receive(MPI_Request& request) noexcept;

/// Keeps alive, until the process ends, what a request that was given up on may still touch.
void keep_for_good(std::shared_ptr<const void> object);

}  // namespace riffle::detail
