#pragma once

#include <riffle/tensor_list.hpp>

#include <functional>

#include "kernels/src/lists/list_engine.hpp"

namespace riffle::detail {

/// Checks that a tensor holds positions with that many axes. Throws `InvalidArgument`.
Positions positions_of(const ConstTensor& tensor, int axes);

/// For a call without a group that changes positions: checks them, waits for the caller's work on
/// the host, and calls `body`.
void change_positions(const Stream& stream, const Tensors& tensors,
                      const std::function<void(const ListEngine&)>& body);

}  // namespace riffle::detail
