#pragma once

#include <algorithm>

#include <riffle/tensor.hpp>

// The same elements of a whole tensor, with its axes rearranged.
namespace riffle::detail {

inline ConstTensor with_axis_first(const ConstTensor& tensor, int axis) {
  TensorFields fields = tensor.fields();
  for (auto* values : {&fields.extents, &fields.strides}) {
    std::rotate(values->begin(), values->begin() + axis, values->begin() + axis + 1);
  }
  return ConstTensor(std::move(fields));
}

/// The new axis has extent 1. The tensor has fewer than `max_rank` axes.
inline ConstTensor with_new_axis(const ConstTensor& tensor, int axis) {
  TensorFields fields = tensor.fields();
  for (auto* values : {&fields.extents, &fields.strides}) {
    std::copy_backward(values->begin() + axis, values->end() - 1, values->end());
    (*values)[axis] = 1;
  }
  // With one axis it had no order of its own, and must not gain one.
  if (++fields.rank <= 2) fields.layout = Layout::strided;
  return ConstTensor(std::move(fields));
}

}  // namespace riffle::detail
