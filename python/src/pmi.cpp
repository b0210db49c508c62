#include "python/src/pmi.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <riffle/detail/for_bindings.hpp>

namespace riffle::python {
namespace {

using namespace std::chrono_literals;

MPI_Comm failures = MPI_COMM_NULL;
int own_rank = 0;
using Reason = std::array<char, 256>;

/// A barrier over plain sockets, for after Python has shut down. MPICH counts on its last one, so
/// that no rank closes its network while another still has messages on their way. The ranks form a
/// tree. One that has ended counts as having come.
struct LastBarrier {
  void pass() const {
    char token = 0;
    const auto hear = [&](int socket) {
      while (::recv(socket, &token, 1, 0) < 0 && errno == EINTR) {
      }
    };
    const auto tell = [&](int socket) { ::send(socket, &token, 1, MSG_NOSIGNAL); };
    std::for_each(children.begin(), children.end(), hear);
    if (parent >= 0) tell(parent), hear(parent);
    std::for_each(children.begin(), children.end(), tell);
  }

  int parent = -1;
  std::vector<int> children;
};
LastBarrier& last_barrier = *new LastBarrier;

std::string reply_to(const std::string& request, nb::handle answer) {
  const auto is = [&](std::string_view command) { return request.rfind(command, 0) == 0; };
  if (is("cmd=abort")) {
    const std::size_t code = request.find("exitcode=");
    std::_Exit(code == std::string::npos ? 1 : std::atoi(&request[request.find('=', code) + 1]));
  }
  if (is("cmd=finalize")) return "cmd=finalize_ack";
  // Python is gone, and PyTorch's store with it.
  if (is_exiting) return last_barrier.pass(), "cmd=barrier_out";
  const nb::gil_scoped_acquire gil;
  try {
    return nb::cast<std::string>(answer(request));
  } catch (const nb::python_error& error) {
    // MPI_Init cannot be made to return.
    std::fprintf(stderr, "riffle: MPI could not start from PyTorch's store: %s\n", error.what());
    std::_Exit(1);
  }
}

}  // namespace

void serve_pmi(int socket, nb::callable answer, int parent, std::vector<int> children) {
  last_barrier = {parent, std::move(children)};
  std::thread([socket, answer = answer.release()] {
    std::string request;
    for (char next = 0;;) {
      const ssize_t count = ::recv(socket, &next, 1, 0);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return;
      request += next;
      if (next != '\n') continue;
      const std::string reply = reply_to(std::exchange(request, {}), answer) + '\n';
      if (::send(socket, reply.data(), reply.size(), MSG_NOSIGNAL) < 0) return;
    }
  }).detach();
}

void listen_for_failures() {
  if (MPI_Comm_dup(MPI_COMM_WORLD, &failures) != MPI_SUCCESS) {
    throw TransportError("riffle.init: MPI_Comm_dup has failed");
  }
  MPI_Comm_rank(failures, &own_rank);
}

// It checks no return code, since the process is about to end either way.
void tell_of_failure(const char* reason) {
  if (failures == MPI_COMM_NULL || detail::world_size() == 0) return;
  MPI_Comm_set_errhandler(failures, MPI_ERRORS_RETURN);
  static Reason words{};
  std::string_view(reason).copy(words.data(), words.size() - 1);
  std::vector<MPI_Request> requests(detail::world_size(), MPI_REQUEST_NULL);
  const auto ranks = static_cast<int>(requests.size());
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank == own_rank) continue;
    MPI_Isend(words.data(), sizeof words, MPI_CHAR, rank, 0, failures, &requests[rank]);
  }
  const auto give_up = std::chrono::steady_clock::now() + 1s;
  for (int have_left = 0; have_left == 0 && std::chrono::steady_clock::now() < give_up;) {
    MPI_Testall(ranks, requests.data(), &have_left, MPI_STATUSES_IGNORE);
  }
}

void heed_failures() {
  if (failures == MPI_COMM_NULL) return;
  Reason words{};
  int has_come = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, 0, failures, &has_come, &status);
  if (has_come == 0) return;
  MPI_Recv(words.data(), sizeof words, MPI_CHAR, status.MPI_SOURCE, 0, failures, MPI_STATUS_IGNORE);
  // On the failed rank's node, the launcher then ends this one first, and reports the right rank.
  std::this_thread::sleep_for(3s);
  std::fprintf(stderr, "riffle: rank %d ends, since rank %d has failed: %s\n", own_rank,
               status.MPI_SOURCE, words.data());
  std::_Exit(1);
}

}  // namespace riffle::python
