#include "comm/src/system/mpi.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <numeric>

#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

std::atomic<bool> known_to_run{false};

Communicator returning_errors(MPI_Comm comm) {
  Communicator owned(comm);
  RIFFLE_MPI(MPI_Comm_set_errhandler, comm, MPI_ERRORS_RETURN);
  return owned;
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
    const auto on_delete = [](MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
      known_to_run = false;
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    RIFFLE_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
    RIFFLE_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, nullptr);
    RIFFLE_MPI(MPI_Comm_free_keyval, &key);
    known_to_run = true;
  });
}

bool mpi_is_running() {
  if (known_to_run.load(std::memory_order_relaxed)) return true;
  int started = 0;
  int finished = 0;
  return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&finished) == MPI_SUCCESS &&
         started != 0 && finished == 0;
}

Communicator duplicate(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  RIFFLE_MPI(MPI_Comm_dup, comm, &copy);
  return returning_errors(copy);
}

Communicator split_by_node(MPI_Comm comm) {
  MPI_Comm node = MPI_COMM_NULL;
  RIFFLE_MPI(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  return returning_errors(node);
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

// A probe that can match, or one on MPI_COMM_SELF, may return without driving anything.
void nudge_mpi(MPI_Comm comm) {
  constexpr int unused_tag = 32767;
  int found = 0;
  RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, unused_tag, comm, &found, MPI_STATUS_IGNORE);
}

void cancel_receive(MPI_Request& request) noexcept {
  if (request == MPI_REQUEST_NULL || MPI_Cancel(&request) != MPI_SUCCESS) return;
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

void keep_for_good(std::shared_ptr<const void> object) {
  static auto& mutex = *new std::mutex;
  static auto& kept = *new std::vector<std::shared_ptr<const void>>;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(object));
}

int smallest(MPI_Comm comm, int value) {
  int result = 0;
  RIFFLE_MPI(MPI_Allreduce, &value, &result, 1, MPI_INT, MPI_MIN, comm);
  return result;
}

std::string broadcast_text(MPI_Comm comm, std::string text, int root) {
  int length = static_cast<int>(text.size());
  RIFFLE_MPI(MPI_Bcast, &length, 1, MPI_INT, root, comm);
  text.resize(length);
  RIFFLE_MPI(MPI_Bcast, text.data(), length, MPI_CHAR, root, comm);
  return text;
}

std::vector<std::string> all_gather_text(MPI_Comm comm, const std::string& text) {
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(size_of_comm(comm));
  RIFFLE_MPI(MPI_Allgather, &length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm);
  std::vector<int> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), ' ');
  RIFFLE_MPI(MPI_Allgatherv, text.data(), length, MPI_CHAR, joined.data(), lengths.data(),
             starts.data(), MPI_CHAR, comm);
  std::vector<std::string> texts(lengths.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = joined.substr(starts[i], lengths[i]);
  return texts;
}

}  // namespace riffle::detail
