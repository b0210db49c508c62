#pragma once

#include "kernels/src/engine.hpp"
#include "kernels/src/host/lines.hpp"

namespace riffle::detail::host {

/// Does the bytes of a copy from `begin` to `end` in blocks, if it is a box of narrow items in
/// short lines. Those would spend longer on starting each line than on its items. False if it is
/// not.
bool copy_in_blocks(const Copy& copy, Index begin, Index end, const LineKernels& kernels);

/// A copy that is one block.
struct WholeBlock {
  BlockKernel kernel = nullptr;  ///< Null if it is not.
  Index bytes = 0;
  Block block;
};
WholeBlock whole_block(const Copy& copy, const LineKernels& kernels);

}  // namespace riffle::detail::host
