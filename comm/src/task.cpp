#include <riffle/task.hpp>

#include <cstdio>

#include "comm/src/executor/flight.hpp"

namespace riffle {

using namespace detail;

Task Access::task(std::shared_ptr<GroupState> group, std::shared_ptr<Flight> flight) {
  Task task;
  task.group_ = std::move(group);
  task.flight_ = std::move(flight);
  task.exceptions_at_start_ = std::uncaught_exceptions();
  return task;
}

Task& Task::operator=(Task&& other) noexcept {
  Task old;
  for (Task* from : {this, &other}) {
    Task& to = from == this ? old : *this;
    to.group_ = std::move(from->group_);
    to.flight_ = std::move(from->flight_);
    to.exceptions_at_start_ = from->exceptions_at_start_;
  }
  return *this;
}

Task::~Task() {
  if (!flight_ || group_->failure) return;
  const bool unwinding = std::uncaught_exceptions() > exceptions_at_start_;
  try {
    if (!unwinding && mpi_is_running()) {
      wait();
    } else if (!mpi_is_running() || !flight_->advance_without_waiting()) {
      group_->fail(std::make_exception_ptr(TransportError(
          flight_->context() + ": the task was dropped while pending, and could not wait")));
      group_->failure_seen = true;
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    group_->failure_seen = false;
    ++unseen_failures();
  }
}

void Task::forget() {
  flight_.reset();
  group_.reset();
}

bool Task::test() {
  if (flight_ && !flight_->test()) return false;
  forget();
  return true;
}

void Task::wait() {
  if (flight_) flight_->wait();
  forget();
}

void Task::wait(const Stream& stream) {
  if (flight_ && !flight_->hand_over(stream)) flight_->wait();
  forget();
}

}  // namespace riffle
