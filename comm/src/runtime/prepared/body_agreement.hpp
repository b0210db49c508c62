#pragma once

#include "comm/src/runtime/prepared/prepared_calls.hpp"

namespace riffle::detail {

/// What the ranks of a call have settled about it.
struct Agreed {
  std::shared_ptr<Call> call;
  std::optional<TensorOrders> senders_orders;
};

/// Collective. Compares the calls of the ranks' bodies, and numbers them. If any rank's body is
/// wrong, all ranks throw, and the group goes on working. Point-to-point calls come first.
std::vector<Agreed> agree_on_body(const Group& group, const Recording& recording);

}  // namespace riffle::detail
