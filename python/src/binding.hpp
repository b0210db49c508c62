#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <sstream>

#include <riffle/error.hpp>
#include <riffle/group.hpp>

// What the files of the module share.
namespace riffle::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_layouts(nb::module_& m);
void bind_groups(nb::module_& m);
void bind_routes(nb::module_& m);
void bind_operations(nb::module_& m);

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw InvalidArgument(message.str());
}

/// Threads take turns in the library, which is all that `MPI_THREAD_SERIALIZED` allows. No thread
/// waits for its turn while it holds the GIL.
inline std::recursive_mutex& library_mutex() {
  static auto& mutex = *new std::recursive_mutex;
  return mutex;
}

template <class Body>
auto without_gil(const Body& body) try {
  const nb::gil_scoped_release release;
  const std::lock_guard lock(library_mutex());
  return body();
} catch (const Error&) {
  // A signal's handler has raised, which is what ended the wait.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  throw;
}

/// A handle whose last copy may wait, or call MPI, as it ends.
template <class Handle>
struct Held {
  explicit Held(Handle made) : handle(std::move(made)) {}
  Held(Held&& other) noexcept
      : handle(std::move(other.handle)), owns(std::exchange(other.owns, false)) {}
  ~Held() {
    if (!owns) return;
    const nb::error_scope keep_current_error;
    without_gil([&] { handle = Handle(); });
  }

  Handle handle;
  bool owns = true;
};

using PyGroup = Held<Group>;

}  // namespace riffle::python
