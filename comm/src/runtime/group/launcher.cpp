// What the environment says of the program that started this process.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <riffle/detail/job.hpp>

#include "comm/src/system/mpi.hpp"
#include "core/src/text.hpp"

namespace riffle::detail {
namespace {

bool is_launcher_ignored = false;

int number_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? std::atoi(value) : 0;
}

/// Open MPI sets PMIx's variables itself in a process that no launcher has started.
bool is_open_mpi_alone() {
  const auto says_singleton = [](const char* variable) {
    const char* const value = std::getenv(variable);
    return value != nullptr && std::string_view(value).rfind("singleton", 0) == 0;
  };
  return says_singleton("OMPI_MCA_ess") || says_singleton("PMIX_NAMESPACE");
}

}  // namespace

std::optional<Launcher> find_launcher() {
  if (std::getenv("TORCHELASTIC_RUN_ID") != nullptr) return {{"torchrun", number_in("WORLD_SIZE")}};
  // Slurm's own variable comes last, since a launcher that runs within a job step inherits it.
  constexpr std::array<std::array<const char*, 2>, 5> sizes{{{"OMPI_COMM_WORLD_SIZE", "mpiexec"},
                                                             {"MV2_COMM_WORLD_SIZE", "mpiexec"},
                                                             {"PMI_SIZE", "mpiexec"},
                                                             {"FLUX_JOB_SIZE", "flux"},
                                                             {"SLURM_STEP_NUM_TASKS", "srun"}}};
  for (const auto& [variable, name] : sizes) {
    const int tasks = number_in(variable);
    if (tasks == 0) continue;
    // With PMI-2, Slurm sets the variable that MPICH's launcher does.
    const bool is_slurm =
        std::getenv("PMI_JOBID") != nullptr && number_in(sizes.back()[0]) == tasks;
    return {{is_slurm ? "srun" : name, tasks}};
  }
  // These do not say how many tasks there are, but there are at least so many.
  if (std::getenv("PALS_RANKID") != nullptr) {
    return {{"mpiexec", std::max(number_in("PALS_RANKID") + 1, number_in("PALS_LOCAL_SIZE"))}};
  }
  if (std::getenv("PMIX_RANK") != nullptr && !is_open_mpi_alone()) {
    return {{"a PMIx launcher", number_in("PMIX_RANK") + 1}};
  }
  return std::nullopt;
}

void warn_if_interactive() {
  const std::optional<Launcher> launcher = find_launcher();
  const bool is_in_shell = std::getenv("SLURM_PTY_PORT") != nullptr &&
                           (!launcher || std::string_view(launcher->name) == "srun");
  if (!is_in_shell || size_of_comm(MPI_COMM_WORLD) > 1) return;
  std::fputs(
      "riffle: warning: there is only one rank, since the program was started from the shell of an "
      "srun --pty. For more, start it with mpiexec, or with srun --overlap\n",
      stderr);
}

void ignore_launcher() { is_launcher_ignored = true; }

void require_whole_world() {
  // It is found once, since an MPI that starts alone may overwrite the launcher's variables.
  static const std::optional<Launcher> launcher = find_launcher();
  if (!launcher || launcher->tasks <= 1 || is_launcher_ignored) return;
  const std::string_view name = launcher->name;
  // Tasks that torchrun has started on one node would all claim the same rank, if they got that
  // far.
  const bool is_hopeless = name == "torchrun" && number_in("LOCAL_WORLD_SIZE") > 1;
  if (!is_hopeless && (!mpi_is_running() || size_of_comm(MPI_COMM_WORLD) > 1)) return;
  throw Unsupported(text(
      name, " has started ", launcher->tasks, " tasks, but MPI gives each a world of one. ",
      name == "torchrun" ? "Start the program with mpiexec or srun, and not with torchrun"
      : name == "srun" ? "Pass --mpi=pmix to srun, or --mpi=pmi2; srun --mpi=list says which it has"
                       : "Use the launcher of the MPI that the program was built with"));
}

}  // namespace riffle::detail
