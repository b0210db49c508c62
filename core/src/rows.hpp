#pragma once

#include <algorithm>

#include <riffle/half.hpp>
#include <riffle/tensor.hpp>

// The rows of a tensor, which lie along its first axis or in the blocks of `blocked_rows`.
namespace riffle::detail {

/// Where each row starts, in the units of the strides.
struct RowSpacing {
  RIFFLE_DETAIL_ANYWHERE Index start_of(Index row) const {
    if (lanes == 0) return row * row_stride;
    return (first + row) / lanes * block_stride + (first + row) % lanes * row_stride;
  }

  Index row_stride;
  Index lanes;  ///< The rows of a block, or 0 if there are no blocks.
  Index block_stride;
  Index first;  ///< How many rows of the blocks come before row 0.
};

/// With strides of `unit` for each element.
inline RowSpacing spacing_of(const ConstTensor& tensor, Index unit = 1) {
  if (!tensor.is_blocked()) return {tensor.stride(0) * unit, 0, 0, 0};
  const Index first = tensor.size() > 0 ? tensor.offset() / (tensor.size() / tensor.rows()) : 0;
  return {tensor.stride(1) * unit, tensor.extent(1), tensor.stride(0) * unit, first};
}

/// Where each element of a tensor with one or two axes starts, in bytes and in row-major order.
inline RowSpacing spacing_of_entries(const ConstTensor& tensor) {
  const Index size = tensor.type().size;
  if (tensor.rank() == 1) return {tensor.stride(0) * size, 0, 0, 0};
  return {tensor.stride(1) * size, tensor.extent(1), tensor.stride(0) * size, 0};
}

/// A blocked tensor's components, after one axis of `extent` positions that are an element apart.
inline ConstTensor with_one_row_axis(const ConstTensor& blocked, Index extent) {
  TensorFields fields = blocked.fields();
  for (auto* values : {&fields.extents, &fields.strides}) {
    std::copy(values->begin() + 1, values->end(), values->begin());
  }
  --fields.rank;
  fields.extents[0] = extent;
  fields.strides[0] = 1;
  fields.layout = Layout::strided;
  return ConstTensor(std::move(fields));
}

/// The shape that a tensor stands for. The result is for checks, and cannot be read.
inline ConstTensor shaped_as_rows(const ConstTensor& tensor) {
  return tensor.is_blocked() ? with_one_row_axis(tensor, tensor.rows()) : tensor;
}

/// A tensor in which row i of a blocked one is row `spacing_of(blocked).start_of(i)`.
inline ConstTensor with_a_row_at_each_element(const ConstTensor& blocked) {
  if (blocked.size() == 0) return shaped_as_rows(blocked);
  return with_one_row_axis(blocked, (blocked.extent(0) - 1) * blocked.stride(0) +
                                        (blocked.extent(1) - 1) * blocked.stride(1) + 1);
}

/// `count` of a tensor's rows, from `first` on. Unless it is blocked, they lie along `axis`.
inline ConstTensor some_rows(const ConstTensor& tensor, int axis, Index first, Index count) {
  TensorFields fields = tensor.fields();
  if (tensor.is_blocked()) {
    return blocked_rows(ConstTensor(std::move(fields)), count, spacing_of(tensor).first + first);
  }
  if (count > 0 && tensor.size() > 0) {
    fields.data =
        static_cast<const std::byte*>(fields.data) + first * tensor.stride(axis) * fields.type.size;
  }
  fields.extents[axis] = count;
  return ConstTensor(std::move(fields));
}

}  // namespace riffle::detail
