#include <riffle/detail/job.hpp>

#include "c/src/binding.hpp"

namespace riffle::detail::c {
namespace {

thread_local std::string last_message;

riffle_status keep(riffle_status status, const char* function, const char* message) noexcept try {
  last_message = function != nullptr ? message_of(function, message) : message;
  if (!error_in_recording())
    error_in_recording() = std::make_exception_ptr(InvalidArgument(last_message));
  return status;
} catch (const std::bad_alloc&) {
  last_message.clear();
  return status;
}

}  // namespace

std::exception_ptr& error_in_recording() {
  thread_local std::exception_ptr first;
  return first;
}

std::string message_of(const char* function, const char* reason) {
  return std::string(function) + ": " + reason + rank_of_caller();
}

riffle_status status_of_exception(const char* function) noexcept try {
  throw;
} catch (const Refusal& error) {
  return keep(RIFFLE_INVALID_ARGUMENT, function, error.what());
} catch (const InvalidArgument& error) {
  return keep(RIFFLE_INVALID_ARGUMENT, nullptr, error.what());
} catch (const Unsupported& error) {
  return keep(RIFFLE_UNSUPPORTED, nullptr, error.what());
} catch (const Mismatch& error) {
  return keep(RIFFLE_MISMATCH, nullptr, error.what());
} catch (const Timeout& error) {
  return keep(RIFFLE_TIMEOUT, nullptr, error.what());
} catch (const Error& error) {
  return keep(RIFFLE_TRANSPORT_ERROR, nullptr, error.what());
} catch (const std::bad_alloc&) {
  return keep(RIFFLE_TRANSPORT_ERROR, function, "out of host memory");
} catch (const std::exception& error) {
  return keep(RIFFLE_TRANSPORT_ERROR, function, error.what());
} catch (...) {
  return keep(RIFFLE_TRANSPORT_ERROR, function, "something was thrown that is no exception");
}

}  // namespace riffle::detail::c

const char* riffle_last_error() { return riffle::detail::c::last_message.c_str(); }

void riffle_abort(const char* message) {
  riffle::detail::end_job(message != nullptr ? message : "");
}

riffle_status riffle_count_from(int first) {
  return riffle::detail::c::guarded(__func__, [&] {
    if (first != 0 && first != 1) throw riffle::detail::c::Refusal("it takes 0 or 1");
    riffle::detail::first_index_of_caller() = first;
  });
}
