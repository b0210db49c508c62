#include <riffle/task.hpp>

#include <cstdio>

#include "comm/src/runtime/group/group_state.hpp"
#include "comm/src/runtime/run/completion.hpp"
#include "comm/src/system/backoff.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle {

using namespace detail;

Task Access::task(std::shared_ptr<GroupState> group, std::shared_ptr<Completion> completion) {
  Task task;
  task.group_ = std::move(group);
  task.completion_ = std::move(completion);
  task.exceptions_at_start_ = std::uncaught_exceptions();
  return task;
}

Task& Task::operator=(Task&& other) noexcept {
  Task old;
  for (Task* from : {this, &other}) {
    Task& to = from == this ? old : *this;
    to.group_ = std::move(from->group_);
    to.completion_ = std::move(from->completion_);
    to.exceptions_at_start_ = from->exceptions_at_start_;
  }
  return *this;
}

Task::~Task() {
  if (!completion_) return;
  if (is_forked_child) {
    // Destroying the completion would act on the parent's group, so the child keeps it for ever.
    static_cast<void>(new std::shared_ptr(std::move(completion_)));
    return;
  }
  completion_->release_tensors();
  if (group_->failure) return;
  const bool unwinding = std::uncaught_exceptions() > exceptions_at_start_;
  try {
    if (!unwinding && mpi_is_running()) {
      wait();
    } else if (!mpi_is_running() || !completion_->advance_without_waiting()) {
      group_->fail(std::make_exception_ptr(TransportError(
          completion_->context() + ": the task was dropped while pending, and could not wait")));
    }
  } catch (const std::exception& error) {
    // The interruption itself is on its way to the program.
    if (const auto is_interrupted = interruption.load();
        is_interrupted != nullptr && is_interrupted())
      return;
    std::fprintf(stderr, "%s\n", error.what());
    group_->failure.mark_swallowed();
  }
}

void Task::forget() {
  if (completion_) completion_->release_tensors();
  completion_.reset();
  group_.reset();
}

bool Task::test() {
  if (completion_) require_own_process("Task::test");
  if (completion_ && !completion_->test()) return false;
  forget();
  return true;
}

void Task::wait() {
  if (!completion_) return;
  require_own_process("Task::wait");
  completion_->wait();
  forget();
}

void Task::wait(const Stream& stream) {
  if (!completion_) return;
  require_own_process("Task::wait");
  if (stream.fields().on_device) {
    try {
      const DeviceGuard guard(group_->device.ordinal);
      usable_stream(stream);
    } catch (...) {
      rethrow_with(completion_->context());
    }
  }
  completion_->wait(stream);
  forget();
}

}  // namespace riffle
