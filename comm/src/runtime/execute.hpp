#pragma once

#include <functional>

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

/// For a blocking collective that is always the same call, on memory of the library's own. The
/// first time is as `execute`, and leaves the schedule in `kept` for later ones. `fill(inputs)`
/// always runs. Returns the outputs.
const Tensors& execute_kept(const Group& group, Operation operation,
                            std::shared_ptr<KeptCall>& kept, void (*describe)(Call&),
                            const std::function<void(const Tensors&)>& fill);

}  // namespace riffle::detail
