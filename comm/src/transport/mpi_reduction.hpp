#pragma once

#include <riffle/element_type.hpp>
#include <riffle/types.hpp>

#include "comm/src/group_state.hpp"

namespace riffle::detail {

struct MpiReduction {
  MPI_Datatype type;
  MPI_Op op;
};

/// How to reduce a real type over MPI. `avg` sums, and 16-bit floats travel as `float`.
MpiReduction mpi_reduction(GroupState& group, Scalar scalar, Op op);

void widen(Scalar short_float, const std::byte* from, std::byte* floats, Index count);
void narrow(Scalar short_float, const std::byte* floats, std::byte* to, Index count);
/// For `float32` or `float64`.
void divide(Scalar scalar, std::byte* values, Index count, int divisor);

}  // namespace riffle::detail
