#pragma once

#include <memory>

#include "comm/src/stages/relay.hpp"
#include "comm/src/transport/transfer.hpp"

namespace riffle::detail {

/// Short legs as parcels. It gives them to the relay when a run begins, and unpacks those that the
/// relay has brought once the ranks have agreed. The legs must outlive it.
std::unique_ptr<Transfer> by_relay(Work& work, Relay& relay, const Legs& sends,
                                   const Legs& receives, Pool& pool);

}  // namespace riffle::detail
