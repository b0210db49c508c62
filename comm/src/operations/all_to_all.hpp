#pragma once

#include "comm/src/runtime/call/call.hpp"

namespace riffle::detail {

/// Checks, records and plans an all-to-all of equal parts, for a call that has named its tensors.
void describe_all_to_all(Call& call, const Arguments& arguments, int split_dim, int concat_dim);

}  // namespace riffle::detail
