#pragma once

#include <riffle/tensor_list.hpp>

#include <vector>

#include "c/src/binding.hpp"

// From C's descriptors to tensors. `name` is that of the parameter, for messages.
namespace riffle::detail::c {

/// The two arguments of an operation, each of which is an array, a list of them, or null.
struct Lists {
  Lists(const riffle_array* inputs, const riffle_array* outputs);

  In in;
  Out out;
};

/// Throws if it is null.
const riffle_array* required(const char* name, const riffle_array* array);

Tensor one_array(const char* name, const riffle_array* array);
/// With their rows on axis 0.
Tensor positions_from(const riffle_array* array, const char* name = "positions");
/// With the same elements, and its last axis in front.
Tensor with_last_axis_first(const ConstTensor& tensor);

IndexList integers(const char* name, const riffle_array* array);
/// Positions or rows, as C++ counts them.
IndexList indices(const char* name, const riffle_array* array);
/// From a host array of `float` or `double`.
std::vector<double> reals(const char* name, const ConstTensor& tensor);
inline std::vector<double> reals(const char* name, const riffle_array* array) {
  return reals(name, one_array(name, array));
}

}  // namespace riffle::detail::c
