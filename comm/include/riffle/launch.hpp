#pragma once

#include <functional>
#include <type_traits>

#include <riffle/group.hpp>

namespace riffle {

struct LaunchOptions {
  /// Prints a line per rank as it starts and ends; also `RIFFLE_VERBOSE=1`.
  bool verbose = false;
  /// Shares out the cores that the launcher gave, and binds each host thread to one.
  bool pin_threads = false;
  /// The least that the program needs. The job ends if MPI grants less. `launch` asks for this or
  /// for `MPI_THREAD_SERIALIZED`, whichever is more.
  int thread_level = MPI_THREAD_SINGLE;
  GroupOptions group;
};

/// Collective. Picks the GPU nearest this rank's cores while sharing a node's GPUs out evenly,
/// makes it current, and returns its ordinal, or -1 if there is none. Give that to Kokkos.
int choose_device(MPI_Comm comm);

namespace detail {
int launch(int& argc, char** argv, const std::function<int(Group&)>& body,
           const LaunchOptions& options);
}

/// Starts MPI, picks the GPU, starts Kokkos, calls `body(Group&)`, shuts down, and returns the exit
/// code: what `body` returns, if anything. An exception or an `exit` on any rank ends the whole
/// job. Kokkos's own flags are removed from the arguments before `body` runs.
template <class Body>
int launch(int& argc, char** argv, Body&& body, const LaunchOptions& options = {}) {
  const auto call = [&](Group& world) {
    if constexpr (std::is_void_v<std::invoke_result_t<Body&, Group&>>) {
      body(world);
      return 0;
    } else {
      return static_cast<int>(body(world));
    }
  };
  return detail::launch(argc, argv, call, options);
}

/// The same for arguments that cannot be changed.
template <class Body>
int launch(const int& argc, char** argv, Body&& body, const LaunchOptions& options = {}) {
  int count = argc;
  return launch(count, argv, body, options);
}

}  // namespace riffle
