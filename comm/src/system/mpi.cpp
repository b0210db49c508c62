#include "comm/src/system/mpi.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>

#include "core/src/process.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

std::atomic<bool> known_to_run{false};

/// Those of the last eight groups.
constexpr std::size_t most_retired = 24;

bool has_unreceived_messages(MPI_Comm comm) try {
  return find_sender(comm, MPI_ANY_TAG).has_value();
} catch (const TransportError&) {
  return true;
}

}  // namespace

void throw_mpi_error(int code, const char* function) {
  std::array<char, MPI_MAX_ERROR_STRING + 1> message{};
  int length = 0;
  if (MPI_Error_string(code, message.data(), &length) != MPI_SUCCESS) message = {};
  throw TransportError(text(function, " failed with code ", code, ": ", message.data()));
}

// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`.
void watch_for_finalize() {
  static std::once_flag once;
  std::call_once(once, [] {
    const auto on_delete = [](MPI_Comm /*comm*/, int /*key*/, void* /*value*/,
                              void* /*state*/) -> int {
      known_to_run = false;
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    RIFFLE_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
    RIFFLE_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, nullptr);
    RIFFLE_MPI(MPI_Comm_free_keyval, &key);
    known_to_run = true;
    pthread_atfork(nullptr, nullptr, [] {
      known_to_run = false;
      is_forked_child = true;
    });
  });
}

bool mpi_is_running() {
  if (known_to_run.load(std::memory_order_relaxed)) return true;
  if (is_forked_child) return false;
  int started = 0;
  int finished = 0;
  return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&finished) == MPI_SUCCESS &&
         started != 0 && finished == 0;
}

void require_own_process(const char* call) {
  if (!is_forked_child) return;
  reject_here("riffle::", call,
              ": this process is a child that a rank has forked, and is no rank itself");
}

void retire(Communicator comm) noexcept {
  static auto& mutex = *new std::mutex;
  static auto& retired = *new std::array<Communicator, most_retired>;
  static std::size_t next = 0;
  if (!comm || !mpi_is_running()) return;
  const std::lock_guard lock(mutex);
  std::swap(comm, retired[next++ % most_retired]);
  if (comm && has_unreceived_messages(comm.get())) comm.abandon();
}

Datatype make_opaque_type(int bytes) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  RIFFLE_MPI(MPI_Type_contiguous, bytes, MPI_BYTE, &type);
  RIFFLE_MPI(MPI_Type_commit, &type);
  return Datatype(type);
}

Operator make_operator(MPI_User_function* function) {
  MPI_Op op = MPI_OP_NULL;
  RIFFLE_MPI(MPI_Op_create, function, 1, &op);
  return Operator(op);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  RIFFLE_MPI(MPI_Comm_rank, comm, &rank);
  return rank;
}

int size_of_comm(MPI_Comm comm) {
  int size = 0;
  RIFFLE_MPI(MPI_Comm_size, comm, &size);
  return size;
}

bool test(MPI_Request& request) {
  if (request == MPI_REQUEST_NULL) return true;
  int done = 0;
  RIFFLE_MPI(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

std::optional<int> test_receive(MPI_Request& request) {
  int done = 0;
  MPI_Status status;
  RIFFLE_MPI(MPI_Test, &request, &done, &status);
  if (done == 0) return std::nullopt;
  int bytes = 0;
  RIFFLE_MPI(MPI_Get_count, &status, MPI_BYTE, &bytes);
  return bytes;
}

// A probe that can match, or one on MPI_COMM_SELF, may return without driving anything.
void nudge_mpi(MPI_Comm comm) {
  constexpr int unused_tag = 32767;
  int found = 0;
  RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, unused_tag, comm, &found, MPI_STATUS_IGNORE);
}

// A first probe may only make MPI look at the network.
std::optional<int> find_sender(MPI_Comm comm, int tag) {
  int found = 0;
  MPI_Status status;
  for (int probe = 0; probe < 2 && found == 0; ++probe) {
    RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, tag, comm, &found, &status);
  }
  return found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
}

std::optional<int> receive_if_any(MPI_Comm comm, int tag, void* data, int bytes) {
  int found = 0;
  MPI_Status status;
  RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, tag, comm, &found, &status);
  if (found == 0) return std::nullopt;
  RIFFLE_MPI(MPI_Recv, data, bytes, MPI_BYTE, status.MPI_SOURCE, tag, comm, MPI_STATUS_IGNORE);
  return status.MPI_SOURCE;
}

void cancel_receive(MPI_Request& request) noexcept {
  // It must not let MPI make progress, as a test would. The message of this receive could then meet
  // a later one with the same tag and less room, which Open MPI overruns.
  if (request != MPI_REQUEST_NULL && MPI_Cancel(&request) == MPI_SUCCESS)
    MPI_Request_free(&request);
}

void keep_for_good(std::shared_ptr<const void> object) {
  static auto& mutex = *new std::mutex;
  static auto& kept = *new std::vector<std::shared_ptr<const void>>;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(object));
}

}  // namespace riffle::detail
