#pragma once

#include <initializer_list>
#include <type_traits>
#include <vector>

#include <riffle/recycling.hpp>
#include <riffle/tensor.hpp>

namespace riffle {
namespace detail {

using Tensors = std::vector<ConstTensor, Recycling<ConstTensor>>;

/// One tensor, a braced list of any mix of them, or a vector of them.
template <class Element>
class TensorList {
  template <class T>
  using IfElement = std::enable_if_t<std::is_convertible_v<const T&, Element>, int>;

 public:
  TensorList() = default;

  TensorList(std::initializer_list<Element> tensors) : list_(tensors.begin(), tensors.end()) {}

  template <class T, IfElement<T> = 0>
  TensorList(const T& tensor) {
    list_.emplace_back(tensor);
  }

  template <class T, IfElement<T> = 0>
  TensorList(const std::vector<T>& tensors) : list_(tensors.begin(), tensors.end()) {}

  const Tensors& list() const { return list_; }

  /// The same as a standard vector, which the first call makes.
  const std::vector<ConstTensor>& tensors() const {
    if (vector_.size() != list_.size()) vector_.assign(list_.begin(), list_.end());
    return vector_;
  }

 private:
  Tensors list_;
  mutable std::vector<ConstTensor> vector_;
};

}  // namespace detail

/// The tensors that a call reads.
using In = detail::TensorList<ConstTensor>;

/// The tensors that a call writes. A View of const does not convert.
using Out = detail::TensorList<Tensor>;

}  // namespace riffle
