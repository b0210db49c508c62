#pragma once

#include <exception>

#include "comm/src/executor/flight.hpp"

namespace riffle::detail {

/// Compares a call among its ranks before any data moves. `refusal` is what this rank's own checks
/// threw, if anything. If something is wrong, every rank throws the same error and the group stays
/// usable. Where only one side of a point-to-point call is wrong, takes that side out of the plan
/// and returns the error instead.
std::exception_ptr compare_first(Flight& flight, const std::exception_ptr& refusal);

}  // namespace riffle::detail
