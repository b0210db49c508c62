#pragma once

#include "comm/src/runtime/call.hpp"
#include "comm/src/runtime/group_state.hpp"

namespace riffle::detail {

/// The one way in for every operation. `describe(Call&)` checks the arguments, records what ranks
/// must agree on, and plans; it sends and writes nothing. In the body of a `prepare`, that is all.
Task execute(const Group& group, Operation operation, void (*describe)(const void*, Call&),
             const void* context);

template <class Describe>
Task execute(const Group& group, Operation operation, const Describe& describe) {
  const auto call = [](const void* body, Call& c) { (*static_cast<const Describe*>(body))(c); };
  return execute(group, operation, call, &describe);
}

}  // namespace riffle::detail
