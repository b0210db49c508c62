// The start and the end of a job.
#include <array>
#include <cstdlib>

#include <riffle/detail/for_bindings.hpp>

#include "mpiexec.hpp"
#include "python/src/pmi.hpp"

namespace riffle::python {
namespace {

using Job = Held<std::unique_ptr<detail::Job>>;

[[noreturn]] void end_all_ranks(const char* reason, int code = 1) {
  tell_of_failure(reason);
  detail::end_job(reason, code);
}

void stop_mpi() {
  int is_over = 0;
  MPI_Finalized(&is_over);
  if (is_over == 0) MPI_Finalize();
}

void finish(detail::Job& job) {
  left_over_tasks().clear();
  job.finish(0);
}

/// Python does not tell its own exit handlers the status, and a rank that leaves with a failure
/// must not wait for the others. So the job is finished by a handler of the C library's.
void finish_at_exit(Job& job) {
  const auto at_exit = [](int status, void* unfinished) {
    if (detail::was_forked()) return;
    if (status != 0) {
      end_all_ranks(("it exited with status " + std::to_string(status)).c_str(), status);
    }
    try {
      finish(*static_cast<detail::Job*>(unfinished));
      stop_mpi();
    } catch (const std::exception& error) {
      end_all_ranks(error.what());
    }
  };
  on_exit(at_exit, job.handle.release());
  is_exiting = true;
}

}  // namespace

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return version.data();
}

void bind_job(nb::module_& m) {
  // PyTorch runs a GPU's backward pass on a thread of its own.
  static constexpr LaunchOptions options{false, false, MPI_THREAD_SERIALIZED, {}};
  nb::class_<Job>(m, "Job")
      .def(
          "__init__",
          [](Job* self, bool picks_device) {
            int argc = 0;
            new (self) Job(without_gil([&] {
              return std::make_unique<detail::Job>(argc, nullptr, options, picks_device);
            }));
          },
          "picks_device"_a)
      .def("world", [](const Job& job) { return PyGroup(job.handle->world()); })
      .def("finish", [](Job& job) { without_gil([&] { finish(*job.handle); }); })
      .def("finish_at_exit", finish_at_exit);
  m.def(
      "start_mpi",
      [](bool picks_device) {
        return without_gil([&] { return detail::start_mpi(options, picks_device); });
      },
      "picks_device"_a);
  m.def("stop_mpi", [] { without_gil(stop_mpi); });
  m.def("end_job", [](const nb::bytes& reason) { end_all_ranks(reason.c_str()); }, "reason"_a);
  m.def("was_forked", detail::was_forked);
  m.def("launcher_tasks",
        [] { return detail::find_launcher().value_or(detail::Launcher{"", 0}).tasks; });
  m.def("world_size", detail::world_size, "0 unless MPI is running.");
  m.def("rank_of_caller", detail::rank_of_caller);
  m.def("mpi_version", mpi_version);
  m.def("timeout", detail::default_timeout);
  m.def(
      "serve_pmi",
      [](int socket, nb::callable answer, int parent, std::vector<int> children) {
        detail::ignore_launcher();
        serve_pmi(socket, std::move(answer), parent, std::move(children));
      },
      nb::sig("def serve_pmi(socket: int, answer: collections.abc.Callable[[str], str], parent: "
              "int, children: list[int]) -> None"));
  m.def("listen_for_failures", [] { without_gil(listen_for_failures); });
  m.def("gpu_count", detail::gpu_count);
  m.def("use_gpu", detail::use_gpu, "device"_a);
  m.attr("mpiexec") = RIFFLE_MPIEXEC;
  m.attr("has_pypi_mpi") = RIFFLE_HAS_PYPI_MPI != 0;
  detail::set_interruption([] {
    heed_failures();
    return !is_exiting && is_interrupted();
  });
}

}  // namespace riffle::python
