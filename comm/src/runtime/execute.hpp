#pragma once

#include "comm/src/runtime/call/call.hpp"
#include "comm/src/runtime/call/request.hpp"
#include "comm/src/runtime/group/group_state.hpp"

namespace riffle::detail {

/// The one way in for every operation. `describe(Call&)` checks the arguments, records what ranks
/// must agree on, and plans; it sends and writes nothing. In the body of a `prepare`, that is all.
/// A plain call like an earlier one is not described again, and uses that one's schedule.
Task execute(const Group& group, const Request& request, void (*describe)(const void*, Call&),
             const void* context);

template <class Describe>
Task execute(const Group& group, const Request& request, const Describe& describe) {
  const auto call = [](const void* body, Call& c) { (*static_cast<const Describe*>(body))(c); };
  return execute(group, request, call, &describe);
}

}  // namespace riffle::detail
