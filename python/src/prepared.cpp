// Prepared calls.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <riffle/detail/for_bindings.hpp>
#include <riffle/prepared.hpp>

#include "python/src/arrays.hpp"

namespace riffle::python {
namespace {

struct PyPrepared {
  /// Checks the arrays, and has the calls follow the stream that is now current for them.
  Arrays get_ready(const char* name) const {
    Arrays now(name);
    for (const PreparedArray& array : arrays) {
      if (array.may_move) now.require_unmoved(array);
    }
    if (now.device() >= 0) without_gil([&] { detail::follow(calls.handle, now.stream()); });
    return now;
  }

  void run() const {
    const Arrays now = get_ready("Prepared.run");
    const bool has_stream = now.current_stream().is_valid();
    without_gil([&] {
      const Prepared& prepared = calls.handle;
      if (has_stream && is_capturing(now)) {
        prepared.enqueue(now.stream());
      } else if (has_stream && can_queue && prepared.can_enqueue()) {
        prepared.start().wait(now.stream());
      } else {
        prepared.run();
      }
    });
  }

  PyTask start() const {
    const Arrays now = get_ready("Prepared.start");
    PyTask task(without_gil([&] { return calls.handle.start(); }), now.current_stream());
    if (orders_by_stream && can_queue && now.device() >= 0) task.wait();
    return task;
  }

  static bool is_capturing(const Arrays& now) {
    return detail::is_capturing(now.stream(), now.device());
  }

  Held<Prepared> calls;
  std::vector<PreparedArray> arrays;
  bool can_queue;
};

PyPrepared record(const PyGroup& group, const nb::callable& body) {
  std::vector<PreparedArray> arrays;
  Prepared calls = without_gil([&] {
    return prepare(group.handle, [&](const Group& recording) {
      const nb::gil_scoped_acquire gil;
      const Arrays::Noting noting(arrays);
      body(PyGroup(recording));
    });
  });
  return {Held<Prepared>(std::move(calls)), std::move(arrays), detail::can_queue(group.handle)};
}

}  // namespace

void bind_prepared(nb::module_& m) {
  nb::class_<PyPrepared>(m, "Prepared")
      .def("run", &PyPrepared::run)
      .def("start", &PyPrepared::start)
      .def(
          "arrays",
          [](const PyPrepared& prepared) {
            std::vector<std::tuple<nb::object, bool, Py_ssize_t>> arrays;
            arrays.reserve(prepared.arrays.size());
            for (const PreparedArray& a : prepared.arrays)
              arrays.emplace_back(a.array, a.is_written, a.references);
            return arrays;
          },
          "Each of its arrays, whether a run writes it, and how many references this has to it.");
  m.def("prepare", record, "group"_a, "body"_a,
        nb::sig("def prepare(group: Group, body: collections.abc.Callable[[Group], object]) -> "
                "Prepared"));
}

}  // namespace riffle::python
