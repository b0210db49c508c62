#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <sstream>

#include <riffle/detail/for_bindings.hpp>
#include <riffle/detail/job.hpp>
#include <riffle/error.hpp>
#include <riffle/group.hpp>
#include <riffle/task.hpp>

// What the files of the module share.
namespace riffle::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_layouts(nb::module_& m);
void bind_groups(nb::module_& m);
void bind_job(nb::module_& m);
void bind_prepared(nb::module_& m);
void bind_routes(nb::module_& m);
void bind_operations(nb::module_& m);

/// The functions of the package that the module calls. The package says what they do.
struct Hooks {
  nb::object ordinary_tensor;
  nb::object type_hash;
  nb::object stream_getter;
  nb::object free_cached_memory;
  nb::object new_array_type;
  nb::object facts_of;
  nb::object is_reraising;
};
/// They are never destroyed, since Python may be gone by then.
Hooks& hooks();

std::string mpi_version();

inline std::string words_for(nb::handle object) { return nb::str(object).c_str(); }

/// Throws an error that names the call and the rank.
template <class Kind = InvalidArgument, class... Parts>
[[noreturn]] void refuse(const char* call, const Parts&... parts) {
  std::ostringstream reason;
  (reason << ... << parts);
  throw Kind("riffle." + std::string(call) + ": " + reason.str() + detail::rank_of_caller());
}

/// Threads take turns in the library, which is all that `MPI_THREAD_SERIALIZED` allows.
class Turn {
 public:
  /// No thread waits for its turn while it holds the GIL, and a signal whose handler raises ends
  /// the wait.
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  /// Calls `drop` now if no other thread has the turn, and otherwise leaves it to that thread.
  static void now_or_later(std::function<void()> drop);
  static void set_up();
};

/// The message of the last error that this thread has had from within the library, which has then
/// told the other ranks of it wherever it should.
std::string& last_library_error();

/// Set where NCCL cannot keep Riffle's launches in order with those of PyTorch. A call on a GPU is
/// then never left pending, so that the current stream does that.
inline std::atomic<bool> orders_by_stream = false;

/// Runs Python's signal handlers, and says whether one has raised.
bool is_interrupted();
/// Whether objects are being dropped because an exception is leaving their scope.
bool is_unwinding();
/// For a destructor, which cannot raise: the main thread raises it at its next instruction.
void raise_later(nb::python_error error);

/// Whether the main script has ended, as by `sys.exit`, and its variables are being dropped.
bool is_script_over();
/// Tasks that were dropped then. They are waited for only if the job turns out to end well.
std::vector<Task>& left_over_tasks();

/// Set once Python has begun to shut down, if the job is to be finished after that.
inline std::atomic<bool> is_exiting = false;

template <class Body>
auto without_gil(const Body& body) try {
  const nb::gil_scoped_release release;
  const Turn turn;
  return body();
} catch (const Error& error) {
  last_library_error() = error.what();
  // A signal's handler has raised, which is what ended the wait.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  throw;
}

/// A handle whose last copy may wait, or call MPI, as it ends.
template <class Handle>
struct Held {
  explicit Held(Handle made) : handle(std::move(made)) {}
  /// For a copy of what that object holds, which is never the last, and so is quick to drop.
  Held(Handle copy, nb::handle its_original)
      : original(nb::borrow(its_original)), handle(std::move(copy)), owns(false) {}
  Held(Held&& other) noexcept
      : original(std::move(other.original)),
        handle(std::move(other.handle)),
        owns(std::exchange(other.owns, false)) {}
  ~Held() {
    if (!owns) return;
    if constexpr (std::is_same_v<Handle, Task>) {
      if (is_script_over()) {
        left_over_tasks().push_back(std::move(handle));
        return;
      }
    }
    if (detail::was_forked() || is_exiting) {
      keep_for_ever();
      return;
    }
    const bool is_raising = is_unwinding();
    const nb::error_scope keep_current_error;
    try {
      const bool is_task = std::is_same_v<Handle, Task>;
      if (!is_task || is_raising || hooks().is_reraising().is(Py_True)) {
        drop_without_waiting();
        return;
      }
      without_gil([&] { handle = Handle(); });
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
    } catch (nb::python_error& interruption) {
      keep_for_ever();
      raise_later(std::move(interruption));
    }
  }

  nb::object original;
  Handle handle;
  bool owns = true;

 private:
  /// A task that C++ unwinds past does not wait, which would hide the exception.
  void drop_without_waiting() {
    const nb::gil_scoped_release release;
    Turn::now_or_later([last = std::make_shared<Handle>(std::move(handle))] {
      try {
        const Handle unwound = std::move(*last);
        if constexpr (std::is_same_v<Handle, Task>) throw std::exception();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      }
    });
  }
  void keep_for_ever() { static_cast<void>(new Handle(std::move(handle))); }
};

using PyGroup = Held<Group>;

/// Keeps an array's memory alive for the library. Any thread may end this.
struct ArrayOwner final : detail::Owner {
  ~ArrayOwner() override {
    if (is_exiting || !keeper) return;  // Python may be gone.
    const nb::gil_scoped_acquire gil;
    keeper.dec_ref();
  }
  std::string label() const override { return {}; }
  nb::handle keeper;
};

/// The arrays of a call on a GPU, and the stream that was current for them.
struct QueuedArrays {
  /// Once that stream waits for the call. Their library hands their memory out again only to later
  /// work on it, so Riffle need not keep it until the GPU has got there.
  void let_go() {
    for (const auto& owner : std::exchange(owners, {})) std::exchange(owner->keeper, {}).dec_ref();
  }

  void* stream = nullptr;
  std::vector<std::shared_ptr<ArrayOwner>> owners;
};

struct PyTask {
  PyTask(Task pending, nb::object getter, QueuedArrays its_arrays = {})
      : task(std::move(pending)),
        current_stream(std::move(getter)),
        arrays(std::move(its_arrays)) {}
  bool test();
  void wait();

  Held<Task> task;
  /// If it is set, `wait` makes the stream that it returns wait for the data, and not the host.
  nb::object current_stream;
  QueuedArrays arrays;
};

inline Stream stream_from(nb::handle getter) { return Stream(PyLong_AsVoidPtr(getter().ptr())); }

template <class Class>
Class copy_of(const Class& object) {
  if constexpr (std::is_same_v<Class, PyGroup>) {
    return PyGroup(object.handle);
  } else {
    return object;
  }
}

/// Gives a class the attribute `_facts`, which the package makes from a copy of the object when it
/// is first read. `torch.compile` can read a descriptor of this kind, and no other that is in C++.
template <class Class>
nb::type_slots with_facts() {
  const auto get = [](PyObject* self, void* /*closure*/) noexcept -> PyObject* {
    try {
      const nb::dict attributes(nb::handle(self).attr("__dict__"));
      if (!attributes.contains("_kept_facts")) {
        attributes["_kept_facts"] =
            hooks().facts_of(copy_of(nb::cast<const Class&>(nb::handle(self))), attributes);
      }
      return nb::object(attributes["_kept_facts"]).release().ptr();
    } catch (nb::python_error& error) {
      error.restore();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  };
  static PyGetSetDef attributes[]{
      {"_facts", get, nullptr, nullptr, nullptr},
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr},
      {}};
  static PyType_Slot slots[]{{Py_tp_getset, static_cast<void*>(attributes)}, {}};
  return {slots};
}

/// A class whose objects may be arguments of a compiled function.
template <class Class>
nb::class_<Class> traceable_class(nb::module_& m, const char* name, const char* meaning) {
  return nb::class_<Class>(m, name, meaning, nb::dynamic_attr(), nb::is_weak_referenceable(),
                           with_facts<Class>());
}

}  // namespace riffle::python
