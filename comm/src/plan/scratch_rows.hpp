#pragma once

#include <riffle/tensor_list.hpp>

#include "core/src/arithmetic.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// For each tensor of a list, a dense matrix in which rows can arrive before they are combined.
struct ScratchRows {
  /// A matrix has `rows` rows, each of which is one of `parts` equal parts of its tensor.
  ScratchRows(const Tensors& like, Index rows, Index parts, Pool& pool) {
    const auto columns = [&](const ConstTensor& t) { return t.size() / std::max<Index>(parts, 1); };
    const auto bytes = [&](const ConstTensor& t) {
      return round_up(checked_product(rows, columns(t) * t.type().size), 256);
    };
    Index total = 0;
    for (const ConstTensor& tensor : like) total = checked_sum(total, bytes(tensor));
    lease = pool.lease(total);
    const std::byte* at = lease.data();
    for (const ConstTensor& t : like) {
      tensors.push_back(ConstTensor(TensorFields{at,
                                                 t.type(),
                                                 t.memory(),
                                                 Layout::right,
                                                 2,
                                                 {rows, columns(t)},
                                                 {columns(t), 1},
                                                 {},
                                                 t.numbers()}));
      at += bytes(t);
    }
  }

  Pool::Lease lease;
  Tensors tensors;
};

}  // namespace riffle::detail
