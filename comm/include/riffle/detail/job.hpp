#pragma once

#include <memory>
#include <optional>

#include <riffle/launch.hpp>

// The parts of `launch`, for a language that starts and ends its ranks in its own way.
// None of this is part of the interface, and it is not installed.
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
/// For a process that has told MPI of its ranks itself, whatever launcher has started it.
void ignore_launcher();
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

}  // namespace riffle::detail
