// The module riffle._core: errors, enumerations, and the start and end of a job.
#include <sys/mman.h>

#include <cstdlib>

#include <riffle/grid.hpp>
#include <riffle/job.hpp>
#include <riffle/point_to_point.hpp>
#include <riffle/sharding.hpp>
#include <riffle/version.hpp>

#include "mpiexec.hpp"
#include "python/src/binding.hpp"

namespace riffle::python {
namespace {

void bind_errors(nb::module_& m) {
  const auto add = [](nb::handle error, const char* meaning) { error.attr("__doc__") = meaning; };
  const nb::exception<Error> base(m, "Error", PyExc_RuntimeError);
  add(base, "The base of everything that Riffle raises.");
  add(nb::exception<InvalidArgument>(m, "InvalidArgument", base),
      "A call was wrong on its face. Nothing was sent or written.");
  add(nb::exception<Mismatch>(m, "Mismatch", base), "Ranks disagree about a call.");
  add(nb::exception<Timeout>(m, "Timeout", base),
      "A call made no progress for the group's timeout.");
  add(nb::exception<Unsupported>(m, "Unsupported", base),
      "This build or back end cannot do what was asked. Nothing was sent or written.");
  add(nb::exception<TransportError>(m, "TransportError", base),
      "MPI, NCCL or the GPU failed, memory ran out, or the group had already failed.");
}

/// The names are those of the values 0, 1, 2, ...
template <class Enum>
void bind_enum(nb::module_& m, const char* name, const char* meaning,
               std::initializer_list<const char*> names) {
  nb::enum_<Enum> type(m, name, meaning);
  int value = 0;
  for (const char* const value_name : names) type.value(value_name, static_cast<Enum>(value++));
}

using Job = Held<std::unique_ptr<detail::Job>>;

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
      detail::end_job(("it exited with status " + std::to_string(status)).c_str(), status);
    }
    try {
      detail::set_interruption(nullptr);
      finish(*static_cast<detail::Job*>(unfinished));
      stop_mpi();
    } catch (const std::exception& error) {
      detail::end_job(error.what());
    }
  };
  on_exit(at_exit, job.handle.release());
  is_exiting = true;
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
  m.def("end_job", [](const nb::bytes& reason) { detail::end_job(reason.c_str()); }, "reason"_a);
  m.def("was_forked", detail::was_forked);
  m.def("has_launcher", [] { return detail::find_launcher().has_value(); });
  m.def("gpu_count", detail::gpu_count);
  m.attr("mpiexec") = RIFFLE_MPIEXEC;
  detail::set_interruption(is_interrupted);
}

/// The first touch of each page of a new result would otherwise take longer than the call.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20;
  const std::uintptr_t first = (address + huge_page - 1) / huge_page * huge_page;
  if (first + huge_page > address + bytes) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  madvise(reinterpret_cast<void*>(first), address + bytes - first,
          MADV_HUGEPAGE);  // It may be refused.
}

}  // namespace
}  // namespace riffle::python

NB_MODULE(_core, m) {  // NOLINT(performance-unnecessary-value-param)
  using namespace riffle;
  using namespace riffle::python;
  // A call that has failed keeps its arrays and its group for good, and nanobind would report
  // those.
  nb::set_leak_warnings(false);
  m.attr("version") =
      nb::str("{}.{}.{}").format(RIFFLE_VERSION_MAJOR, RIFFLE_VERSION_MINOR, RIFFLE_VERSION_PATCH);
  m.attr("no_rank") = no_rank;
  set_up_turns();
  bind_errors(m);
  bind_enum<Op>(m, "Op", "How a reduction combines the ranks' values.",
                {"sum", "prod", "min", "max", "avg"});
  bind_enum<Combine>(m, "Combine", "What is done with a row or a ghost cell that returns.",
                     {"add", "replace", "min", "max"});
  bind_enum<Stencil>(m, "Stencil", "Whether a halo call covers all ghosts, or those across a face.",
                     {"box", "star"});
  bind_enum<Remainder>(m, "Remainder", "How a zigzag cuts a length that its chunks do not divide.",
                       {"spread", "tail", "pad", "rotate"});
  bind_enum<Memory>(m, "Memory", "Where an array's elements are.", {"host", "device"});
  bind_enum<Transport>(m, "Transport", "Which paths a group may take.",
                       {"automatic", "messages", "staged", "gpu_aware", "nccl"});
  m.def("advise_huge_pages", advise_huge_pages, "address"_a, "bytes"_a);
  bind_groups(m);
  bind_job(m);
  bind_layouts(m);
  bind_routes(m);
  bind_operations(m);
}
