// Groups and tasks.
#include <nanobind/stl/pair.h>

#include <riffle/detail/for_bindings.hpp>

#include "python/src/binding.hpp"

namespace riffle::python {
namespace {

nb::module_ mpi4py() {
  nb::module_ mpi = nb::module_::import_("mpi4py.MPI");
  const auto first_line = [](const std::string& text) {
    return text.substr(0, text.find_first_of({",\n\0", 3}));
  };
  const std::string own = first_line(mpi_version());
  const std::string theirs = first_line(nb::cast<std::string>(mpi.attr("Get_library_version")()));
  if (own == theirs) return mpi;
  refuse<Unsupported>("Group", "mpi4py uses \"", theirs, "\", but Riffle was built with \"", own,
                      "\"; build them with the same MPI");
}

void make_group(PyGroup* self, nb::handle comm, std::optional<Transport> transport,
                std::optional<double> timeout, std::optional<bool> checked, bool host_only) {
  if (!nb::hasattr(comm, "py2f") || !nb::isinstance(comm, mpi4py().attr("Comm"))) {
    refuse("Group", "it takes a communicator of mpi4py's, and not ", nb::inst_name(comm).c_str(),
           "; riffle.world() is the group of all ranks");
  }
  GroupOptions options{transport, std::nullopt, checked, host_only};
  if (timeout) options.timeout = Seconds(*timeout);
  const auto handle = nb::cast<int>(comm.attr("py2f")());
  new (self) PyGroup(without_gil([&] {
    detail::require_whole_world();
    return Group(detail::comm_from_handle(handle), options);
  }));
}

void bind_group(nb::module_& m) {
  using Origin = std::pair<std::uint64_t, std::vector<int>>;
  traceable_class<PyGroup>(m, "Group",
                           "Ranks that make calls together. Copies share their connections.")
      .def("__init__", make_group, "comm"_a, nb::kw_only(), "transport"_a.noconvert() = nb::none(),
           "timeout"_a = nb::none(), "checked"_a = nb::none(), "host_only"_a = false,
           "Collective. Works on duplicates of an mpi4py communicator, and uses the current GPU.")
      .def_prop_ro(
          "rank", [](const PyGroup& g) { return g.handle.rank(); }, "This rank.")
      .def_prop_ro(
          "size", [](const PyGroup& g) { return g.handle.size(); }, "The number of ranks.")
      .def_prop_ro(
          "local_rank", [](const PyGroup& g) { return g.handle.local_rank(); },
          "The rank among the group's ranks on this node.")
      .def_prop_ro(
          "device", [](const PyGroup& g) { return g.handle.device(); },
          "The index of the group's GPU, or -1.")
      .def(
          "comm",
          [](const PyGroup& g) {
            return mpi4py().attr("Intracomm").attr("f2py")(detail::handle_of(g.handle.comm()));
          },
          nb::sig("def comm(self) -> typing.Any"),
          "An mpi4py communicator of the same ranks, which lasts as long as the group. Do not free "
          "it.")
      .def(
          "backend", [](const PyGroup& g, Memory memory) { return g.handle.backend(memory); },
          "memory"_a.noconvert() = Memory::host, "The path that calls on that memory take.")
      .def(
          "recent_calls",
          [](const PyGroup& g) { return without_gil([&] { return g.handle.recent_calls(); }); },
          "This rank's last calls, one to a line.")
      .def(
          "buffer_bytes",
          [](const PyGroup& g) { return without_gil([&] { return g.handle.buffer_bytes(); }); },
          "The bytes of staging memory that it holds.")
      .def(
          "release_buffers",
          [](const PyGroup& g) { without_gil([&] { g.handle.release_buffers(); }); },
          "Frees the staging memory that nothing is using.")
      .def(
          "split",
          [](const PyGroup& g, int color, int key) -> std::optional<PyGroup> {
            Group part = without_gil([&] { return g.handle.split(color, key); });
            if (!part) return std::nullopt;
            return PyGroup(std::move(part));
          },
          "color"_a, "key"_a = 0,
          "Collective. Ranks of one color form a group, in order of key. A negative color gives "
          "None.")
      .def(
          "with_timeout",
          [](const PyGroup& g, double seconds) {
            return PyGroup(g.handle.with_timeout(Seconds(seconds)));
          },
          "seconds"_a, "A copy whose calls raise Timeout after that long without progress.")
      .def(
          "checked", [](const PyGroup& g) { return PyGroup(g.handle.checked()); },
          "A copy on which ranks compare a whole call before data moves, and all raise the same "
          "error.")
      .def(
          "_share_refusal",
          [](const PyGroup& g, const std::string& reason, bool is_building,
             std::optional<std::pair<int, int>> peers) {
            using Call = detail::RefusedCall;
            if (reason == last_library_error()) return;
            const Call call = peers ? Call{Call::message, peers->first, peers->second}
                                    : Call{is_building ? Call::building : Call::collective};
            without_gil([&] { detail::share_refusal(g.handle, call, reason); });
          },
          "reason"_a, "is_building"_a, "peers"_a.none())
      .def("_last_call", [](const PyGroup& g) { return detail::last_call(g.handle); })
      .def("_last_messages",
           [](const PyGroup& g, int to, int from) {
             return without_gil([&] { return detail::last_messages(g.handle, to, from); });
           })
      .def("_for_derivative",
           [](nb::pointer_and_handle<PyGroup> g, const Origin& outgoing, const Origin& incoming,
              bool of_message, bool is_tangent) {
             return PyGroup(
                 detail::for_derivative(g.p->handle, {outgoing.first, outgoing.second},
                                        {incoming.first, incoming.second}, of_message, is_tangent),
                 g.h);
           })
      .def("_for_adjoint_of",
           [](nb::pointer_and_handle<PyGroup> g, std::uint64_t call_on_one_tensor) {
             const detail::Origin origin{call_on_one_tensor, {0}};
             return PyGroup(detail::for_derivative(g.p->handle, origin, origin, false, false), g.h);
           })
      .def("_is_same",
           [](const PyGroup& a, const PyGroup& b) {
             return a.handle && a.handle.comm() == b.handle.comm();
           })
      .def_static("_empty", [] { return PyGroup(Group()); })
      .def("_subgroup",
           [](const PyGroup& g, const std::vector<int>& ranks) {
             return PyGroup(without_gil([&] { return detail::subgroup(g.handle, ranks); }));
           })
      .def("__repr__", [](const PyGroup& g) {
        if (!g.handle) return nb::str("<riffle.Group: empty>");
        return nb::str("<riffle.Group: rank {} of {}>").format(g.handle.rank(), g.handle.size());
      });
}

}  // namespace

bool PyTask::test() {
  task.owns = task.owns && !without_gil([&] { return task.handle.test(); });
  return !task.owns;
}

void PyTask::wait() {
  if (current_stream) {
    const Stream stream = stream_from(current_stream);
    without_gil([&] { task.handle.wait(stream); });
    if (stream.fields().native == arrays.stream) arrays.let_go();
  } else {
    without_gil([&] { task.handle.wait(); });
  }
  task.owns = false;
}

void bind_groups(nb::module_& m) {
  bind_group(m);
  nb::class_<PyTask>(m, "Task").def("test", &PyTask::test).def("wait", &PyTask::wait);
}

}  // namespace riffle::python
