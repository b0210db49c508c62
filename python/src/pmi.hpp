#pragma once

#include "python/src/binding.hpp"

// What MPI's launcher would do, for ranks that PyTorch has started.
namespace riffle::python {

/// Answers MPICH's requests on a socket, which it takes over, until MPI ends. `answer` turns a line
/// of the PMI-1 protocol into the reply. The last requests come after Python has shut down,
/// and use the sockets to this rank's parent, or -1, and to its children in a tree of the ranks.
void serve_pmi(int socket, nb::callable answer, int parent, std::vector<int> children);

// No launcher ends the ranks on other nodes when one fails. So it tells them by a message, and they
// look for one while they wait.

/// Collective over `MPI_COMM_WORLD`. Until it has been called, the other two do nothing.
void listen_for_failures();
void tell_of_failure(const char* reason);
/// Ends this process if another rank has failed.
void heed_failures();

}  // namespace riffle::python
