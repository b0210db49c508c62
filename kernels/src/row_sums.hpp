#pragma once

#include "core/src/rows.hpp"
#include "kernels/src/lists/list_steps.hpp"
#include "kernels/src/operators.hpp"
#include "kernels/src/runs.hpp"

namespace riffle::detail {

/// Combines groups of a tensor's rows, each times a weight, into the rows of a dense matrix. 16-bit
/// floats are combined as `float`.
struct SumRows {
  struct Weights {
    /// The one that lies so many bytes from `data`.
    template <class At>
    RIFFLE_DETAIL_ANYWHERE double read(Index offset, At at) const {
      const std::byte* const weight = data + offset;
      return scalar == Scalar::float64   ? at(reinterpret_cast<const double*>(weight))
             : scalar == Scalar::float32 ? at(reinterpret_cast<const float*>(weight))
             : scalar == Scalar::half
                 ? static_cast<float>(at(reinterpret_cast<const Half*>(weight)))
                 : static_cast<float>(at(reinterpret_cast<const BFloat16*>(weight)));
    }

    std::byte* data;     ///< Null for ones.
    RowSpacing spacing;  ///< In bytes.
    RowList picks;       ///< Which weight each term has.
    Scalar scalar;
  };

  /// Makes it the source of the terms. It has its rows on axis 0.
  void read(const ConstTensor& tensor);

  std::byte* from;
  Index row_stride;  ///< In bytes.
  Runs runs;         ///< Of a row.
  Index columns;     ///< The numbers of a row.
  Scalar numbers;
  Op op;
  RowList rows;         ///< Of each term.
  RowList first_terms;  ///< Of each sum, and where the last one's end. Each has a term.
  Index sums;
  Weights weights;
  std::byte* to;
};

class HostEngine;

namespace host {
void sum_rows(const HostEngine& engine, const SumRows& job);
}

}  // namespace riffle::detail
