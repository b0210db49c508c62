#pragma once

#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include <riffle/detail/small_vector.hpp>
#include <riffle/tensor.hpp>

namespace riffle {
namespace detail {

using Tensors = SmallVector<ConstTensor, 2>;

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

  template <class Describe>
  TensorList(std::in_place_t tag, const Describe& describe) {
    list_.emplace_back(tag, describe);
  }

  template <class T, IfVectorOf<T> = 0>
  TensorList(std::vector<T>& numbers) {
    list_.emplace_back(Element(numbers));
  }

  template <class T, IfVectorOf<T> = 0, IfElement<std::vector<T>> = 0>
  TensorList(std::vector<T>&& numbers) {
    list_.emplace_back(Element(std::move(numbers)));
  }

  template <class T, IfElement<T> = 0>
  TensorList(const std::vector<T>& tensors) : list_(tensors.begin(), tensors.end()) {}

  const Tensors& list() const { return list_; }
  /// For a binding, which fills it in place.
  Tensors& list() { return list_; }

 private:
  Tensors list_;
};

}  // namespace detail

/// The tensors that a call reads.
using In = detail::TensorList<ConstTensor>;

/// The tensors that a call writes. A View of const does not convert.
using Out = detail::TensorList<Tensor>;

}  // namespace riffle
