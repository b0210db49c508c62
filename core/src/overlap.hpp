#pragma once

#include <riffle/tensor.hpp>

namespace riffle::detail {

/// True only if two tensors certainly share an element. Interleaved subviews of one View, whose
/// address ranges cross, do not. It finds every overlap of two dense tensors, and of two subviews
/// where either's first or last element lies in the other.
bool provably_overlap(const ConstTensor& a, const ConstTensor& b);

/// True only if two indices of a tensor certainly name the same element.
bool provably_repeats(const ConstTensor& tensor);

}  // namespace riffle::detail
