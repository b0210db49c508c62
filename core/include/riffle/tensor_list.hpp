#pragma once

#include <initializer_list>
#include <type_traits>
#include <vector>

#include <riffle/tensor.hpp>

namespace riffle {
namespace detail {

/// One tensor, a braced list of any mix of them, or a vector of them.
template <class Element>
class TensorList {
  template <class T>
  using IfElement = std::enable_if_t<std::is_convertible_v<const T&, Element>, int>;

 public:
  TensorList() = default;

  TensorList(std::initializer_list<Element> tensors) : tensors_(tensors.begin(), tensors.end()) {}

  template <class T, IfElement<T> = 0>
  TensorList(const T& tensor) {
    tensors_.emplace_back(tensor);
  }

  template <class T, IfElement<T> = 0>
  TensorList(const std::vector<T>& tensors) : tensors_(tensors.begin(), tensors.end()) {}

  const std::vector<ConstTensor>& tensors() const { return tensors_; }

 private:
  std::vector<ConstTensor> tensors_;
};

}  // namespace detail

/// The tensors that a call reads.
using In = detail::TensorList<ConstTensor>;

/// The tensors that a call writes. A View of const does not convert.
using Out = detail::TensorList<Tensor>;

}  // namespace riffle
