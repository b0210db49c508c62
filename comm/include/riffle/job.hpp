#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <riffle/launch.hpp>

// The parts of `launch`, and a few hooks, for a language that starts and ends its ranks in its own
// way. None of this is part of the interface, and it is not installed.
namespace riffle::detail {

/// A program that has started this process as one of several tasks.
struct Launcher {
  const char* name;
  int tasks;
};

/// From the environment. Of launchers within launchers, the innermost.
std::optional<Launcher> find_launcher();

/// Starts MPI unless it is running, and says whether it has.
bool start_mpi(const LaunchOptions& options, bool picks_device);
/// Throws `Unsupported` if a launcher has started several tasks, and MPI knows of only this one.
void require_whole_world();
/// Says so if this is the only rank because it was started from the shell of an `srun --pty`.
void warn_if_interactive();
/// Whether this process is a child that a rank has forked.
bool was_forked();

/// The group of all ranks, from its making to their last meeting.
class Job {
 public:
  /// Collective. With `picks_device`, it chooses the GPU first. It starts Kokkos unless that is
  /// running.
  Job(int& argc, char** argv, const LaunchOptions& options, bool picks_device);
  ~Job();

  const Group& world() const;
  /// Collective. Waits until every rank has come, drops the group, and stops what it has started.
  void finish(int code);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The GPUs that this process sees, or 0 in a build without a GPU back end.
int gpu_count();

/// Says why, and ends all ranks.
[[noreturn]] void end_job(const char* reason, int code = 1);

/// Long waits ask this about 20 times a second, and give up if it returns true.
void set_interruption(bool (*is_interrupted)());

/// The number of the group's last collective.
std::uint64_t last_call(const Group& group);
/// Calls on the result match only those that are for the gradient of the same call.
Group for_gradient_of(const Group& group, std::uint64_t call);

}  // namespace riffle::detail
