#include "python/src/binding.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>

namespace riffle::python {
namespace {

std::recursive_timed_mutex* library_mutex = nullptr;

}  // namespace

Hooks& hooks() {
  static auto& all = *new Hooks;
  return all;
}

void set_up_turns() {
  // A forked child gets a new mutex, since the old one may be held by a thread that it lacks.
  const auto renew = [] { library_mutex = new std::recursive_timed_mutex; };
  renew();
  pthread_atfork(nullptr, nullptr, renew);
}

bool is_interrupted() {
  const nb::gil_scoped_acquire gil;
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

std::unique_lock<std::recursive_timed_mutex> take_turn() {
  std::unique_lock turn(*library_mutex, std::try_to_lock);
  while (!turn && !turn.try_lock_for(std::chrono::milliseconds(50))) {
    if (is_interrupted()) throw Timeout("riffle: interrupted while another thread was in a call");
  }
  return turn;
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
    std::unique_ptr<nb::python_error>(static_cast<nb::python_error*>(pending))->restore();
    return -1;
  };
  Py_AddPendingCall(raise, new nb::python_error(std::move(error)));
}

}  // namespace riffle::python
