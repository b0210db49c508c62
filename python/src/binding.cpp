#include "python/src/binding.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>

namespace riffle::python {
namespace {

struct Turns {
  std::recursive_timed_mutex library;
  std::mutex mutex;  ///< For the drops that are left to whoever has the turn.
  std::vector<std::function<void()>> drops;
  std::atomic<bool> has_drops = false;
};
Turns* turns = nullptr;

/// Whether Python has left the main script, and has begun to end its threads.
bool is_shutting_down() {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  if (!frame) return true;
  while (!frame.attr("f_back").is_none()) frame = frame.attr("f_back");
  return frame.attr("f_globals").attr("get")("__name__").equal(nb::str("threading"));
}

}  // namespace

Hooks& hooks() {
  static auto& all = *new Hooks;
  return all;
}

void Turn::set_up() {
  // A forked child gets a new mutex, since the old one may be held by a thread that it lacks.
  const auto renew = [] { turns = new Turns; };
  renew();
  pthread_atfork(nullptr, nullptr, renew);
}

bool is_interrupted() {
  const nb::gil_scoped_acquire gil;
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

Turn::Turn() {
  if (turns->library.try_lock()) return;
  while (!turns->library.try_lock_for(std::chrono::milliseconds(50))) {
    if (is_interrupted()) throw Timeout("riffle: interrupted while another thread was in a call");
  }
}

Turn::~Turn() {
  while (turns->has_drops.load(std::memory_order_relaxed) && turns->has_drops.exchange(false)) {
    std::unique_lock lock(turns->mutex);
    const std::vector<std::function<void()>> drops = std::exchange(turns->drops, {});
    lock.unlock();
    for (const auto& drop : drops) drop();
  }
  turns->library.unlock();
}

void Turn::now_or_later(std::function<void()> drop) {
  if (const std::unique_lock turn(turns->library, std::try_to_lock); turn) return drop();
  const std::lock_guard lock(turns->mutex);
  turns->drops.push_back(std::move(drop));
  turns->has_drops = true;
}

std::string& last_library_error() {
  thread_local std::string message;
  return message;
}

bool is_unwinding() {
  return PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_GeneratorExit) == 0 &&
         PyErr_ExceptionMatches(PyExc_StopIteration) == 0;
}

bool is_script_over() { return PyEval_GetFrame() == nullptr && gettid() == getpid(); }

std::vector<Task>& left_over_tasks() {
  static auto& tasks = *new std::vector<Task>;
  return tasks;
}

void raise_later(nb::python_error error) {
  const auto raise = [](void* pending) {
    const std::unique_ptr<nb::python_error> owed(static_cast<nb::python_error*>(pending));
    // There Python would ignore it, and the job would seem to have ended well.
    if (is_shutting_down()) {
      nb::module_::import_("sys").attr("excepthook")(owed->type(), owed->value(), nb::none());
      detail::end_job(nb::type_name(owed->type()).c_str());
    }
    owed->restore();
    return -1;
  };
  Py_AddPendingCall(raise, new nb::python_error(std::move(error)));
}

}  // namespace riffle::python
