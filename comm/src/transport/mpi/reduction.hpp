#pragma once

#include <cstddef>

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

// What MPI's reductions lack: 16-bit floats, and averages.
namespace riffle::detail {

void widen(Scalar short_float, const std::byte* from, std::byte* floats, Index count);
void narrow(Scalar short_float, const std::byte* floats, std::byte* to, Index count);
/// For `float32` or `float64`.
void divide(Scalar scalar, std::byte* values, Index count, int divisor);

}  // namespace riffle::detail
